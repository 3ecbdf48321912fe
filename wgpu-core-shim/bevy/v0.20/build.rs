//! Tells the shared source which Bevy it is compiled for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cfg=bevy_0_20");
}

//! Stops a build that has not chosen one version of Bevy, before it spends minutes on the wrong one.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "bevy-0-19") == cfg!(feature = "bevy-0-20") {
        println!("cargo::error=bevy-low-latency needs exactly one of its Bevy features.");
        println!(
            r#"cargo::error=Bevy 0.19: leave default-features on, or set features = ["bevy-0-19"]"#
        );
        println!(
            r#"cargo::error=Bevy 0.20: set default-features = false, features = ["bevy-0-20"]"#
        );
    }
}

//! Tells cargo the cfg aliases that upstream's source uses, and tells the shim that this is the fork.

use std::env;

/// Prints the instructions for the package and the target that cargo is building.
pub(crate) fn print() {
    let aliases = aliases(&|name| env::var(name).ok());
    println!("cargo::rerun-if-changed=build.rs");
    for (name, holds) in aliases {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if holds {
            println!("cargo::rustc-cfg={name}");
        }
    }
    // These two are for our own glue.
    let holds = |name| aliases.contains(&(name, true));
    println!("cargo::rustc-check-cfg=cfg(dx12_metal_gl)");
    if holds("native") && ["dx12", "gles", "metal"].into_iter().any(holds) {
        println!("cargo::rustc-cfg=dx12_metal_gl");
    }
    let major = env::var("CARGO_PKG_VERSION_MAJOR").unwrap_or_default();
    println!("cargo::rustc-check-cfg=cfg(hal_major, values(any()))");
    println!("cargo::rustc-cfg=hal_major=\"{major}\"");
    // The shim's build script reads this as DEP_WGPU_HAL_FORK_<major>_VULKAN.
    println!("cargo::metadata=vulkan={}", holds("vulkan"));
}

/// Every alias that some supported major uses, and whether it holds, given cargo's variables.
pub fn aliases(variable: &dyn Fn(&str) -> Option<String>) -> [(&'static str, bool); 15] {
    let listed = |key: &str, value: &str| {
        variable(&format!("CARGO_CFG_{key}"))
            .is_some_and(|list| list.split(',').any(|item| item == value))
    };
    let feature = |name| listed("FEATURE", name);
    let os = |name| listed("TARGET_OS", name);

    let wasm = listed("TARGET_FAMILY", "wasm");
    let dx12 = feature("dx12") && os("windows");
    let gles = feature("gles");
    let metal = feature("metal") && listed("TARGET_VENDOR", "apple");
    let vulkan = feature("vulkan") && !wasm;
    let has_std =
        !wasm || os("emscripten") || (os("unknown") && listed("TARGET_VENDOR", "unknown"));
    let one_thread = !listed("TARGET_FEATURE", "atomics");
    let has_dxc =
        os("windows") && listed("TARGET_ENV", "msvc") && !listed("TARGET_ARCH", "aarch64");
    let has_drm = ["linux", "freebsd", "netbsd", "openbsd"]
        .into_iter()
        .any(os);

    [
        ("any_backend", dx12 || gles || metal || vulkan),
        ("drm", feature("drm") && has_drm),
        ("dx12", dx12),
        ("dxgi", dx12 || (vulkan && os("windows"))),
        ("Emscripten", gles && os("emscripten")),
        ("gles", gles),
        ("gles_with_std", gles && has_std),
        ("metal", metal),
        ("native", !wasm),
        (
            "send_sync",
            !wasm || (one_thread && feature("fragile-send-sync-non-atomic-wasm")),
        ),
        ("static_dxc", feature("static-dxc") && has_dxc),
        ("supports_64bit_atomics", listed("TARGET_HAS_ATOMIC", "64")),
        ("supports_ptr_atomics", listed("TARGET_HAS_ATOMIC", "ptr")),
        ("vulkan", vulkan),
        ("webgl", gles && wasm && !os("emscripten")),
    ]
}

//! The fork and the shim on lavapipe, under the test layer and Khronos validation.
//!
//! Code that is the same for every wgpu major is tested on wgpu 30.

#![cfg(all(target_os = "linux", feature = "wgpu-30"))]
#![allow(clippy::duplicate_mod, reason = "one body serves every major")]

/// Declares each of these files once for each wgpu major.
macro_rules! on_every_major {
    ($($file:ident),*) => {
        on_every_major!("wgpu-29", v29, 29: $($file),*);
        on_every_major!("wgpu-30", v30, 30: $($file),*);
        on_every_major!("wgpu-31", v31, 31: $($file),*);
    };
    ($feature:literal, $name:ident, $major:literal: $($file:ident),*) => {
        #[cfg(feature = $feature)]
        #[path = "."]
        mod $name {
            use latency_tests::$name::*;

            #[allow(unused_imports, reason = "not every subject needs it")]
            use self::per_major::*;
            use crate::common::*;

            const MAJOR: u32 = $major;

            #[path = "../per_major.rs"]
            mod per_major;
            $(mod $file;)*
        }
    };
}

mod common;
mod faults;
mod hooks;
mod overhead;
mod pacing;
mod reflex;

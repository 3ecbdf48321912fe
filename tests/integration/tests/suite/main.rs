//! The fork and the shim on lavapipe, under the test layer and Khronos validation.
//!
//! `each` runs on every wgpu major. `once` covers code that is the same in all, on wgpu 30.

#![cfg(target_os = "linux")]
#![allow(clippy::duplicate_mod, reason = "one body serves every major")]

mod common;

#[cfg(feature = "wgpu-29")]
#[path = "."]
mod v29 {
    use latency_tests::v29 as major;
    const MAJOR: u32 = 29;
    mod each;
}

#[cfg(feature = "wgpu-30")]
#[path = "."]
mod v30 {
    use latency_tests::v30 as major;
    const MAJOR: u32 = 30;
    mod each;
}

#[cfg(feature = "wgpu-31")]
#[path = "."]
mod v31 {
    use latency_tests::v31 as major;
    const MAJOR: u32 = 31;
    mod each;
}

#[cfg(feature = "wgpu-30")]
mod once;

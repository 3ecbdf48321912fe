//! Integration tests on every wgpu major.

//! Everything the wgpu-hal fork adds.

//! Every change that the fork makes to upstream's source. `cargo xtask diff 30` shows the result.

use crate::edit::{Edit, edit};

#[rustfmt::skip]
pub(crate) const EDITS: &[Edit] = &[
    edit("export ext", "lib.rs")
        .after("extern crate alloc;\n", "#[cfg(vulkan)]\npub extern crate wgpu_hal_ext as ext;\n"),
];

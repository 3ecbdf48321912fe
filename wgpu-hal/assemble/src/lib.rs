//! Assembles the fork from upstream's published `wgpu-hal` crate and our edits.
//!
//! A package that patches `wgpu-hal` cannot also depend on it, so each fork package calls
//! [`build_script`], which finds upstream's archive, checks it against the package's [`Pin`],
//! applies the tables in `vulkan_edits.rs` and `dx12_metal_gl_edits.rs`, and writes the result to `OUT_DIR`.

mod archive;
mod cargo_output;
mod dx12_metal_gl_edits;
mod edit;
mod error;
mod root;
mod script;
mod tree;
mod version;
mod vulkan_edits;

pub use archive::{Checksum, Pin, fetch};
pub use cargo_output::aliases;
pub use error::{ARCHIVE_DIR_VARIABLE, EditFailure, Error};
pub use script::{apply_edits, build_script};
pub use tree::Tree;
pub use version::{Major, SyntaxError, Version};

/// Source of the module that sets a fork's cfg aliases and `links` metadata. It needs only `std`,
/// so that a vendored fork can use it as its build script.
pub const CARGO_OUTPUT_SOURCE: &str = include_str!("cargo_output.rs");

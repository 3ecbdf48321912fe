//! Programs on Mesa's swapchain code under real compositors, judged by the compositor's own flips.

pub mod bench;
mod desktop;
mod figures;
mod program;
mod recording;
mod root;
mod rows;
pub mod test;

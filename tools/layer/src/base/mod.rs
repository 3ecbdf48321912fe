//! What every part uses: settings, the journal, and Vulkan's conventions.

pub mod announce;
pub mod batch;
pub mod chain;
pub mod clock;
pub mod faults;
pub mod instance;
pub mod journal;
pub mod loader;
pub mod newer;
pub mod settings;

//! Semaphores and chains that ride on a submit.

use std::ffi::c_void;

use ash::vk;

use crate::vulkan::Chain;

/// Semaphores to wait for and to signal, and a `pNext` chain, for one submit.
///
/// Building it is safe. Its handles and its pointer are only used by the submit that takes it.
#[derive(Clone, Debug, Default)]
pub struct SubmitExtras {
    pub(super) waits: Vec<(vk::Semaphore, Option<u64>, vk::PipelineStageFlags)>,
    pub(super) signals: Vec<(vk::Semaphore, Option<u64>)>,
    pub(super) chain: Chain,
}

impl SubmitExtras {
    /// No extras.
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits for `semaphore` at `stage`. `Some` is a timeline value, `None` is a binary semaphore.
    #[must_use]
    pub fn wait(
        mut self,
        semaphore: vk::Semaphore,
        value: Option<u64>,
        stage: vk::PipelineStageFlags,
    ) -> Self {
        self.waits.push((semaphore, value, stage));
        self
    }

    /// Signals `semaphore`. `Some` is a timeline value, `None` is a binary semaphore.
    #[must_use]
    pub fn signal(mut self, semaphore: vk::Semaphore, value: Option<u64>) -> Self {
        self.signals.push((semaphore, value));
        self
    }

    /// Puts `chain` on the `VkSubmitInfo`, in place of any given before.
    #[must_use]
    pub fn chain(mut self, chain: *mut c_void) -> Self {
        self.chain = Chain::new(chain);
        self
    }

    pub(super) fn clear(&mut self) {
        self.waits.clear();
        self.signals.clear();
        self.chain = Chain::default();
    }
}

//! Semaphores and chains that ride on a submit.

use std::ffi::c_void;
use std::marker::PhantomData;

use ash::vk;

use crate::driver::Chain;

#[derive(Clone, Debug, Default)]
pub(super) struct Extras {
    pub waits: Vec<(vk::Semaphore, Option<u64>, vk::PipelineStageFlags)>,
    pub signals: Vec<(vk::Semaphore, Option<u64>)>,
    pub chain: Chain,
}

impl Extras {
    pub fn clear(&mut self) {
        self.waits.clear();
        self.signals.clear();
        self.chain = Chain::default();
    }
}

/// Semaphores to wait for and to signal, and a `pNext` chain, for one submit.
///
/// Building it is safe. Its handles and its chain are only used by the submit that takes it.
/// `Borrowed` stands for the structs that [`Self::push_next`] has put on the chain.
///
/// ```
/// # use wgpu_hal_vulkan::{SubmitExtras, ash::vk};
/// # let (decoded, frame_id) = (vk::Semaphore::null(), 1);
/// let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(frame_id);
/// let extras = SubmitExtras::new()
///     .wait(decoded, Some(7), vk::PipelineStageFlags::ALL_COMMANDS)
///     .push_next(&mut tag);
/// ```
#[derive(Clone, Debug)]
pub struct SubmitExtras<Borrowed = ()>(pub(super) Extras, PhantomData<Borrowed>);

impl SubmitExtras {
    /// No extras.
    pub fn new() -> Self {
        Self(Extras::default(), PhantomData)
    }
}

impl Default for SubmitExtras {
    fn default() -> Self {
        Self::new()
    }
}

impl<Borrowed> SubmitExtras<Borrowed> {
    /// Waits for `semaphore` at `stage`. `Some` is a timeline value, `None` is a binary semaphore.
    #[must_use]
    pub fn wait(
        mut self,
        semaphore: vk::Semaphore,
        value: Option<u64>,
        stage: vk::PipelineStageFlags,
    ) -> Self {
        self.0.waits.push((semaphore, value, stage));
        self
    }

    /// Signals `semaphore`. `Some` is a timeline value, `None` is a binary semaphore.
    #[must_use]
    pub fn signal(mut self, semaphore: vk::Semaphore, value: Option<u64>) -> Self {
        self.0.signals.push((semaphore, value));
        self
    }

    /// Puts `next` at the front of the `VkSubmitInfo`'s chain, and overwrites its `p_next` for that.
    /// It stays borrowed for as long as these extras are used:
    ///
    /// ```compile_fail,E0597
    /// # use wgpu_hal_vulkan::{SubmitExtras, ash::vk};
    /// let extras = {
    ///     let mut tag = vk::LatencySubmissionPresentIdNV::default();
    ///     SubmitExtras::new().push_next(&mut tag)
    /// };
    /// drop(extras);
    /// ```
    #[must_use]
    pub fn push_next<T: vk::ExtendsSubmitInfo>(
        mut self,
        next: &mut T,
    ) -> SubmitExtras<(Borrowed, &mut T)> {
        let head = std::ptr::from_mut(next).cast::<vk::BaseOutStructure<'_>>();
        // SAFETY: `ExtendsSubmitInfo` is an unsafe trait of Vulkan structs, which all begin so.
        unsafe { (*head).p_next = self.0.chain.as_ptr().cast_mut().cast() };
        self.0.chain = Chain::new(head.cast());
        SubmitExtras(self.0, PhantomData)
    }

    /// Puts a raw `chain` on the `VkSubmitInfo`, in place of all that was chained before.
    #[must_use]
    pub fn chain(mut self, chain: *mut c_void) -> Self {
        self.0.chain = Chain::new(chain);
        self
    }
}

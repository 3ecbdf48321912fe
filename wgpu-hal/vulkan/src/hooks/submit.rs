//! Rebuilds hal's `VkSubmitInfo` with more semaphores, timestamps and a longer chain.

use ash::prelude::VkResult;
use ash::vk;

use super::extras::Extras;
use crate::clocks::Timeline;
use crate::driver::{Chain, Splice};
use crate::sync::Engine;

/// The arrays of one submit. They are kept, so that a warm submit allocates nothing.
#[derive(Default)]
pub(super) struct Batch {
    waits: Semaphores,
    stages: Vec<vk::PipelineStageFlags>,
    commands: Vec<vk::CommandBuffer>,
    signals: Semaphores,
}

#[derive(Default)]
struct Semaphores {
    handles: Vec<vk::Semaphore>,
    /// One for each handle. The driver ignores those of binary semaphores.
    values: Vec<u64>,
    has_timeline: bool,
}

impl Semaphores {
    fn reset(&mut self, handles: &[vk::Semaphore], values: &[u64]) {
        handles.clone_into(&mut self.handles);
        values.clone_into(&mut self.values);
        self.values.resize(handles.len(), 0);
        self.has_timeline = !values.is_empty();
    }

    fn push(&mut self, handle: vk::Semaphore, value: Option<u64>) {
        self.handles.push(handle);
        self.values.push(value.unwrap_or(0));
        self.has_timeline |= value.is_some();
    }
}

impl Batch {
    /// Calls `submit` with `info`, the extras, and what the engine adds.
    ///
    /// # Safety
    /// `info` must be valid, with at most a `VkTimelineSemaphoreSubmitInfo` on its chain. The
    /// extras' chains must be valid, and the first one's writable.
    pub unsafe fn submit(
        &mut self,
        engine: &Engine,
        clock: Option<&Timeline>,
        info: &vk::SubmitInfo<'_>,
        extras: [&Extras; 2],
        submit: impl FnOnce(&[vk::SubmitInfo<'_>]) -> VkResult<()>,
    ) -> VkResult<()> {
        // SAFETY: passed on to the caller.
        let (theirs, their_tag) = unsafe {
            self.copy(info);
            let theirs = Splice::new(extras[0].chain, extras[1].chain);
            let tag = theirs
                .whole()
                .find::<vk::LatencySubmissionPresentIdNV<'_>>();
            (theirs, tag.map(|tag| tag.read().present_id))
        };
        for extras in extras {
            for &(semaphore, value, stage) in &extras.waits {
                self.waits.push(semaphore, value);
                self.stages.push(stage);
            }
            for &(semaphore, value) in &extras.signals {
                self.signals.push(semaphore, value);
            }
        }
        let plan = engine.plan_submit(their_tag);
        let mut info = *info;
        // SAFETY: the caller vouches for the chains.
        let counts_signals = unsafe { counts_signals(theirs.whole()) };
        if let Some((plan, clock)) = plan.zip(clock) {
            if !counts_signals {
                self.signals.push(clock.semaphore(), Some(plan.serial.0));
            }
            // SAFETY: the caller vouches for `info` and the chains.
            let (commands, is_open) = unsafe {
                let commands = slice(info.p_command_buffers, info.command_buffer_count);
                (commands, takes_more_commands(theirs.whole()))
            };
            let stamped = (is_open && !commands.is_empty()).then(|| clock.stamp(plan.serial));
            if let Some([first, last]) = stamped.flatten() {
                self.commands.clear();
                self.commands.push(first);
                self.commands.extend(commands);
                self.commands.push(last);
                info = info.command_buffers(&self.commands);
            }
        }

        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&self.waits.values)
            .signal_semaphore_values(&self.signals.values);
        let mut tag = vk::LatencySubmissionPresentIdNV::default();
        let mut info = info
            .wait_semaphores(&self.waits.handles)
            .wait_dst_stage_mask(&self.stages)
            .signal_semaphores(&self.signals.handles);
        // `push_next` writes only to the struct that it is given, which is ours.
        info.p_next = theirs.whole().as_ptr();
        if self.waits.has_timeline || self.signals.has_timeline {
            info = info.push_next(&mut timeline);
        }
        if let Some(id) = plan.as_ref().and_then(|plan| plan.tag) {
            tag.present_id = id;
            info = info.push_next(&mut tag);
        }
        match plan.zip(clock).filter(|_| counts_signals) {
            None => submit(&[info])?,
            // Our signal gets a batch of its own, which ends after the caller's.
            Some((plan, clock)) => {
                let (semaphore, value) = ([clock.semaphore()], [plan.serial.0]);
                let mut timeline =
                    vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&value);
                let ours = vk::SubmitInfo::default().signal_semaphores(&semaphore);
                submit(&[info, ours.push_next(&mut timeline)])?;
            }
        }
        if let Some(plan) = plan {
            engine.submitted(&plan);
        }
        Ok(())
    }

    /// # Safety
    /// `info` must be valid.
    unsafe fn copy(&mut self, info: &vk::SubmitInfo<'_>) {
        // SAFETY: each pointer in a valid `info` has as many elements as its count says.
        unsafe {
            let timeline = Chain::new(info.p_next).find::<vk::TimelineSemaphoreSubmitInfo<'_>>();
            let timeline = timeline.map(|timeline| timeline.read()).unwrap_or_default();
            self.waits.reset(
                slice(info.p_wait_semaphores, info.wait_semaphore_count),
                slice(
                    timeline.p_wait_semaphore_values,
                    timeline.wait_semaphore_value_count,
                ),
            );
            slice(info.p_wait_dst_stage_mask, info.wait_semaphore_count)
                .clone_into(&mut self.stages);
            self.signals.reset(
                slice(info.p_signal_semaphores, info.signal_semaphore_count),
                slice(
                    timeline.p_signal_semaphore_values,
                    timeline.signal_semaphore_value_count,
                ),
            );
        }
    }
}

/// Whether `chain` has a struct that describes each of the submit's signal semaphores.
///
/// # Safety
/// It must be valid.
unsafe fn counts_signals(chain: Chain) -> bool {
    // SAFETY: passed on to the caller.
    unsafe {
        chain.find::<vk::DeviceGroupSubmitInfo<'_>>().is_some()
            || chain.find::<vk::D3D12FenceSubmitInfoKHR<'_>>().is_some()
    }
}

/// Whether `chain` is free of structs that describe each of the submit's command buffers.
///
/// # Safety
/// It must be valid.
unsafe fn takes_more_commands(chain: Chain) -> bool {
    // SAFETY: passed on to the caller.
    unsafe {
        let protected = chain.find::<vk::ProtectedSubmitInfo<'_>>();
        protected.is_none_or(|info| info.read().protected_submit == vk::FALSE)
            && chain.find::<vk::DeviceGroupSubmitInfo<'_>>().is_none()
    }
}

/// # Safety
/// Unless `count` is zero, `first` must point to that many elements that live for `'a`.
unsafe fn slice<'a, T>(first: *const T, count: u32) -> &'a [T] {
    match count {
        0 => &[],
        // SAFETY: passed on to the caller.
        _ => unsafe { std::slice::from_raw_parts(first, count as usize) },
    }
}

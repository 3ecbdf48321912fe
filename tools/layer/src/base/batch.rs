//! An owned copy of a submit, which the layer can edit and forward later.

use ash::vk;
use latency_test_protocol::{FrameId, Function, StructureType};

use crate::base::chain::{Chain, array, code};

#[derive(Clone, Copy)]
pub struct Wait {
    pub semaphore: vk::Semaphore,
    pub value: u64,
    pub stages: vk::PipelineStageFlags,
}

#[derive(Clone, Copy)]
pub struct Signal {
    pub semaphore: vk::Semaphore,
    pub value: u64,
}

/// One `VkSubmitInfo`. Of its chain, only timeline values reach the driver.
#[derive(Clone, Default)]
pub struct Batch {
    pub waits: Vec<Wait>,
    pub commands: Vec<vk::CommandBuffer>,
    pub signals: Vec<Signal>,
    pub tag: Option<FrameId>,
    pub chain: Vec<StructureType>,
}

impl Batch {
    /// A batch that only consumes the signals of binary semaphores.
    pub fn consuming(semaphores: impl IntoIterator<Item = vk::Semaphore>) -> Self {
        let stages = vk::PipelineStageFlags::ALL_COMMANDS;
        let waits = semaphores.into_iter().map(|semaphore| Wait {
            semaphore,
            value: 0,
            stages,
        });
        Self {
            waits: waits.collect(),
            ..Self::default()
        }
    }

    fn with_chain(chain: &Chain) -> Self {
        let tag = chain
            .get::<vk::LatencySubmissionPresentIdNV>()
            .map(|tag| FrameId(tag.present_id));
        Self {
            tag,
            chain: chain.types(),
            ..Self::default()
        }
    }

    /// # Safety
    /// `info` is valid.
    pub unsafe fn read(info: &vk::SubmitInfo<'_>) -> Self {
        // SAFETY: the caller's promise covers the chain and each array with its count.
        unsafe {
            let chain = Chain::read(Function::QueueSubmit, info.p_next);
            let timeline = chain
                .get::<vk::TimelineSemaphoreSubmitInfo>()
                .copied()
                .unwrap_or_default();
            let padded = |first, count| {
                array::<u64>(first, count)
                    .iter()
                    .copied()
                    .chain(std::iter::repeat(0))
            };
            let waits = array(info.p_wait_semaphores, info.wait_semaphore_count)
                .iter()
                .zip(array(info.p_wait_dst_stage_mask, info.wait_semaphore_count))
                .zip(padded(
                    timeline.p_wait_semaphore_values,
                    timeline.wait_semaphore_value_count,
                ))
                .map(|((&semaphore, &stages), value)| Wait {
                    semaphore,
                    value,
                    stages,
                });
            let signals = array(info.p_signal_semaphores, info.signal_semaphore_count)
                .iter()
                .zip(padded(
                    timeline.p_signal_semaphore_values,
                    timeline.signal_semaphore_value_count,
                ))
                .map(|(&semaphore, value)| Signal { semaphore, value });
            Self {
                waits: waits.collect(),
                commands: array(info.p_command_buffers, info.command_buffer_count).to_vec(),
                signals: signals.collect(),
                ..Self::with_chain(&chain)
            }
        }
    }

    /// Reads the newer form, widening each wait to all stages.
    ///
    /// # Safety
    /// `info` is valid.
    pub unsafe fn read2(info: &vk::SubmitInfo2<'_>) -> Self {
        // SAFETY: the caller's promise covers the chain and each array with its count.
        let (chain, waits, commands, signals) = unsafe {
            (
                Chain::read(Function::QueueSubmit, info.p_next),
                array(info.p_wait_semaphore_infos, info.wait_semaphore_info_count).iter(),
                array(info.p_command_buffer_infos, info.command_buffer_info_count).iter(),
                array(
                    info.p_signal_semaphore_infos,
                    info.signal_semaphore_info_count,
                )
                .iter(),
            )
        };
        let stages = vk::PipelineStageFlags::ALL_COMMANDS;
        Self {
            waits: waits
                .map(|wait| Wait {
                    semaphore: wait.semaphore,
                    value: wait.value,
                    stages,
                })
                .collect(),
            commands: commands.map(|command| command.command_buffer).collect(),
            signals: signals
                .map(|signal| Signal {
                    semaphore: signal.semaphore,
                    value: signal.value,
                })
                .collect(),
            ..Self::with_chain(&chain)
        }
    }

    /// # Safety
    /// The caller has the queue to itself, and the batch's objects and `fence` are fit to submit.
    pub unsafe fn submit(
        &self,
        device: &ash::Device,
        queue: vk::Queue,
        fence: vk::Fence,
    ) -> vk::Result {
        let (waits, wait_values): (Vec<_>, Vec<_>) = self
            .waits
            .iter()
            .map(|wait| (wait.semaphore, wait.value))
            .unzip();
        let (signals, signal_values): (Vec<_>, Vec<_>) = self
            .signals
            .iter()
            .map(|signal| (signal.semaphore, signal.value))
            .unzip();
        let stages: Vec<_> = self.waits.iter().map(|wait| wait.stages).collect();
        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&signal_values);
        let mut info = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&self.commands)
            .signal_semaphores(&signals);
        if self
            .chain
            .contains(&StructureType::TIMELINE_SEMAPHORE_SUBMIT_INFO)
            || wait_values
                .iter()
                .chain(&signal_values)
                .any(|&value| value != 0)
        {
            info = info.push_next(&mut timeline);
        }
        // SAFETY: the caller's promise.
        code(unsafe { device.queue_submit(queue, &[info], fence) })
    }
}

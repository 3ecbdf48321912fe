//! The queue against other threads, wgpu's own submits, rejections and panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

use wgpu_core_shim::SubmitExtras;

use super::*;

/// Repeats each of `others` on a thread for as long as `work` runs.
fn beside(others: &[&(dyn Fn() + Sync)], work: impl FnOnce()) {
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for other in others {
            scope.spawn(|| {
                while !stop.load(Ordering::SeqCst) {
                    other();
                    std::thread::sleep(Duration::from_micros(200));
                }
            });
        }
        let outcome = catch_unwind(AssertUnwindSafe(work));
        stop.store(true, Ordering::SeqCst);
        outcome.unwrap();
    });
}

/// A buffer that the host can look at while wgpu's submits use it.
struct WatchedBuffer {
    buffer: wgpu::Buffer,
    mapped: *const [u8; 4],
}

impl WatchedBuffer {
    fn new(gpu: &Gpu) -> Self {
        let descriptor = wgpu::BufferDescriptor {
            label: None,
            size: 4,
            usage: wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        let info = vk::BufferCreateInfo::default().usage(vk::BufferUsageFlags::TRANSFER_DST);
        let coherent = vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the buffer is as described, on memory of its own that is mapped and zeroed. wgpu
        // gets to own both.
        unsafe {
            let hal = gpu.device.as_hal::<Vulkan>().unwrap();
            let (device, instance) = (hal.raw_device(), hal.shared_instance().raw_instance());
            let raw = device.create_buffer(&info.size(4), None).unwrap();
            let needs = device.get_buffer_memory_requirements(raw);
            let all = instance.get_physical_device_memory_properties(hal.raw_physical_device());
            let fits = |&index: &u32| {
                let flags = all.memory_types[index as usize].property_flags;
                needs.memory_type_bits & 1 << index != 0 && flags.contains(coherent)
            };
            let request = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index((0..all.memory_type_count).find(fits).unwrap());
            let memory = device.allocate_memory(&request, None).unwrap();
            device.bind_buffer_memory(raw, memory, 0).unwrap();
            let mapped = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default());
            let mapped = mapped.unwrap().cast::<[u8; 4]>();
            mapped.write([0; 4]);
            let owned = wgpu::hal::vulkan::Buffer::from_raw_managed(raw, memory, 0, 4);
            let buffer = (gpu.device).create_buffer_from_hal::<Vulkan>(owned, &descriptor);
            Self { buffer, mapped }
        }
    }

    fn bytes(&self) -> [u8; 4] {
        // SAFETY: the memory stays mapped for as long as the buffer lives.
        unsafe { self.mapped.read_volatile() }
    }
}

/// Commands that wgpu will reject.
fn invalid_work(gpu: &Gpu) -> wgpu::CommandBuffer {
    let buffer = gpu.buffer();
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    encoder.clear_buffer(&buffer, 0, None);
    let commands = encoder.finish();
    buffer.destroy();
    commands
}

#[test]
fn submit_with_keeps_its_extras_from_other_threads() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let done = Semaphore::timeline(&gpu);
        let window = gpu.window(wgpu::PresentMode::Immediate);
        // A slow submit makes the others queue up for the next.
        Layer::get().inject(Fault::delay(Function::QueueSubmit, ms(1)));
        gpu.submit();
        let this_thread = Calls::take().0.pop().unwrap().thread;
        let (submit, map, present) = (|| gpu.submit(), || gpu.housekeep(), || window.draw());
        beside(&[&submit, &map, &present], || {
            for id in 1..=50 {
                let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(id);
                let extras = SubmitExtras::new().signal(done.raw, Some(id));
                let extras = extras.chain((&raw mut tag).cast());
                // SAFETY: the semaphore and the chain outlive the submit.
                assert!(unsafe { gpu.queue.submit_with([gpu.work()], &extras) }.consumed);
                assert!(tag.p_next.is_null());
            }
        });
        let events = Calls::take().0.into_iter();
        let (mine, theirs) = events.partition(|event| event.thread == this_thread);
        let (mine, theirs) = (Calls(mine), Calls(theirs));
        assert_eq!(done.signals(&mine), Vec::from_iter(1..=50));
        assert_eq!(
            mine.tags(),
            Vec::from_iter((1..=50).map(Some)),
            "one submit each"
        );
        assert!(!theirs.tags().is_empty() && theirs.tags().iter().all(Option::is_none));
    });
}

#[test]
fn submit_with_keeps_its_extras_from_what_its_iterator_does() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(1);
        let extras = SubmitExtras::new().chain((&raw mut tag).cast());
        let buffers = std::iter::once_with(|| {
            gpu.housekeep();
            gpu.submit();
            gpu.work()
        });
        Calls::take();
        // SAFETY: the chain outlives the submit.
        unsafe { gpu.queue.submit_with(buffers, &extras) };
        let mut expected = vec![None; HOUSEKEEPING_SUBMITS + 1];
        expected.push(Some(1));
        assert_eq!(Calls::take().tags(), expected);
    });
}

#[test]
fn attached_and_staged_extras_share_a_submit() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let (first, second) = (Semaphore::timeline(&gpu), Semaphore::timeline(&gpu));
        let mut staged = vk::ProtectedSubmitInfo::default();
        let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(1);
        let extras = SubmitExtras::new().chain((&raw mut tag).cast());
        let extras = extras.signal(first.raw, Some(1));
        // SAFETY: the semaphores and the chains outlive the submit.
        let calls = Calls::during(|| unsafe {
            let queue = &gpu.queue;
            queue.add_signal_semaphore(second.raw, Some(2)).unwrap();
            (queue.set_next_submit_chain((&raw mut staged).cast())).unwrap();
            queue.submit_with([gpu.work()], &extras);
        });
        let expected = [
            StructureType::TIMELINE_SEMAPHORE_SUBMIT_INFO,
            StructureType::LATENCY_SUBMISSION_PRESENT_ID_NV,
            vk::StructureType::PROTECTED_SUBMIT_INFO.into(),
        ];
        assert_eq!(calls.submits()[0].chain, expected);
        assert_eq!([first.signals(&calls), second.signals(&calls)], [[1], [2]]);
        assert!(tag.p_next.is_null() && staged.p_next.is_null());
    });
}

#[test]
fn nothing_stays_staged_after_a_rejection_or_a_panic() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let done = Semaphore::timeline(&gpu);
        let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(1);
        let extras = SubmitExtras::new().signal(done.raw, Some(1));
        let extras = extras.chain((&raw mut tag).cast());
        // SAFETY: the semaphore and the chain outlive any submit in this test.
        let rejected = || unsafe { gpu.queue.submit_with([invalid_work(&gpu)], &extras) }.consumed;
        let assert_unstaged = || {
            let calls = Calls::during(|| gpu.submit());
            assert_eq!((calls.tags(), done.signals(&calls)), (vec![None], vec![]));
        };
        // With a frame open, every submit looks for extras.
        let _frame = LowLatency::new(&gpu.queue).begin_frame();

        // wgpu's default error handler panics.
        assert!(catch_unwind(AssertUnwindSafe(rejected)).is_err());
        assert_unstaged();
        let errors = gpu.count_errors();
        assert_eq!((rejected(), errors()), (false, 1));
        assert_unstaged();
    });
}

#[test]
fn an_error_handlers_first_submit_takes_the_extras_and_consumed_says_so() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let done = Semaphore::timeline(&gpu);
        let extras = SubmitExtras::new().signal(done.raw, Some(1));
        let queue = gpu.queue.clone();
        let submit_twice = move |_| (0..2).for_each(|_| _ = queue.submit([]));
        (gpu.device).on_uncaptured_error(std::sync::Arc::new(submit_twice));
        let calls = Calls::during(|| {
            // SAFETY: the semaphore outlives the submit, and is signalled once.
            assert!(unsafe { gpu.queue.submit_with([invalid_work(&gpu)], &extras) }.consumed);
        });
        assert_eq!((calls.submits().len(), done.signals(&calls)), (2, vec![1]));
        gpu.device.on_uncaptured_error(std::sync::Arc::new(drop));
    });
}

#[test]
fn a_submit_from_a_map_callback_takes_no_extras() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let (done, buffer, queue) = (Semaphore::timeline(&gpu), gpu.buffer(), gpu.queue.clone());
        gpu.submit();
        gpu.finish();
        buffer.map_async(wgpu::MapMode::Read, .., move |_| _ = queue.submit([]));
        let extras = SubmitExtras::new().signal(done.raw, Some(1));
        let calls = Calls::during(|| {
            // SAFETY: the semaphore outlives the submit, and is signalled once.
            assert!(unsafe { gpu.queue.submit_with([gpu.work()], &extras) }.consumed);
        });
        let submits = calls.submits();
        assert!(submits.len() >= 2, "the callback has submitted");
        assert_eq!(done.uses(submits[0])[1], [Some(1)]);
        assert_eq!(done.signals(&calls), [1]);
    });
}

#[test]
fn commands_keep_their_extras_while_another_threads_submits_are_rejected() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        gpu.device.on_uncaptured_error(std::sync::Arc::new(drop));
        let ready = Semaphore::timeline(&gpu);
        let extras =
            SubmitExtras::new().wait(ready.raw, Some(0), vk::PipelineStageFlags::ALL_COMMANDS);
        // SAFETY: the semaphore outlives the submits, and starts at that value.
        let submit = || assert!(unsafe { gpu.queue.submit_with([gpu.work()], &extras) }.consumed);
        let reject = || _ = gpu.queue.submit([invalid_work(&gpu)]);
        Layer::get().inject(Fault::delay(Function::QueueSubmit, ms(1)));
        let calls = Calls::during(|| beside(&[&reject], || (0..50).for_each(|_| submit())));
        let waiting = calls
            .submits()
            .into_iter()
            .filter(|it| it.command_buffers > 0 && !ready.uses(it)[0].is_empty());
        assert_eq!(waiting.count(), 50);
    });
}

#[test]
fn a_write_before_submit_with_waits_for_its_semaphore() {
    // The GPU is modelled, so that a submit returns also when it has to wait.
    isolated(with_gpu(Config::default(), ms(0)), || {
        let gpu = Gpu::open();
        let (gate, done) = (Semaphore::timeline(&gpu), Semaphore::timeline(&gpu));
        let watched = WatchedBuffer::new(&gpu);
        let extras = SubmitExtras::new()
            .wait(gate.raw, Some(1), vk::PipelineStageFlags::TRANSFER)
            .signal(done.raw, Some(1));
        gpu.queue.write_buffer(&watched.buffer, 0, &[7; 4]);
        let calls = Calls::during(|| {
            // SAFETY: both semaphores outlive the submit, and the wait is answered below.
            assert!(unsafe { gpu.queue.submit_with([], &extras) }.consumed);
        });
        std::thread::sleep(ms(100));
        let before = watched.bytes();
        gate.signal(1);
        eventually("the submit runs", || done.value() == 1);
        assert_eq!((before, watched.bytes()), ([0; 4], [7; 4]));
        assert_eq!(calls.submits().len(), 1);
    });
}

#[test]
fn a_chain_that_counts_the_signals_stays_valid_in_a_paced_frame() {
    on_both(|_| {
        let app = App::open();
        app.frame();
        let calls = Calls::during(|| _ = app.gpu.queue.submit([]));
        let counts = calls.submits().pop().unwrap();
        // All but the pacer's own signal are wgpu's.
        let indices = [0; 8];
        let mut group = vk::DeviceGroupSubmitInfo::default()
            .wait_semaphore_device_indices(&indices[..counts.waits.len()])
            .signal_semaphore_device_indices(&indices[..counts.signals.len() - 1]);
        let render = app.latency.begin_frame().begin_render();
        let (id, extras) = (render.id(), SubmitExtras::new().push_next(&mut group));
        // SAFETY: the counts are those of an empty submit, and validation checks them.
        assert!(unsafe { app.gpu.queue.submit_with([], &extras) }.consumed);
        drop(render);
        eventually("the frame is timed", || app.latency.summary().mean.id == id);
    });
}

#[test]
fn waits_for_idle_and_raw_users_never_overlap_a_submit_or_present() {
    on_both(|_| {
        let mut app = App::open();
        use Function::{DeviceWaitIdle, QueuePresentKHR, QueueSubmit, QueueWaitIdle};
        for function in [QueueSubmit, QueuePresentKHR, QueueWaitIdle, DeviceWaitIdle] {
            Layer::get().inject(Fault::delay(function, ms(1)));
        }
        let queue = app.gpu.queue.clone();
        let device = queue.raw_device().unwrap();
        // SAFETY: the closure calls only Vulkan, with the queue locked.
        let raw_user = || unsafe {
            let submit = |raw| device.queue_submit(raw, &[], vk::Fence::null());
            queue.with_raw_queue(submit).unwrap().unwrap();
        };
        Calls::take();
        beside(&[&|| queue.wait_for_idle().unwrap(), &raw_user], || {
            for _ in 0..4 {
                app.frames(5);
                app.window.resize();
            }
        });
        let mut uses = Calls::take().0;
        uses.retain(|event| {
            matches!(
                event.call,
                Call::Submit(_)
                    | Call::Present(_)
                    | Call::QueueWaitIdle { .. }
                    | Call::DeviceWaitIdle { .. }
            )
        });
        assert!(uses.windows(2).all(|pair| pair[0].ended <= pair[1].began));
        let threads = std::collections::HashSet::<_>::from_iter(uses.iter().map(|e| e.thread.id));
        assert_eq!(threads.len(), 3);
    });
}

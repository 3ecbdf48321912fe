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

#[test]
fn submit_with_keeps_its_extras_from_other_threads() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let done = Semaphore::timeline(&gpu);
        // A slow submit makes the others queue up for the next.
        Layer::get().inject(Fault::delay(Function::QueueSubmit, ms(1)));
        gpu.submit();
        let this_thread = Calls::take().0.pop().unwrap().thread;
        beside(&[&|| gpu.submit(), &|| gpu.housekeep()], || {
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
        assert!(mine.tags().into_iter().flatten().eq(1..=50));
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
        // The iterator's own submit, and the empty one that goes first.
        let mut expected = vec![None; HOUSEKEEPING_SUBMITS + 2];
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
        assert_eq!(calls.submits()[1].chain, expected);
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
        let rejected = || {
            let buffer = gpu.buffer();
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            encoder.clear_buffer(&buffer, 0, None);
            let commands = encoder.finish();
            buffer.destroy();
            // SAFETY: the semaphore and the chain outlive any submit in this test.
            unsafe { gpu.queue.submit_with([commands], &extras) }.consumed
        };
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
fn a_rejected_submits_extras_reach_no_submit_of_its_error_handler_or_deferred_maps() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let done = Semaphore::timeline(&gpu);
        let extras = SubmitExtras::new().signal(done.raw, Some(1));
        let (queue, device) = (gpu.queue.clone(), gpu.device.clone());
        gpu.device
            .on_uncaptured_error(std::sync::Arc::new(move |_| {
                queue.submit([device.create_command_encoder(&Default::default()).finish()]);
            }));
        let invalid = || {
            let (doomed, mapped) = (gpu.buffer(), gpu.buffer());
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            encoder.clear_buffer(&doomed, 0, None);
            encoder.map_buffer_on_submit(&mapped, wgpu::MapMode::Read, .., drop);
            let commands = encoder.finish();
            doomed.destroy();
            commands
        };
        // SAFETY: the semaphore outlives any submit in this test, and is signalled once.
        let submit = |commands| unsafe { gpu.queue.submit_with([commands], &extras) }.consumed;
        for _ in 0..2 {
            let calls = Calls::during(|| assert!(!submit(invalid())));
            assert!(!calls.submits().is_empty(), "the handler has submitted");
            assert_eq!(done.signals(&calls), [0_u64; 0]);
        }
        gpu.queue.submit([invalid()]);
        let calls = Calls::during(|| assert!(submit(gpu.work())));
        assert_eq!(done.signals(&calls), [1]);
        gpu.device.on_uncaptured_error(std::sync::Arc::new(drop));
    });
}

#[test]
fn a_submit_from_a_map_callback_takes_no_extras() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let (done, buffer, queue) = (Semaphore::timeline(&gpu), gpu.buffer(), gpu.queue.clone());
        gpu.submit();
        buffer.map_async(wgpu::MapMode::Read, .., move |_| _ = queue.submit([]));
        let extras = SubmitExtras::new().signal(done.raw, Some(1));
        let calls = Calls::during(|| {
            // SAFETY: the semaphore outlives the submit, and is signalled once.
            assert!(unsafe { gpu.queue.submit_with([gpu.work()], &extras) }.consumed);
        });
        let submits = calls.submits();
        assert!(submits.len() >= 3, "the callback has submitted");
        assert_eq!(done.uses(submits.last().unwrap())[1], [Some(1)]);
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
        let reject = || {
            let doomed = gpu.buffer();
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            encoder.clear_buffer(&doomed, 0, None);
            let commands = encoder.finish();
            doomed.destroy();
            gpu.queue.submit([commands]);
        };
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
fn extras_reach_the_driver_when_wgpu_skips_a_submits_number() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let (ready, done) = (Semaphore::timeline(&gpu), Semaphore::timeline(&gpu));
        let stage = vk::PipelineStageFlags::ALL_COMMANDS;
        // This callback runs at the end of the empty submit. From wgpu 30 on, it uses a number up.
        let skip = || {
            let (buffer, queue) = (gpu.buffer(), gpu.queue.clone());
            buffer.map_async(wgpu::MapMode::Read, .., move |_| {
                queue.on_submitted_work_done(|| {});
            });
            buffer
        };
        let mut protected = vk::ProtectedSubmitInfo::default();
        let extras = |value| {
            (SubmitExtras::new().wait(ready.raw, Some(0), stage)).signal(done.raw, Some(value))
        };
        let chained = extras(2).chain((&raw mut protected).cast());
        for (value, extras, follows) in [(1, extras(1), MAJOR >= 30), (2, chained, false)] {
            let _buffer = skip();
            let calls = Calls::during(|| {
                // SAFETY: the semaphores and the chain outlive the submit.
                assert!(unsafe { gpu.queue.submit_with([gpu.work()], &extras) }.consumed);
            });
            let submits = calls.submits();
            assert_eq!(submits.len(), 2 + usize::from(follows));
            assert_eq!(ready.uses(submits[1])[0], [Some(0)]);
            assert_eq!(done.signals(&calls), [value]);
        }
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

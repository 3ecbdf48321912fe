//! The `Queue` contract, on hal's queue and through the shim, with pacing idle and running.

use std::ptr::null_mut;

use super::*;

const STAGE: vk::PipelineStageFlags = vk::PipelineStageFlags::TRANSFER;

/// The GPU is modelled, so that a submit returns also when it has to wait.
fn at_each_level(case: impl Fn(Level, &Gpu)) {
    isolated(with_gpu(Config::default(), ms(0)), || {
        for (level, pacing) in [false, true]
            .into_iter()
            .flat_map(|p| LEVELS.map(|l| (l, p)))
        {
            println!("{level:?}, pacing: {pacing}");
            let gpu = Gpu::open();
            let _frame = pacing.then(|| LowLatency::new(&gpu.queue).begin_frame());
            case(level, &gpu);
        }
    });
}

/// Removes a wait and a signal, and says which were staged.
///
/// # Safety
/// Nothing may count on either.
unsafe fn remove(level: Level, gpu: &Gpu, semaphore: vk::Semaphore) -> [bool; 2] {
    // SAFETY: the hal queue is not destroyed, and the rest is passed on to the caller.
    unsafe {
        let hal = gpu.queue.as_hal::<Vulkan>().unwrap();
        match level {
            Level::Hal => [
                hal.remove_wait_semaphore(semaphore),
                hal.remove_signal_semaphore(semaphore),
            ],
            Level::Shim => [
                gpu.queue.remove_wait_semaphore(semaphore),
                gpu.queue.remove_signal_semaphore(semaphore),
            ],
        }
    }
}

#[test]
fn the_raw_handles_are_the_devices_own() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        // SAFETY: nothing is destroyed, and the device has this queue.
        unsafe {
            let device = gpu.device.as_hal::<Vulkan>().unwrap();
            let (family, index) = (device.queue_family_index(), device.queue_index());
            let device = device.raw_device();
            let queue = device.get_device_queue(family, index);
            let hal = gpu.queue.as_hal::<Vulkan>().unwrap();
            assert_eq!([hal.as_raw(), gpu.queue.as_raw().unwrap()], [queue; 2]);
            assert_eq!(hal.raw_device().handle(), device.handle());
            assert_eq!(gpu.queue.raw_device().unwrap().handle(), device.handle());
            for level in LEVELS {
                assert_eq!(hook!(level, gpu.queue, with_raw_queue(|raw| raw)), queue);
            }
        }
    });
}

#[test]
fn a_chain_rides_on_exactly_one_submit_and_comes_back_unchanged() {
    at_each_level(|level, gpu| {
        let mut tail = vk::ProtectedSubmitInfo::default();
        let tail = &raw mut tail;
        let mut head = vk::LatencySubmissionPresentIdNV::default().present_id(7);
        head.p_next = tail.cast();
        for _use in 0..2 {
            let calls = Calls::during(|| {
                let head = (&raw mut head).cast();
                // SAFETY: the chain is valid for a submit, and outlives the next one.
                unsafe { hook!(level, gpu.queue, set_next_submit_chain(head)) };
                gpu.submit();
                gpu.submit();
            });
            assert_eq!(calls.tags(), [Some(7), None]);
            let protected = vk::StructureType::PROTECTED_SUBMIT_INFO.into();
            let submits = calls.submits();
            let carried = submits.iter().map(|s| s.chain.contains(&protected));
            assert!(carried.eq([true, false]));
            assert_eq!(
                (head.p_next, head.present_id),
                (tail.cast_const().cast(), 7)
            );
            // SAFETY: it points to a local.
            assert!(unsafe { (*tail).p_next }.is_null());
        }
    });
}

#[test]
fn a_later_chain_replaces_an_earlier_one_and_null_cancels() {
    at_each_level(|level, gpu| {
        let mut tags = [1, 2].map(|id| vk::LatencySubmissionPresentIdNV::default().present_id(id));
        let [first, second] = tags.each_mut().map(|tag| std::ptr::from_mut(tag).cast());
        let calls = Calls::during(|| {
            for chains in [[first, second], [second, null_mut()], [null_mut(); 2]] {
                for chain in chains {
                    // SAFETY: it is null, or valid for a submit and outlives the next one.
                    unsafe { hook!(level, gpu.queue, set_next_submit_chain(chain)) };
                }
                gpu.submit();
            }
        });
        assert_eq!(calls.tags(), [Some(2), None, None]);
    });
}

#[test]
fn a_staged_wait_holds_the_submit_back() {
    at_each_level(|level, gpu| {
        let (gate, done) = (Semaphore::timeline(gpu), Semaphore::timeline(gpu));
        // SAFETY: both outlive the submit, and the wait is answered below.
        unsafe {
            hook!(
                level,
                gpu.queue,
                add_wait_semaphore(gate.raw, Some(5), STAGE)
            );
            hook!(level, gpu.queue, add_signal_semaphore(done.raw, Some(9)));
        }
        gpu.submit();
        std::thread::sleep(ms(60));
        assert_eq!(done.value(), 0);
        // SAFETY: the submit has taken both.
        unsafe {
            assert_eq!(remove(level, gpu, gate.raw), [false; 2]);
            assert_eq!(remove(level, gpu, done.raw), [false; 2]);
        }
        gate.signal(5);
        eventually("the submit runs", || done.value() == 9);
    });
}

#[test]
fn a_removed_semaphore_is_neither_waited_for_nor_signalled() {
    at_each_level(|level, gpu| {
        let kept = Semaphore::timeline(gpu);
        let timeline = Semaphore::timeline(gpu);
        let binary = Semaphore::new(gpu, vk::SemaphoreType::BINARY);
        // SAFETY: `kept` outlives the submit, and the others are removed before it.
        unsafe {
            hook!(level, gpu.queue, add_signal_semaphore(kept.raw, Some(1)));
            for (raw, value) in [(timeline.raw, Some(1)), (binary.raw, None)] {
                hook!(level, gpu.queue, add_wait_semaphore(raw, value, STAGE));
                assert_eq!(remove(level, gpu, raw), [true, false]);
                hook!(level, gpu.queue, add_signal_semaphore(raw, value));
                assert_eq!(remove(level, gpu, raw), [false, true]);
            }
        }
        let calls = Calls::during(|| gpu.submit());
        eventually("the submit runs", || kept.value() == 1);
        assert_eq!(timeline.value(), 0);
        assert_eq!(binary.uses(calls.submits()[0]), [vec![], vec![]]);
    });
}

#[test]
fn a_binary_semaphore_passes_from_one_submit_to_the_next() {
    at_each_level(|level, gpu| {
        let binary = Semaphore::new(gpu, vk::SemaphoreType::BINARY);
        // SAFETY: it outlives the submits, and is signalled before it is waited for.
        let calls = Calls::during(|| unsafe {
            hook!(level, gpu.queue, add_signal_semaphore(binary.raw, None));
            gpu.submit();
            hook!(
                level,
                gpu.queue,
                add_wait_semaphore(binary.raw, None, STAGE)
            );
            gpu.submit();
            gpu.submit();
        });
        let submits = calls.submits();
        let uses: Vec<_> = submits.iter().map(|submit| binary.uses(submit)).collect();
        let expected = [[vec![], vec![None]], [vec![None], vec![]], [vec![], vec![]]];
        assert_eq!(uses, expected);
        assert_eq!(submits[1].wait_stages.last(), Some(&STAGE.as_raw()));
    });
}

#[test]
fn wait_for_idle_returns_when_earlier_submits_are_through() {
    at_each_level(|level, gpu| {
        Layer::get().set_gpu_time(ms(40));
        let done = Semaphore::timeline(gpu);
        // SAFETY: the semaphore outlives the submit, and nobody else uses the `VkQueue`.
        unsafe {
            hook!(level, gpu.queue, add_signal_semaphore(done.raw, Some(1)));
            gpu.submit();
            let hal = gpu.queue.as_hal::<Vulkan>().unwrap();
            match level {
                Level::Hal => hal.wait_for_idle().unwrap(),
                Level::Shim => gpu.queue.wait_for_idle().unwrap(),
            }
        }
        assert_eq!(done.value(), 1);
    });
}

//! Frames with no window.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wgpu_core_shim::{Backend, Budget, LowLatency, Mode, Reason};

use super::app::Gpu;
use super::wgpu;
use crate::cases::{Screen, eventually, median, on_each_backend};
use crate::threads;

/// A software GPU takes some tens of milliseconds to clear a target with this side.
const HEAVY: u32 = 4096;
const LIGHT: u32 = 16;

fn paced(gpu: &Gpu) -> LowLatency {
    let latency = LowLatency::new(&gpu.queue);
    latency.set_mode(Mode::On);
    latency
}

fn frames(count: u32, gpu: &Gpu, latency: &LowLatency, target: &wgpu::Texture) {
    for _ in 0..count {
        let _render = latency.begin_frame().begin_render();
        gpu.clear(target);
    }
}

/// How many frame times pass from a frame's start until wgpu says that the GPU has finished it: the
/// median of 24 frames. One means that nothing is queued. Like a swapchain, the loop lets three
/// frames be in flight.
fn latency_in_frames(gpu: &Gpu, latency: &LowLatency, target: &wgpu::Texture) -> f64 {
    const FRAMES: usize = 24;
    let times = Arc::new(Mutex::new(Vec::new()));
    let have_ended = |count| (times.lock().unwrap().len() >= count).then_some(());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually("the GPU finishes", || {
                gpu.device.poll(wgpu::PollType::Poll).unwrap();
                have_ended(FRAMES)
            });
        });
        for earlier in 0..FRAMES {
            let _render = latency.begin_frame().begin_render();
            let start = Instant::now();
            eventually("there is room", || have_ended(earlier.saturating_sub(2)));
            gpu.clear(target);
            let times = Arc::clone(&times);
            let record = move || times.lock().unwrap().push((start, start.elapsed()));
            gpu.queue.on_submitted_work_done(record);
        }
    });
    let times = times.lock().unwrap();
    let frame_time = median(times.windows(2).map(|pair| pair[1].0 - pair[0].0));
    let frames = median(times.iter().map(|time| time.1)).div_duration_f64(frame_time);
    println!("{frames:.2} frames; {}", latency.summary());
    frames
}

#[test]
fn the_queue_drains() {
    on_each_backend(Screen::None, &[], || {
        let gpu = Gpu::open();
        let (latency, target) = (LowLatency::new(&gpu.queue), gpu.target(HEAVY));
        let measure = || latency_in_frames(&gpu, &latency, &target);
        eventually("frames queue", || (measure() > 1.8).then_some(()));
        latency.set_mode(Mode::On);
        // A software GPU on a busy machine is a very uneven load.
        latency.set_budget(Budget::from_percent(50.0).unwrap());
        eventually("the queue drains", || (measure() < 1.3).then_some(()));
    });
}

#[test]
fn the_limit_holds_in_every_mode() {
    on_each_backend(Screen::None, &[], || {
        let gpu = Gpu::open();
        let (latency, target) = (LowLatency::new(&gpu.queue), gpu.target(LIGHT));
        let interval = Duration::from_millis(20);
        latency.set_frame_limit(Some(interval));
        frames(2, &gpu, &latency, &target);
        for mode in [Mode::Off, Mode::On] {
            latency.set_mode(mode);
            let start = Instant::now();
            frames(12, &gpu, &latency, &target);
            assert!(start.elapsed() >= interval * 10, "{}", latency.status());
        }
    });
}

#[test]
fn every_frame_gets_a_report_with_the_gpus_time() {
    on_each_backend(Screen::None, &[], || {
        let gpu = Gpu::open();
        let (latency, target) = (paced(&gpu), gpu.target(LIGHT));
        assert_eq!(latency.capabilities().software_pacer, Ok(()));
        assert_eq!(latency.status().backend, Some(Backend::Software));
        frames(10, &gpu, &latency, &target);

        let other_handle = LowLatency::new(&gpu.queue);
        let reports = eventually("all ten are reported", || {
            Some(other_handle.reports()).filter(|reports| reports.len() == 10)
        });
        assert!(reports.iter().map(|report| report.id.get()).eq(1..=10));
        for report in reports {
            let times = [report.simulation, report.render_submit, report.gpu];
            assert!(times.iter().all(Option::is_some), "{report:?}");
            assert!(report.latency >= report.gpu, "{report:?}");
        }
    });
}

#[test]
fn the_gpu_is_timed_while_wgpus_gl_context_is_in_use_and_its_fences_say_nothing() {
    on_each_backend(Screen::None, &[], || {
        for behaviour in [wgpu::GlFenceBehavior::Normal, wgpu::GlFenceBehavior::AutoFinish] {
            let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
            descriptor.backend_options.gl.fence_behavior = behaviour;
            let gpu = Gpu::with(descriptor);
            let (latency, target) = (paced(&gpu), gpu.target(HEAVY));
            frames(3, &gpu, &latency, &target);
            // SAFETY: nothing is destroyed through it.
            let gl = unsafe { gpu.device.as_hal::<wgpu::hal::api::Gles>() };
            let _in_use = gl.as_ref().map(|gl| gl.context().lock());
            eventually("all three are timed", || {
                let timed = latency.reports().into_iter().filter_map(|it| it.gpu);
                (timed.count() == 3).then_some(())
            });
        }
    });
}

#[test]
fn a_thread_runs_only_from_the_first_frame_until_the_device_is_dropped() {
    on_each_backend(Screen::None, &[], || {
        let gpu = Gpu::open();
        let (latency, target) = (paced(&gpu), gpu.target(HEAVY));
        gpu.clear(&target);
        assert_eq!(threads::ours(), 0);
        frames(2, &gpu, &latency, &target);
        eventually("the observer runs", || (threads::ours() == 1).then_some(()));

        latency.set_frame_limit(Some(Duration::MAX));
        std::thread::scope(|scope| {
            scope.spawn(|| (0..3).for_each(|_| drop(latency.begin_frame())));
            drop((target, gpu));
        });
        let status = latency.status();
        assert_eq!(status.reason, Some(Reason::DeviceGone));
        eventually("the observer ends", || (threads::ours() == 0).then_some(()));
    });
}

#[test]
fn frames_go_on_after_the_device_is_lost_with_work_in_flight() {
    on_each_backend(Screen::None, &[], || {
        let gpu = Gpu::open();
        let (latency, target) = (paced(&gpu), gpu.target(HEAVY));
        frames(3, &gpu, &latency, &target);
        gpu.device.on_uncaptured_error(Arc::new(drop));
        gpu.device.destroy();
        for id in 4..30 {
            let render = latency.begin_frame().begin_render();
            gpu.queue.submit([]);
            assert_eq!(render.id().get(), id);
        }
    });
}

#[test]
fn two_devices_of_one_instance_are_paced_apart() {
    on_each_backend(Screen::None, &[], || {
        let first = Gpu::open();
        let (busy, heavy) = (paced(&first), first.target(HEAVY));
        frames(3, &first, &busy, &heavy);
        // On GL both use one context, which our thread must leave alone.
        let second = Gpu::on(first.instance.clone());
        let (idle, light) = (paced(&second), second.target(LIGHT));
        for _ in 0..5 {
            frames(1, &first, &busy, &heavy);
            frames(2, &second, &idle, &light);
        }
        assert_eq!([busy, idle].map(|each| each.status().frames), [8, 10]);
    });
}

#[test]
fn disabled_is_stock() {
    on_each_backend(Screen::None, &[("WGPU_LOW_LATENCY", "disabled")], || {
        let gpu = Gpu::open();
        let latency = paced(&gpu);
        latency.set_frame_limit(Some(Duration::MAX));
        frames(5, &gpu, &latency, &gpu.target(LIGHT));
        let status = latency.status();
        assert_eq!((status.backend, status.frames), (None, 0));
        assert_eq!(status.reason, Some(Reason::Disabled));
        assert_eq!(threads::ours(), 0);
    });
}

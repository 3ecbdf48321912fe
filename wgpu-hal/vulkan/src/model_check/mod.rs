//! The real hooks and engine under shuttle's schedulers. Every run also fails on a deadlock, a call
//! on something retired or destroyed, two users of the queue, or a leaked thread or semaphore.

mod driver;
mod hal;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ash::vk;
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::thread::{JoinHandle, spawn};
use shuttle::{Config, Runner};

use crate::pacing::{Backend, Env, Mode, Reason, Settings, Span, Stage};
use crate::sync::{Engine, Os};
use hal::{Device, Window};

/// For each scheduler and back end.
const SCHEDULES: usize = 250;
/// PCT looks for faults that need up to this many well-placed preemptions.
const DEPTH: usize = 3;
const SEED: u64 = 1;

fn explore(model: fn(Arc<Device>, Arc<Engine>, Backend)) {
    explore_with(false, SCHEDULES, model);
}

fn explore_with(automatic: bool, schedules: usize, model: fn(Arc<Device>, Arc<Engine>, Backend)) {
    static ENVS: LazyLock<[Env; 2]> = LazyLock::new(|| {
        [false, true].map(|automatic| Env {
            automatic,
            settings: {
                let mut settings = Settings::default();
                settings.mode = Mode::On;
                settings
            },
            ..Env::default()
        })
    });
    for backend in [Backend::Nvidia, Backend::Software] {
        let run = move || {
            driver::with(std::mem::take);
            let device = Device::open(&ENVS[usize::from(automatic)]);
            let engine = Arc::clone(device.0.engine());
            engine.configure(|settings| settings.backend = Some(backend));
            model(device, engine, backend);
            let driver = driver::with(std::mem::take);
            assert_eq!(driver.broken_rules, [""; 0]);
            // A semaphore that a sleep may still signal goes only with the device.
            let is_awaited = |&reached: &u64| reached < driver.last_sleep;
            assert!(driver.destroyed && driver.semaphores.len() <= 1);
            assert!(driver.semaphores.values().all(is_awaited));
        };
        let random = RandomScheduler::new_from_seed(SEED, schedules);
        Runner::new(random, config()).run(run);
        Runner::new(
            PctScheduler::new_from_seed(SEED, DEPTH, schedules),
            config(),
        )
        .run(run);
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config.stack_size = 1 << 18;
    config
}

fn join<const N: usize>(threads: [JoinHandle<()>; N]) {
    for thread in threads {
        thread.join().unwrap();
    }
}

/// A thread that runs frames which draw nothing.
fn simulate(engine: &Arc<Engine>, frames: usize) -> JoinHandle<()> {
    let engine = Arc::clone(engine);
    spawn(move || {
        for _ in 0..frames {
            let frame = engine.begin_frame().id;
            engine.trigger_flash(frame);
            engine.driver_reports();
            engine.advance(frame, Stage::Ended);
        }
    })
}

fn set_limit(engine: &Engine, limit: Option<Duration>) {
    engine.configure(|settings| settings.frame_limit = limit);
}

#[test]
fn frames_race_resizes_and_the_devices_drop() {
    explore(|device, engine, _| {
        let mut window = Window::open(&device);
        let threads = [
            simulate(&engine, 2),
            spawn(move || Window::open(&device).draw()),
        ];
        window.frame();
        window.resize();
        window.frame();
        drop(window);
        join(threads);
    });
}

#[test]
fn the_driver_ends_up_with_the_last_settings() {
    explore(|device, engine, backend| {
        let mut window = Window::open(&device);
        let threads = [1, 2].map(|millis| {
            let engine = Arc::clone(&engine);
            spawn(move || set_limit(&engine, Some(Duration::from_millis(millis))))
        });
        window.resize();
        join(threads);
        let limit = engine.status().frame_limit.unwrap().as_micros() as u32;
        let expected = match backend {
            Backend::Nvidia => (true, limit),
            _ => (false, 0),
        };
        let modes = driver::with(|driver| Vec::from_iter(driver.swapchains.values().copied()));
        assert_eq!(modes, [expected]);
    });
}

#[test]
fn first_frames_race_a_start_that_fails() {
    fn back_end_with(
        semaphores: u32,
        device: &Arc<Device>,
        engine: &Arc<Engine>,
    ) -> Option<Backend> {
        driver::with(|driver| driver.semaphores_left = Some(semaphores));
        let mut window = Window::open(device);
        let threads = [simulate(engine, 1), simulate(engine, 1)];
        window.frame();
        join(threads);
        engine.status().backend
    }
    explore(|device, engine, _| assert_eq!(back_end_with(0, &device, &engine), None));
    // The second semaphore is Reflex's alone.
    explore(|device, engine, _| {
        assert_eq!(back_end_with(1, &device, &engine), Some(Backend::Software));
    });
}

#[test]
fn lifting_an_endless_limit_wakes_every_sleeper() {
    explore(|device, engine, _| {
        let mut window = Window::open(&device);
        window.frame();
        set_limit(&engine, Some(Duration::MAX));
        let threads = [simulate(&engine, 1), simulate(&engine, 1)];
        window.draw();
        set_limit(&engine, None);
        join(threads);
    });
}

#[test]
fn dropping_the_device_wakes_an_endless_sleep() {
    explore(|device, engine, _| {
        let mut window = Window::open(&device);
        window.frame();
        set_limit(&engine, Some(Duration::MAX));
        let threads = [simulate(&engine, 2)];
        window.draw();
        drop((window, device));
        join(threads);
    });
}

#[test]
fn losing_the_device_wakes_an_endless_sleep() {
    explore(|device, engine, _| {
        let mut window = Window::open(&device);
        window.frame();
        set_limit(&engine, Some(Duration::MAX));
        let threads = [simulate(&engine, 2)];
        driver::with(|driver| driver.lost = true);
        device.submit();
        join(threads);
        assert_eq!(engine.status().reason, Some(Reason::DeviceGone));
    });
}

#[test]
fn on_a_stuck_driver_no_frame_sleeps_longer_than_the_limit_and_250_ms() {
    // Each run waits through hundreds of slices.
    explore_with(false, SCHEDULES / 10, |device, engine, _| {
        let mut window = Window::open(&device);
        window.frame();
        set_limit(&engine, Some(Duration::from_millis(7)));
        driver::with(|driver| driver.stuck = true);
        for _ in 0..4 {
            let before = Os::waited();
            window.frame();
            let slept = Os::waited() - before;
            assert!(slept <= Span::millis(7 + 250), "{slept:?}");
        }
    });
}

#[test]
fn the_observers_wait_in_slices_that_a_driver_can_sleep_through() {
    explore_with(false, SCHEDULES / 10, |device, engine, _| {
        engine.configure(|settings| settings.backend = Some(Backend::Software));
        let mut window = Window::open(&device);
        driver::with(|driver| driver.stuck = true);
        window.frame();
        while driver::with(|driver| driver.timeouts.len()) < 8 {
            shuttle::thread::yield_now();
        }
        for timeout in driver::with(|driver| driver.timeouts.clone()) {
            let micros = timeout.as_micros();
            assert!(
                micros < 10_000 && (10..60).contains(&(micros % 1000)),
                "{timeout:?}"
            );
        }
    });
}

#[test]
fn the_application_takes_over_while_the_fork_runs_the_frames() {
    // With no logger, every run would print the fork's status.
    struct Silence;
    impl log::Log for Silence {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, _: &log::Record<'_>) {}
        fn flush(&self) {}
    }
    log::set_logger(&Silence).unwrap();
    log::set_max_level(log::LevelFilter::Info);

    explore_with(true, SCHEDULES, |device, engine, _| {
        let mut window = Window::open(&device);
        window.draw();
        let threads = [simulate(&engine, 1)];
        window.draw();
        window.draw();
        join(threads);
        let frames = engine.status().frames;
        window.draw();
        assert_eq!(engine.status().frames, frames, "the fork has stood back");
    });
}

#[test]
fn a_cancelled_chain_can_be_freed_while_other_threads_use_the_queue() {
    explore(|device, _, _| {
        let (submitter, waiter) = (Arc::clone(&device), Arc::clone(&device));
        let threads = [
            spawn(move || (0..2).for_each(|_| submitter.submit())),
            spawn(move || waiter.0.wait_for_idle().unwrap()),
        ];
        let mut info = vk::ProtectedSubmitInfo::default();
        let chain = (&raw mut info).cast();
        // SAFETY: the chain outlives the threads. It is only said to be freed.
        unsafe {
            device.0.set_submit_chain(chain);
            device.0.set_submit_chain(std::ptr::null_mut());
        }
        driver::with(|driver| driver.freed_chain = Some(chain.cast_const()));
        join(threads);
    });
}

#[test]
fn a_32_bit_process_gets_the_software_pacer_and_makes_no_call_of_reflex() {
    static ENV: LazyLock<Env> = LazyLock::new(Env::default);
    let run = || {
        driver::with(std::mem::take);
        let device = Device::open_in_process(&ENV, 32);
        let engine = device.0.engine();
        engine.configure(|settings| settings.mode = Mode::On);
        let mut window = Window::open(&device);
        window.frame();
        let (status, reason) = (engine.status(), Reason::ThirtyTwoBit);
        assert_eq!(
            (status.backend, status.reason),
            (Some(Backend::Software), Some(reason))
        );
        assert_eq!(engine.capabilities().reflex, Err(reason));
        assert!(driver::with(|driver| driver
            .swapchains
            .values()
            .all(|mode| !mode.0)));
    };
    Runner::new(RandomScheduler::new_from_seed(SEED, 1), config()).run(run);
}

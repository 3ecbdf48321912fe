//! What every test file uses.

pub use std::time::{Duration, Instant};

pub use latency_rig::{
    Call, Config, Counts, Display, Fault, Function, Handle, Layer, LowLatency2, Marker, Options,
    Quirks, Sleep, SleepMode, StructureType, VkResult, isolated,
};
pub use latency_tests::process::{Messages, OUR_THREADS, eventually, our_threads};
pub use latency_tests::{Calls, Step};
pub use wgpu_core_shim::ash::{self, vk};
pub use wgpu_core_shim::{Backend, LowLatency, Mode, QueueExt, Reason, SurfaceExt};

/// The mode that `App` gives the driver.
pub const ON: SleepMode = SleepMode {
    low_latency: true,
    boost: false,
    minimum_interval: Duration::ZERO,
};

pub const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A machine on which `backend` runs. Its display is fast, to keep the tests short.
pub fn machine(backend: Backend) -> Config {
    Config {
        low_latency: match backend {
            Backend::Nvidia => LowLatency2::Revision3,
            _ => LowLatency2::Hidden,
        },
        display: Display::fixed(240.0),
        ..Config::default()
    }
}

pub fn on_nvidia(case: impl FnOnce()) {
    isolated(Options::new(machine(Backend::Nvidia)), case);
}

pub fn on_both(case: impl Fn(Backend)) {
    on_both_with(Options::new, case);
}

pub fn on_both_with(options: impl Fn(Config) -> Options, case: impl Fn(Backend)) {
    for backend in [Backend::Nvidia, Backend::Software] {
        isolated(options(machine(backend)).case(backend), || case(backend));
    }
}

/// For a case that drops its device while the driver may still signal a sleep's semaphore. That
/// semaphore is left to go with the device, which validation reports.
pub fn leaving_a_sleep(options: Options) -> Options {
    options.allow_validation("VUID-vkDestroyDevice-device-05137")
}

/// For a case that loses its device. Khronos validation can hang inside a `vkWaitSemaphores` that
/// succeeds just as another thread sees the loss, so only the test layer checks these.
pub fn losing(options: Options) -> Options {
    options.validation(false).env(LOSING_VARIABLE, "1")
}

/// Set in a case that [`losing`] has set up.
pub const LOSING_VARIABLE: &str = "LATENCY_TEST_LOSES_DEVICES";

/// `config` with a GPU that takes `time` for each submit.
pub fn with_gpu(config: Config, time: Duration) -> Options {
    Options::new(Config {
        modelled_gpu: Some(time),
        ..config
    })
}

/// Checks that no Vulkan object and no thread of ours is left, but for up to that many `semaphores`.
/// A device that is dropped during one of Reflex's sleeps leaves one.
#[track_caller]
pub fn assert_nothing_left(semaphores: i64) {
    let left = Layer::get().counts();
    let allowed = Counts {
        semaphores: left.semaphores.clamp(0, semaphores),
        ..Counts::default()
    };
    assert_eq!(left, allowed);
    eventually("our threads end", || our_threads() == 0);
}

/// Runs `work` on a thread, and returns once that is inside it. It must not have ended.
pub fn fall_asleep(work: impl FnOnce() + Send + 'static) -> std::thread::JoinHandle<()> {
    let (starting, started) = std::sync::mpsc::channel::<()>();
    let sleeper = std::thread::spawn(move || {
        drop(starting);
        work();
    });
    let _ = started.recv();
    std::thread::sleep(ms(100));
    assert!(!sleeper.is_finished(), "it did not sleep");
    sleeper
}

//! Runs many frames, resizes and devices on the virtual display, and fails unless memory, threads
//! and Vulkan objects stay flat. It starts itself under the test layer, on the device at hand.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::Parser;
use latency_rig::{Config, Counts, Display, Driver, Launch, Layer};
use latency_tests::process::{our_threads, resident_memory, threads};
use latency_tests::v30::{App, Gpu, instance, wgpu};
use wgpu_core_shim::{Backend, Mode};

const DEVICES: usize = 100;
const RESIZES_PER_DEVICE: usize = 10;
const FRAMES_PER_RESIZE: usize = 100;
/// Devices between two printed rows. By the second row every cache has filled.
const ROW: usize = 10;
/// A leak of one byte a frame exceeds this.
const HEAP_SLACK: usize = 64 << 10;
/// Resident memory includes the driver's, and what its allocator keeps for later.
const RESIDENT_SLACK_KIB: u64 = 16 << 10;

/// Bytes that Rust code in this program holds: wgpu's and the fork's, not the driver's.
static HEAP: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.fetch_add(layout.size(), Ordering::Relaxed);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Ordering::Relaxed);
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[derive(Clone, Copy)]
struct Sample {
    heap: usize,
    resident: u64,
    threads: usize,
    objects: Counts,
}

impl Sample {
    fn now(layer: Layer) -> Self {
        // The kernel lists a thread for a moment after it has been joined.
        std::thread::sleep(Duration::from_millis(10));
        Self {
            heap: HEAP.load(Ordering::Relaxed),
            resident: resident_memory(),
            threads: threads().len(),
            objects: layer.counts(),
        }
    }

    fn objects(&self) -> i64 {
        let o = self.objects;
        o.instances + o.devices + o.surfaces + o.swapchains + o.semaphores + o.fences
    }

    /// What has grown since `earlier`.
    fn growth(&self, earlier: &Self) -> Option<&'static str> {
        [
            (self.heap > earlier.heap + HEAP_SLACK, "the heap"),
            (
                self.resident > earlier.resident + RESIDENT_SLACK_KIB,
                "resident memory",
            ),
            (self.threads > earlier.threads, "the number of threads"),
            (
                self.objects() > earlier.objects(),
                "the number of Vulkan objects",
            ),
        ]
        .into_iter()
        .find_map(|(grown, what)| grown.then_some(what))
    }
}

/// One device's life. Returns samples from early and late in it, both just after a resize.
fn live(gpu: Gpu, backend: Backend, frames: usize, layer: Layer) -> Result<[Sample; 2]> {
    use wgpu::PresentMode::{Fifo, Immediate, Mailbox};
    let mut app = App::on(gpu, Fifo);
    app.latency.set_backend(Some(backend));
    let mut samples = Vec::with_capacity(RESIZES_PER_DEVICE);
    for round in 0..RESIZES_PER_DEVICE {
        let limit = (round % 4 == 3).then_some(Duration::from_micros(200));
        app.latency.set_frame_limit(limit);
        app.latency
            .set_mode([Mode::On, Mode::Boost, Mode::Off][round % 3]);
        app.latency.set_explicit_attribution(round % 2 == 1);
        app.frames(frames);
        let status = app.latency.status();
        ensure!(status.backend == Some(backend), "not {backend}: {status}");

        app.window.config.present_mode = [Immediate, Mailbox, Immediate, Mailbox, Fifo][round % 5];
        app.window.resize();
        if round % 5 == 4 {
            samples.push(Sample::now(layer));
        }
    }
    Ok([samples[0], samples[1]])
}

/// Runs 100,000 frames, and fails unless memory, threads and Vulkan objects stay flat.
#[derive(Parser)]
struct Args {
    /// Run this many times as many frames
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    scale: u16,
}

fn soak() -> Result<()> {
    let frames = FRAMES_PER_RESIZE * usize::from(Args::parse().scale);
    if !Layer::is_active() {
        latency_rig::system::Task::Demo.check()?;
    }
    let config = Config {
        // Fast, so that the FIFO frames do not take all the time.
        display: Display::fixed(1000.0),
        log: false,
        ..Config::default()
    };
    let launch = Launch {
        config,
        driver: Driver::AtHand,
        ..Launch::default()
    };
    let layer = launch.reexec()?;
    let instance = instance(wgpu::Backends::VULKAN);
    let info = latency_tests::v30::adapter(&instance).get_info();
    println!("{} ({} {})", info.name, info.driver, info.driver_info);
    println!("Devices take turns: the software pacer, and the test layer's emulation of Reflex.");
    println!("Each figure is with a device open / after it is dropped.\n");
    println!("devices  resizes    frames  seconds     heap KiB  resident MiB  threads  objects");

    let start = Instant::now();
    let mut warm: Option<Sample> = None;
    for device in 1..=DEVICES {
        let backend = [Backend::Software, Backend::Nvidia][device % 2];
        let [early, open] = live(Gpu::on(instance.clone()), backend, frames, layer)?;
        let closed = Sample::now(layer);
        ensure!(our_threads() == 0, "a thread outlived device {device}");
        if device % ROW == 0 {
            let resizes = device * RESIZES_PER_DEVICE;
            println!(
                "{device:7} {resizes:8} {:9} {:8.0} {:>12} {:>13} {:>8} {:>8}",
                resizes * frames,
                start.elapsed().as_secs_f64(),
                format!("{} / {}", open.heap >> 10, closed.heap >> 10),
                format!("{} / {}", open.resident >> 10, closed.resident >> 10),
                format!("{} / {}", open.threads, closed.threads),
                format!("{} / {}", open.objects(), closed.objects()),
            );
        }
        if device == 2 * ROW {
            warm = Some(closed);
        }
        if let Some(what) = warm.and_then(|warm| closed.growth(&warm)) {
            bail!("{what} grew between devices {} and {device}", 2 * ROW);
        }
        if let Some(what) = warm.and(open.growth(&early)) {
            bail!("{what} grew while device {device} ran");
        }
        if let Some(violation) = layer.violations().first() {
            bail!("a rule of Vulkan was broken: {violation}");
        }
    }
    drop(instance);
    let left = layer.counts();
    ensure!(left == Counts::default(), "objects are left: {left:?}");
    println!("\nMemory, threads and Vulkan objects are flat.");
    Ok(())
}

fn main() -> ExitCode {
    match soak() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

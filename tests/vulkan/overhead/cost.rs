//! What the fork costs in allocations and threads.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use super::*;

static EVERYWHERE: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static HERE: Cell<u64> = const { Cell::new(0) };
}

/// The layers and the driver have allocators of their own, so this counts wgpu's and ours.
struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        EVERYWHERE.fetch_add(1, Ordering::Relaxed);
        HERE.set(HERE.get() + 1);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations of 150 warm frames: on this thread, and on all others.
fn allocations(in_use: bool) -> (u64, u64) {
    let gpu = Gpu::open();
    let window = gpu.window(wgpu::PresentMode::Fifo);
    let latency = in_use.then(|| LowLatency::new(&gpu.queue));
    if let Some(latency) = &latency {
        latency.set_mode(Mode::On);
        latency.set_frame_limit(Some(ms(1)));
        latency.set_explicit_attribution(true);
    }
    let run = |frames| {
        for _ in 0..frames {
            let render = latency.as_ref().map(|l| l.begin_frame().begin_render());
            let image = window.acquire().unwrap();
            // What wgpu allocates depends on what the GPU has finished, so that is held fixed: the
            // modelled GPU is still busy when the submit returns, and idle when the next starts.
            window.show(image);
            drop(render);
            gpu.finish();
            std::hint::black_box(latency.as_ref().map(|l| (l.summary(), l.status())));
        }
    };
    run(30);
    let before = (HERE.get(), EVERYWHERE.load(Ordering::Relaxed));
    run(150);
    let here = HERE.get() - before.0;
    (here, EVERYWHERE.load(Ordering::Relaxed) - before.1 - here)
}

#[test]
fn a_warm_frame_allocates_nothing_in_our_code() {
    let folder = tempfile::tempdir().unwrap();
    let options = |backend| with_gpu(machine(backend), ms(2)).validation(false);
    let unused = isolated(options(Backend::Nvidia), || allocations(false));
    assert!(unused.0 > 0, "the count sees wgpu's allocations");
    for backend in [Backend::Nvidia, Backend::Software] {
        let options = options(backend).env("WGPU_LOW_LATENCY_LOG", folder.path().join("log.csv"));
        assert_eq!(isolated(options, || allocations(true)), (unused.0, 0));
    }
}

#[test]
fn no_thread_or_semaphore_is_made_before_the_first_frame() {
    on_both(|_| {
        let app = App::with_vsync();
        app.latency.set_mode(Mode::Off);
        (0..10).for_each(|_| app.window.draw());
        assert_eq!(our_threads(), 0);
        let made = |call: &Call| matches!(call, Call::CreateSemaphore { .. }).then_some(());
        let first = Calls::during(|| drop(app.latency.begin_frame()));
        assert!(!first.pick(made).is_empty());
        eventually("the observers run", || our_threads() == 2);
        drop(app);
        assert_nothing_left(0);
    });
}

//! Several threads do everything at once, each in an order that a seed decides.

use std::sync::Arc;

use fastrand::Rng;
// ThreadSanitizer cannot see inside the standard library's locks.
use parking_lot::{Mutex, RwLock};
use wgpu_core_shim::Frame;

use super::*;

const THREADS: u64 = 4;
const STEPS: usize = 300;
/// Set this to run one other seed.
const SEED_VARIABLE: &str = "LATENCY_STRESS_SEED";

/// One device. Whichever thread lets go of it last drops it.
struct World {
    windows: [Mutex<Option<Window>>; 2],
    gpu: Gpu,
    latency: LowLatency,
    /// wgpu rejects a `configure` that a submit overlaps. The fork's own calls stay free to.
    submits: RwLock<()>,
}

impl World {
    fn new(instance: &wgpu::Instance) -> Arc<Self> {
        let gpu = Gpu::on(instance.clone());
        let latency = LowLatency::new(&gpu.queue);
        latency.set_mode(Mode::On);
        Arc::new(Self {
            windows: Default::default(),
            gpu,
            latency,
            submits: RwLock::default(),
        })
    }

    fn change_a_setting(&self, random: &mut Rng) {
        let latency = &self.latency;
        match random.u8(..5) {
            0 => latency.set_mode([Mode::Off, Mode::On, Mode::Boost][random.usize(..3)]),
            1 => latency.set_frame_limit(random.bool().then(|| ms(random.u64(..3)))),
            2 => latency.set_backend((random.u8(..3) == 0).then_some(Backend::Software)),
            3 => latency.set_explicit_attribution(random.bool()),
            _ => latency.clear_pacing_surface(),
        }
    }

    fn use_a_window(&self, random: &mut Rng, frame: Frame) {
        use wgpu::PresentMode::{Fifo, Immediate, Mailbox};
        let mut slot = self.windows[random.usize(..2)].lock();
        let mode = [Fifo, Immediate, Mailbox][random.usize(..3)];
        let window = slot.get_or_insert_with(|| {
            let _alone = self.submits.write();
            self.gpu.window(mode)
        });
        match random.u8(..16) {
            0 => *slot = None,
            1 | 2 => {
                let _alone = self.submits.write();
                window.config.present_mode = mode;
                window.resize();
            }
            3 => self.latency.set_pacing_surface(&window.surface),
            _ => {
                let _render = frame.begin_render();
                let _shared = self.submits.read();
                window.draw();
            }
        }
    }

    /// `handed_over` holds frames on their way to another thread, perhaps of an earlier device.
    fn step(&self, random: &mut Rng, handed_over: &Mutex<Vec<Frame>>) {
        let shared = || self.submits.read();
        match random.u8(..16) {
            0..=6 => {
                let frame = handed_over.lock().pop();
                self.use_a_window(random, frame.unwrap_or_else(|| self.latency.begin_frame()));
            }
            7 | 8 => {
                let mut frame = self.latency.begin_frame();
                frame.trigger_flash();
                frame.end_simulation();
                handed_over.lock().push(frame);
            }
            9 | 10 => self.change_a_setting(random),
            11 => {
                let _shared = shared();
                // SAFETY: there are no extras.
                let submission = unsafe { self.gpu.queue.submit_with([], &Default::default()) };
                assert!(submission.consumed);
            }
            12 | 13 => {
                let _shared = shared();
                self.gpu.housekeep();
                self.gpu.submit();
            }
            14 => self.gpu.queue.wait_for_idle().unwrap(),
            _ => {
                assert!(self.latency.status().backend.is_some());
                for reports in [self.latency.reports(), self.latency.driver_reports()] {
                    assert!(reports.is_sorted_by(|a, b| a.id < b.id));
                }
            }
        }
    }
}

fn stress(seed: u64) {
    let instance = instance(wgpu::Backends::VULKAN);
    let (current, handed_over) = (Mutex::new(World::new(&instance)), Mutex::default());
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| {
            let (instance, current, handed_over) = (&instance, &current, &handed_over);
            scope.spawn(move || {
                let mut random = Rng::with_seed(seed.wrapping_mul(THREADS).wrapping_add(thread));
                for _ in 0..STEPS {
                    let world = Arc::clone(&current.lock());
                    world.step(&mut random, handed_over);
                    if random.u8(..150) == 0 {
                        let next = World::new(instance);
                        *current.lock() = next;
                    }
                }
            })
        }));
        // ThreadSanitizer cannot see the scope's own wait for its threads.
        for thread in threads {
            thread.join().unwrap();
        }
    });
}

#[test]
fn frames_submits_maps_settings_resizes_and_drops_on_four_threads() {
    let seeds = match std::env::var(SEED_VARIABLE) {
        Ok(seed) => vec![seed.parse().expect("the seed is a whole number")],
        Err(_) => vec![1, 2],
    };
    for seed in seeds {
        // With several threads and swapchains, the validator now and then loses track of the order
        // of one image's presents. That order comes from wgpu's semaphores, which the fork keeps.
        // It also forgets a swapchain's image when another thread's new one gets the same handle.
        let options = |config| {
            leaving_a_sleep(Options::new(config))
                .allow_validation("SYNC-HAZARD-WRITE-AFTER-PRESENT")
                .allow_validation("vkDestroySwapchainKHR(): Couldn't find VkImage Object")
        };
        on_both_with(options, |backend| {
            println!("{SEED_VARIABLE}={seed}");
            stress(seed);
            let calls = Calls::take();
            assert!(calls.presents().len() > 100 && calls.swapchains().len() > 20);
            assert_eq!(calls.sleeps().is_empty(), backend == Backend::Software);
            let is_device = |call: &Call| matches!(call, Call::CreateDevice { .. }).then_some(());
            let devices = calls.pick(is_device).len() as i64;
            assert_nothing_left(if backend == Backend::Nvidia {
                devices
            } else {
                0
            });
        });
    }
}

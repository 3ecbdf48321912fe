//! Each frame's times, by the benchmark's own clock and semaphore. They owe nothing to the pacer.

#![expect(
    unsafe_code,
    reason = "a thread that waits through wgpu would hold up submits"
)]

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use bevy::app::MainScheduleOrder;
use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use bevy::render::render_resource::PipelineCache;
use bevy::render::renderer::{RenderGraph, RenderGraphSystems, RenderQueue};
use bevy::render::{Render, RenderApp, RenderSystems};
use wgpu_core_shim::ash::{self, vk};
use wgpu_core_shim::{QueueExt, SubmitExtras};

/// As many as Bevy's default swapchain allows. Offscreen, nothing else would bound the queue.
const FRAMES_IN_FLIGHT: u64 = 3;
const TIMEOUT_NS: u64 = 60_000_000_000;

/// One frame's way from its input to the end of the GPU's work.
#[derive(Resource, Clone, Copy)]
pub struct Times {
    /// From 1.
    number: u64,
    pub input: Instant,
    pub simulated: Instant,
    pub extracted: Instant,
    /// The wait for an earlier frame, where a window would wait for a swapchain image.
    pub blocked: Duration,
    pub submitted: Instant,
    pub drawn: Instant,
    /// Whether a pipeline was missing, so that the frame is not the whole scene.
    pub compiling: bool,
}

impl Times {
    fn start(number: u64) -> Self {
        let now = Instant::now();
        Self {
            number,
            input: now,
            simulated: now,
            extracted: now,
            blocked: Duration::ZERO,
            submitted: now,
            drawn: now,
            compiling: false,
        }
    }
}

/// A timeline semaphore that counts the frames that the GPU has finished.
struct Counter {
    queue: RenderQueue,
    device: ash::Device,
    semaphore: vk::Semaphore,
}

impl Counter {
    fn new(queue: RenderQueue) -> Result<Self> {
        let device = queue.raw_device().ok_or("the benchmark needs Vulkan")?;
        let mut timeline =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
        // SAFETY: `queue` keeps the device alive, and `install` has checked for timelines.
        let semaphore = unsafe { device.create_semaphore(&info, None) }?;
        Ok(Self {
            queue,
            device,
            semaphore,
        })
    }

    fn wait_for(&self, frame: u64) {
        let (semaphores, values) = ([self.semaphore], [frame]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores);
        // SAFETY: `self` keeps the device and the semaphore alive.
        unsafe {
            self.device
                .wait_semaphores(&info.values(&values), TIMEOUT_NS)
        }
        .expect("the GPU finishes each frame within a minute");
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        if self.queue.wait_for_idle().is_ok() {
            // SAFETY: the queue is idle, and no thread waits, since this is the last handle.
            unsafe { self.device.destroy_semaphore(self.semaphore, None) };
        }
    }
}

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Input;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Simulated;

#[derive(Resource)]
struct Watch {
    counter: Arc<Counter>,
    submitted: Sender<Times>,
}

/// Times every frame of `app`, whose plugins have finished. Returns the times, in order.
pub fn install(app: &mut App) -> Result<Receiver<Times>> {
    let queue = app.world().resource::<RenderQueue>().clone();
    let offered = wgpu_core_shim::LowLatency::new(&***queue).capabilities();
    offered
        .software_pacer
        .map_err(|reason| reason.to_string())?;
    let counter = Arc::new(Counter::new(queue)?);
    let ((submitted, in_flight), (drawn, finished)) = (channel::<Times>(), channel());
    let watched = Arc::clone(&counter);
    std::thread::spawn(move || {
        in_flight.iter().try_for_each(|mut times| {
            watched.wait_for(times.number);
            times.drawn = Instant::now();
            drawn.send(times).ok()
        })
    });

    app.insert_resource(Times::start(0))
        .add_systems(Input, |mut it: ResMut<Times>| {
            *it = Times::start(it.number + 1)
        })
        .add_systems(Simulated, |mut it: ResMut<Times>| {
            it.simulated = Instant::now()
        });
    let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
    order.insert_before(First, Input);
    order.insert_after(Last, Simulated);
    let render_app = app.sub_app_mut(RenderApp);
    time_extraction(render_app);
    render_app
        .insert_resource(Watch { counter, submitted })
        .add_systems(Render, acquire.in_set(RenderSystems::PrepareViews))
        .add_systems(RenderGraph, submit.in_set(RenderGraphSystems::Finish));
    Ok(finished)
}

/// Takes the time before the whole step, where a system would run somewhere inside it.
fn time_extraction(render_app: &mut SubApp) {
    let mut extract = render_app.take_extract().expect("Bevy has set the step");
    render_app.set_extract(move |main_world, render_world| {
        let mut times = *main_world.resource::<Times>();
        times.extracted = Instant::now();
        render_world.insert_resource(times);
        extract(main_world, render_world);
    });
}

fn acquire(watch: Res<Watch>, mut times: ResMut<Times>) {
    let start = Instant::now();
    (watch.counter).wait_for(times.number.saturating_sub(FRAMES_IN_FLIGHT));
    times.blocked = start.elapsed();
}

fn submit(watch: Res<Watch>, pipelines: Res<PipelineCache>, mut times: ResMut<Times>) {
    times.submitted = Instant::now();
    times.compiling = pipelines.waiting_pipelines().next().is_some();
    let extras = SubmitExtras::new().signal(watch.counter.semaphore, Some(times.number));
    // SAFETY: the numbers rise, and the counter waits for the queue before its semaphore goes.
    unsafe { watch.counter.queue.submit_with([], &extras) };
    // This fails only once the run has its frames.
    let _ = watch.submitted.send(*times);
}

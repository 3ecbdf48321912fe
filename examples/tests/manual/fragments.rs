//! The manual's code that no example holds, with stand-ins for the game around it.

use std::error::Error;
use std::fs;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::Duration;

use wgpu_core_shim::ash::vk;
use wgpu_core_shim::{
    Bottleneck, Budget, Frame, FrameId, FrameReport, OutOfBand, Overlay, QueueExt, Settings,
    SubmitExtras, Summary, Variables, frame_limit_below,
};
use wgpu_core_shim::{LowLatency, Mode};
use winit::event::WindowEvent;

type Outcome = Result<(), Box<dyn Error>>;

struct Input {
    clicked: bool,
}

struct Scene;

fn read_input() -> Input {
    Input { clicked: false }
}

fn simulate() -> Scene {
    Scene
}

fn draw_and_present(_: Scene) {}
fn draw_rectangle(_: [f32; 4], _: [f32; 4]) {}
fn submit_to(_: vk::Queue) {}
fn record(_: FrameReport) {}

fn plain_loop(queue: wgpu::Queue) {
    let latency = LowLatency::new(&queue);
    latency.set_mode(Mode::On);
    println!("{}", latency.status()); // which back end runs, or why none does

    loop {
        let mut frame = latency.begin_frame(); // sleeps
        if read_input().clicked {
            frame.trigger_flash(); // optional: for NVIDIA's latency analyser
        }
        let scene = simulate();
        let render = frame.begin_render();
        draw_and_present(scene);
        drop(render);
    }
}

fn main_thread(latency: &LowLatency, to_renderer: &SyncSender<(Frame, Scene)>) -> Outcome {
    // Main thread
    let mut frame = latency.begin_frame();
    read_input();
    let scene = simulate();
    frame.end_simulation(); // before waiting for the render thread
    to_renderer.send((frame, scene))?;
    Ok(())
}

fn render_thread(from_main: &Receiver<(Frame, Scene)>) -> Outcome {
    // Render thread
    let (frame, scene) = from_main.recv()?;
    let render = frame.begin_render();
    draw_and_present(scene);
    drop(render);
    Ok(())
}

/// # Safety
/// `second` must be a queue of `queue`'s device.
unsafe fn stream(latency: &LowLatency, frame: &Frame, queue: &wgpu::Queue, second: vk::Queue) {
    // SAFETY: `second` is a queue of the same device.
    unsafe { queue.notify_out_of_band(second, OutOfBand::Render) };

    latency.out_of_band(frame.id(), OutOfBand::Render, || submit_to(second));
}

fn settings_in_code(latency: &LowLatency) -> Outcome {
    latency.set_mode(Mode::On);
    latency.set_frame_limit(frame_limit_below(144.0));
    latency.set_budget(Budget::from_percent(1.0)?);
    Ok(())
}

fn new_reports(latency: &LowLatency, mut seen: FrameId) {
    for report in latency.reports_after(seen) {
        seen = report.id;
        record(report);
    }
    drop(latency.reports_after(seen));
}

const FILE: &str = "low-latency.txt";

fn load(latency: &LowLatency) -> Result<Settings, Box<dyn Error>> {
    let bytes = fs::read(FILE).unwrap_or_else(|_| "mode=on".into());
    let saved = String::from_utf8(bytes)?.parse()?;
    latency.set_settings(Variables::get().over(saved));
    Ok(saved)
}

fn modes_to_offer(latency: &LowLatency) -> &'static [Mode] {
    match latency.capabilities().reflex {
        Ok(_) => &[Mode::Off, Mode::On, Mode::Boost],
        Err(_) => &[Mode::Off, Mode::On],
    }
}

fn choose(latency: &LowLatency, saved: &mut Settings, mode: Mode) -> std::io::Result<()> {
    latency.set_mode(mode);
    saved.mode = mode;
    fs::write(FILE, saved.to_string())
}

fn overlay(latency: LowLatency, scale_factor: f32) {
    let mut overlay = Overlay::new(scale_factor.round().max(1.0));
    overlay.graph([10.0, 10.0], &latency);
    for &[place, colour] in overlay.rectangles() {
        draw_rectangle(place, colour);
    }
}

struct Ball {
    position: f32,
    speed: f32,
}

fn animate(latency: &LowLatency, ball: &mut Ball) {
    let frame = latency.begin_frame();
    read_input();
    let step = frame.delta().min(Duration::from_millis(100));
    ball.position += ball.speed * step.as_secs_f32();
}

/// The share of the window's width and height to draw at next.
fn next_scale(summary: &Summary, scale: f64) -> f64 {
    let wanted = match (summary.bottleneck, summary.gpu_busy) {
        (Some(Bottleneck::Gpu), _) => scale * 0.9,
        // The GPU's time goes with the number of pixels. Aim at 85% of the frame.
        (Some(_), Some(busy)) => scale * (0.85 / busy).sqrt().min(1.05),
        _ => scale,
    };
    wanted.clamp(0.5, 1.0)
}

fn on_event(latency: &LowLatency, event: &WindowEvent, players_limit: Option<Duration>) {
    if let WindowEvent::Focused(is_focused) = event {
        let background = Some(Duration::from_secs_f64(1.0 / 15.0)).max(players_limit);
        latency.set_frame_limit(if *is_focused {
            players_limit
        } else {
            background
        });
    }
}

fn one_line(queue: wgpu::Queue) {
    LowLatency::new(&queue).set_mode(Mode::On);
}

fn tag_through_hal(queue: &wgpu::Queue, commands: wgpu::CommandBuffer, frame_id: u64) {
    let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(frame_id);
    // SAFETY: the device has VK_NV_low_latency2, and `tag` outlives its use.
    unsafe {
        let hal = queue.as_hal::<wgpu::hal::api::Vulkan>().unwrap();
        hal.set_next_submit_chain((&raw mut tag).cast());
        queue.submit([commands]);
        hal.set_next_submit_chain(std::ptr::null_mut()); // in case wgpu rejected the submit
    }
}

/// # Safety
/// Both must be timeline semaphores of the queue's device.
unsafe fn interop(
    queue: &wgpu::Queue,
    commands: wgpu::CommandBuffer,
    [decoded, drawn]: [vk::Semaphore; 2],
    frame_id: u64,
) {
    let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(frame_id);
    let stages = vk::PipelineStageFlags::ALL_COMMANDS;
    let extras = SubmitExtras::new()
        .wait(decoded, Some(frame_id), stages)
        .signal(drawn, Some(frame_id))
        .push_next(&mut tag);
    // SAFETY: both are this device's timeline semaphores, and the decoder's signal is submitted.
    let submission = unsafe { queue.submit_with([commands], &extras) };
    assert!(submission.consumed);
}

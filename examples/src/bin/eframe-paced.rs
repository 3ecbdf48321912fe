//! eframe has read its input before it calls any `App` method, so the sleep goes in a wrapper round
//! its event handler.
//!
//! With `--on-demand` it paints only after input, which is what eframe does by default.

#![forbid(unsafe_code)]

use std::cell::RefCell;

use eframe::{EframeWinitApplication, UserEvent, egui};
use latency_examples::{has_flag, print_input_time};
use wgpu_core_shim::{Frame, LowLatency, Mode, Render};
use winit::application::ApplicationHandler;
use winit::event::{DeviceEvent, DeviceId, StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::WindowId;

fn main() -> anyhow::Result<()> {
    let event_loop = EventLoop::with_user_event().build()?;
    let frames = RefCell::new(Frames::default());
    let create = Box::new(|context: &eframe::CreationContext<'_>| {
        let wgpu = context.wgpu_render_state.as_ref().ok_or("no wgpu")?;
        let latency = LowLatency::new(&wgpu.queue);
        latency.set_mode(Mode::On);
        frames.borrow_mut().latency = Some(latency);
        let on_demand = has_flag("--on-demand");
        let frames = &frames;
        Ok(Box::new(App { frames, on_demand }) as Box<dyn eframe::App>)
    });
    let eframe = eframe::create_native("eframe", Default::default(), create, &event_loop);
    Ok(event_loop.run_app(&mut Paced(eframe, &frames))?)
}

/// What the application and the wrapper share.
#[derive(Default)]
struct Frames {
    latency: Option<LowLatency>,
    /// The frame that has slept and is collecting input.
    next: Option<Frame>,
    /// The frame that eframe is painting in this turn of the event loop.
    painting: Option<Render>,
    /// Whether egui waits for input or a timer before it paints again.
    idle: bool,
}

impl Frames {
    /// Ends the frame that was painted, and sleeps for the next. Most turns paint nothing.
    fn sleep_if_due(&mut self) {
        self.painting = None;
        if self.next.is_none() {
            self.next = self.latency.as_ref().map(LowLatency::begin_frame);
        }
    }

    /// Keeps the time that the event loop has just waited out of the next frame.
    fn wake(&mut self) {
        if let Some(frame) = self.next.as_mut().filter(|_| self.idle) {
            frame.resume();
        }
    }
}

struct App<'a> {
    frames: &'a RefCell<Frames>,
    on_demand: bool,
}

impl eframe::App for App<'_> {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        print_input_time();
        let mut frames = self.frames.borrow_mut();
        if let Some(frame) = &mut frames.next
            && ui.input(|input| input.pointer.primary_pressed())
        {
            frame.trigger_flash();
        }
        if let Some(latency) = &frames.latency {
            egui::CentralPanel::default().show(ui, |ui| {
                ui.label(latency.status().to_string());
                ui.label(latency.summary().to_string());
            });
        }
        if ui.input(|input| input.key_pressed(egui::Key::Escape)) {
            ui.send_viewport_cmd(egui::ViewportCommand::Close);
        }
        if !self.on_demand {
            ui.request_repaint();
        }
    }

    // This runs between the UI's last pass and the painting.
    fn output_hook(&mut self, _: &egui::Context, output: &mut egui::FullOutput) {
        let mut frames = self.frames.borrow_mut();
        let mut viewports = output.viewport_output.values();
        frames.idle = viewports.all(|viewport| !viewport.repaint_delay.is_zero());
        if let Some(frame) = frames.next.take() {
            frames.painting = Some(frame.begin_render());
        }
    }
}

/// Passes everything on to eframe, and sleeps before the event loop collects more input.
struct Paced<'a>(EframeWinitApplication<'a>, &'a RefCell<Frames>);

impl ApplicationHandler<UserEvent> for Paced<'_> {
    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        self.0.about_to_wait(event_loop);
        self.1.borrow_mut().sleep_if_due();
    }

    fn new_events(&mut self, event_loop: &ActiveEventLoop, cause: StartCause) {
        self.1.borrow_mut().wake();
        self.0.new_events(event_loop, cause);
    }

    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        self.0.resumed(event_loop);
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, event: UserEvent) {
        self.0.user_event(event_loop, event);
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, id: WindowId, event: WindowEvent) {
        self.0.window_event(event_loop, id, event);
    }

    fn device_event(&mut self, event_loop: &ActiveEventLoop, id: DeviceId, event: DeviceEvent) {
        self.0.device_event(event_loop, id, event);
    }

    fn suspended(&mut self, event_loop: &ActiveEventLoop) {
        self.0.suspended(event_loop);
    }

    fn exiting(&mut self, event_loop: &ActiveEventLoop) {
        self.0.exiting(event_loop);
    }

    fn memory_warning(&mut self, event_loop: &ActiveEventLoop) {
        self.0.memory_warning(event_loop);
    }
}

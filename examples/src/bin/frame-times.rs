//! A small game under vsync, with a choice of loads. For each frame it prints the line that
//! `cargo xtask bench --compositors` reads, and at its end what the library has measured.
//!
//! `WGPU_LOW_LATENCY=off` gives the same with no pacing.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use latency_examples::Canvas;
use wgpu_core_shim::{Frame, FrameReport, LowLatency, Mode};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

/// A disturbance comes this often, and first after half as long.
const CYCLE: Duration = Duration::from_secs(10);
const HITCH: Duration = Duration::from_millis(120);
const LONG_FRAME: Duration = Duration::from_millis(700);
const BLANK_SPELL: Duration = Duration::from_secs(1);
const BLANK_FRAME: Duration = Duration::from_millis(1);
const BURST: usize = 20;
const IDLE_SPELL: Duration = Duration::from_millis(700);

const USAGE: &str = "\
Usage: frame-times [OPTIONS]

  --frames N            Stop after so many frames
  --work MS,MS          The CPU's work in whole milliseconds, frame after frame [default: 2,6,2,3]
  --pattern NAME        What interrupts that work: hitches, long, blank or bursts
  --hint HZ             Tell the library this refresh rate
  --images N            Swapchain images: 2, 3 or 4 [default: 3]
  --mailbox             Present in Mailbox mode, and not in FIFO
  --pre-present-notify  Call winit's `pre_present_notify`";

#[derive(Default)]
struct Args {
    frames: Option<usize>,
    work: Vec<u64>,
    pattern: Option<Pattern>,
    hint: Option<f64>,
    images: u32,
    mailbox: bool,
    pre_present_notify: bool,
}

impl Args {
    fn parse() -> Result<Self> {
        let mut args = Self {
            work: vec![2, 6, 2, 3],
            images: 3,
            ..Self::default()
        };
        let mut words = std::env::args().skip(1);
        while let Some(option) = words.next() {
            let mut value = || words.next().context("a value is missing");
            match option.as_str() {
                "--frames" => args.frames = Some(value()?.parse()?),
                "--work" => {
                    args.work = (value()?.split(',').map(str::parse)).collect::<Result<_, _>>()?;
                }
                "--pattern" => args.pattern = Some(Pattern::named(&value()?)?),
                "--hint" => args.hint = Some(value()?.parse()?),
                "--images" => match value()?.parse()? {
                    images @ 2..=4 => args.images = images,
                    images => bail!("there cannot be {images} images"),
                },
                "--mailbox" => args.mailbox = true,
                "--pre-present-notify" => args.pre_present_notify = true,
                _ => bail!("there is no option {option}"),
            }
        }
        Ok(args)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Pattern {
    /// A frame of 120 ms, every 10 s.
    Hitches,
    /// Two frames of 700 ms, every 10 s.
    Long,
    /// A second of frames that draw nothing, every 10 s.
    Blank,
    /// 20 frames, and then 0.7 s of waiting for input.
    Bursts,
}

impl Pattern {
    fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "hitches" => Self::Hitches,
            "long" => Self::Long,
            "blank" => Self::Blank,
            "bursts" => Self::Bursts,
            _ => bail!("there is no pattern {name}"),
        })
    }
}

/// What one frame does.
struct Task {
    work: Duration,
    draws: bool,
}

/// Hands out each frame's task.
struct Script {
    /// When the next disturbance is due, or the present one began.
    due: Instant,
    is_second_long_frame: bool,
}

impl Script {
    fn next(&mut self, pattern: Option<Pattern>, usual: Duration) -> Task {
        let now = Instant::now();
        let (work, draws, is_over) = match pattern.filter(|_| now >= self.due) {
            None | Some(Pattern::Bursts) => (usual, true, false),
            Some(Pattern::Hitches) => (HITCH, true, true),
            Some(Pattern::Blank) => (BLANK_FRAME, false, now >= self.due + BLANK_SPELL),
            Some(Pattern::Long) => {
                let is_second = self.is_second_long_frame;
                self.is_second_long_frame = !is_second;
                (LONG_FRAME, true, is_second)
            }
        };
        if is_over {
            self.due += CYCLE;
        }
        Task { work, draws }
    }
}

fn main() -> Result<()> {
    let mut app = App {
        args: Args::parse().context(USAGE)?,
        running: None,
    };
    Ok(EventLoop::new()?.run_app(&mut app)?)
}

struct App {
    args: Args,
    running: Option<Running>,
}

struct Running {
    window: Arc<Window>,
    canvas: Canvas,
    latency: LowLatency,
    script: Script,
    /// The frame that has slept and is collecting input.
    frame: Option<Frame>,
    /// Whether that frame waits, or has waited, through an idle spell.
    has_idled: bool,
    count: usize,
    reports: Vec<FrameReport>,
}

impl Running {
    fn new(event_loop: &ActiveEventLoop, args: &Args) -> Result<Self> {
        // So small a window costs a software driver and a software compositor nearly nothing.
        let attributes = Window::default_attributes()
            .with_title("frame times")
            .with_inner_size(PhysicalSize::new(64, 64))
            .with_decorations(false);
        let (window, mut canvas) = Canvas::open_with(event_loop, attributes, args.images)?;
        if args.mailbox {
            canvas.set_present_mode(wgpu::PresentMode::Mailbox);
        }
        canvas.notifies = args.pre_present_notify;
        let latency = LowLatency::new(&canvas.queue);
        latency.set_mode(Mode::On);
        latency.set_refresh_rate(args.hint);
        Ok(Self {
            window,
            canvas,
            latency,
            script: Script {
                due: Instant::now() + CYCLE / 2,
                is_second_long_frame: false,
            },
            frame: None,
            has_idled: false,
            count: 0,
            reports: Vec::new(),
        })
    }

    fn redraw(&mut self, args: &Args) {
        let frame = (self.frame.take()).unwrap_or_else(|| self.latency.begin_frame());
        print_times(&frame, std::mem::take(&mut self.has_idled));
        let usual = Duration::from_millis(args.work[self.count % args.work.len()]);
        let task = self.script.next(args.pattern, usual);
        // A sleep stands in for the work, so that several of these programs can share a core.
        std::thread::sleep(task.work);
        if task.draws {
            let _render = frame.begin_render();
            (self.canvas).draw(self.window.inner_size(), wgpu::Color::BLUE);
        } else {
            drop(frame);
        }
        self.count += 1;
        let seen = self.reports.last().map(|report| report.id);
        (self.reports).extend(self.latency.reports_after(seen.unwrap_or_default()));
        self.frame = Some(self.latency.begin_frame());
    }

    fn print_summary(&self) {
        let flips = self.reports.iter().filter(|report| report.flip.is_some());
        let is_in_order = self.reports.is_sorted_by_key(|report| report.id);
        println!("status {}", self.latency.status());
        println!("clock {:?}", self.latency.capabilities().display_clock);
        println!("reports {}", self.reports.len());
        println!("reports_in_order {is_in_order}");
        println!("flips {}", flips.count());
    }
}

fn print_times(frame: &Frame, has_idled: bool) {
    let (now, time_of_day) = (Instant::now(), SystemTime::now());
    let expected = time_of_day + frame.display_time().saturating_duration_since(now);
    let seconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default();
    println!(
        "input {:.6} delta {:.9} display {:.6}{}",
        seconds(time_of_day).as_secs_f64(),
        frame.delta().as_secs_f64(),
        seconds(expected).as_secs_f64(),
        if has_idled { " resumed" } else { "" },
    );
}

impl ApplicationHandler for App {
    fn new_events(&mut self, event_loop: &ActiveEventLoop, cause: StartCause) {
        // The timer stands in for the input that ends an idle spell.
        if let StartCause::ResumeTimeReached { .. } = cause
            && let Some(running) = &mut self.running
            && let Some(frame) = &mut running.frame
        {
            frame.resume();
            event_loop.set_control_flow(ControlFlow::Wait);
            running.window.request_redraw();
        }
    }

    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let open = || Running::new(event_loop, &self.args).expect("a window and a GPU");
        self.running.get_or_insert_with(open);
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(running) = &mut self.running else {
            return;
        };
        if event == WindowEvent::CloseRequested {
            event_loop.exit();
        }
        let is_idle = event_loop.control_flow() != ControlFlow::Wait;
        if event != WindowEvent::RedrawRequested || is_idle {
            return;
        }
        running.redraw(&self.args);
        if Some(running.count) == self.args.frames {
            event_loop.exit();
        } else if self.args.pattern == Some(Pattern::Bursts) && running.count % BURST == 0 {
            running.has_idled = true;
            event_loop.set_control_flow(ControlFlow::wait_duration(IDLE_SPELL));
        } else {
            running.window.request_redraw();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Some(running) = self.running.take() {
            running.print_summary();
        }
    }
}

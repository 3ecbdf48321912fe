//! `wgpu-latency doctor`: what each pacer does on this machine, as a report for a bug tracker.

mod report;

use anyhow::Result;
use latency_sim::{Load, Measures, Screen, Work};
use wgpu::PresentMode;

use crate::device::window::Desktop;
use crate::device::{Gpu, Output, Strategy, VirtualDisplay, Window};
use report::{Figures, Table, VIRTUAL_HZ, WORK};

/// The frames at the end of a run that count: as many as the library's summary covers.
const COUNTED: usize = 120;
const STRATEGIES: [Strategy; 4] = [
    Strategy::Off,
    Strategy::Nvidia,
    Strategy::Pacer,
    Strategy::Automatic,
];

/// Measure off, NVIDIA Reflex and the software pacer in a window, and print a bug report.
///
/// It takes about a minute. WGPU_BACKEND chooses the back end: vulkan, dx12, metal or gl.
#[derive(clap::Args)]
pub struct Args {
    /// Open no window, even if there is a display
    #[arg(long)]
    headless: bool,
    /// Frames in each run; automatic gets half as many again, to make its choice
    #[arg(long, default_value_t = 240, value_parser = clap::value_parser!(u32).range(20..=100_000))]
    frames: u32,
    /// Adds the virtual display's rows to a report that is already under way
    #[arg(long, hide = true)]
    virtual_rows: bool,
}

/// Measures, and prints each line of the report as it is known.
pub fn run(args: Args) -> Result<()> {
    if args.virtual_rows {
        return args.on_the_virtual_display();
    }
    eprintln!("Measuring for up to a minute. Keep other programs quiet meanwhile.\n");
    // winit's own error names paths, which do not belong in a report.
    match (!args.headless).then(Desktop::connect) {
        Some(Ok(desktop)) => desktop.with_window(move |window| args.in_a_window(window)),
        Some(Err(_)) => args.with_no_window("none: no display was found"),
        None => args.with_no_window("none: --headless was given"),
    }
}

impl Args {
    fn in_a_window(&self, window: Window) -> Result<()> {
        let system = window.description.clone();
        let output = Output::Window(window);
        let mut gpu = Gpu::open(None, &output, Screen::Offscreen)?;
        report::machine(&gpu, &system);
        report::method_in_a_window();
        let modes = [
            PresentMode::Fifo,
            PresentMode::FifoRelaxed,
            PresentMode::Mailbox,
            PresentMode::Immediate,
        ];
        for mode in modes {
            if !gpu.present_modes.contains(&mode) {
                continue;
            }
            let mut table = Table::rows_for(format!("{mode:?}"));
            for strategy in STRATEGIES {
                gpu = gpu.reopen(None, &output, Screen::Offscreen)?;
                gpu.set_present_mode(mode);
                table.add(strategy, self.measure(&gpu, strategy, Screen::Offscreen));
            }
        }
        Ok(())
    }

    /// The test layer would hide the driver's own extensions, so it comes in last.
    fn with_no_window(&self, system: &str) -> Result<()> {
        let output = Output::AsTheLoadSays;
        let mut gpu = Gpu::open(None, &output, Screen::Offscreen)?;
        report::machine(&gpu, system);
        report::method_with_no_window();
        let mut table = Table::rows_for("offscreen".into());
        for strategy in STRATEGIES {
            gpu = gpu.reopen(None, &output, Screen::Offscreen)?;
            table.add(strategy, self.measure(&gpu, strategy, Screen::Offscreen));
        }
        drop(gpu);
        VirtualDisplay::restart_with("--virtual-rows")
    }

    fn on_the_virtual_display(&self) -> Result<()> {
        let (layer, screen) = (VirtualDisplay::enter()?, Screen::fixed(VIRTUAL_HZ));
        let gpu = Gpu::open(layer, &Output::Virtual, screen)?;
        let modelled = if gpu.is_modelled() {
            ", GPU time modelled"
        } else {
            ""
        };
        let mut table = Table::rows_for(format!("Fifo, virtual{modelled}"));
        for strategy in [Strategy::Off, Strategy::Pacer] {
            table.add(strategy, self.measure(&gpu, strategy, screen));
        }
        Ok(())
    }

    fn measure(&self, gpu: &Gpu, strategy: Strategy, screen: Screen) -> Result<Figures> {
        gpu.can_run(strategy).map_err(anyhow::Error::msg)?;
        let count = match strategy {
            Strategy::Automatic => self.frames as usize * 3 / 2,
            _ => self.frames as usize,
        };
        let load = Load::new(count, |_| Work::plain(WORK.0, WORK.1)).on(screen);
        let samples = crate::device::run(gpu, &load, strategy, None)?;
        let counted = count - COUNTED.min(count / 2)..count;
        Ok(Figures {
            measures: Measures::new(&load, &samples, counted),
            ends_at_the_flip: screen != Screen::Offscreen,
            library: gpu.latency.summary(),
            clock: gpu.latency.capabilities().display_clock,
            status: gpu.latency.status(),
        })
    }
}

//! `wgpu-latency replay`

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use latency_sim::{Budget, Hint, Host, Load, Measures, Pacing, Screen, simulate};
use serde_json::json;

use crate::trace::{MOST_FRAMES, Trace};

const WARM_UP: usize = 300;
/// A fifth of the run is then still one frame.
const FEWEST_FRAMES: u32 = 5;
/// Milliseconds of CPU work in the lightest frame that a game has.
const LEAST_CPU: f64 = 0.1;
/// So many take some seconds.
const MANY_FRAMES: usize = 500_000;

/// Run recorded frame times through the pacer, off and on, in a model.
#[derive(clap::Args)]
pub struct Args {
    /// A CSV file from PresentMon or from WGPU_LOW_LATENCY_LOG
    #[arg(value_name = "CAPTURE.csv")]
    capture: PathBuf,
    /// Use vsync (FIFO) at this refresh rate [default: no vsync]
    #[arg(long, value_name = "HZ", allow_negative_numbers = true, value_parser = |text: &str| rate(text, 1.0..=2000.0))]
    refresh: Option<f64>,
    /// The refresh rate is variable, up to --refresh
    #[arg(long, requires = "refresh")]
    vrr: bool,
    /// The driver cannot say when a frame is shown
    #[arg(long)]
    no_present_wait: bool,
    /// Swapchain images, which is also the most frames in flight
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(2..=8))]
    images: u8,
    /// A frame limit, for both runs
    #[arg(long, value_name = "FPS", allow_negative_numbers = true, value_parser = |text: &str| rate(text, 1.0..=100_000.0))]
    limit: Option<f64>,
    /// The share of the frame rate that the pacer may cost
    #[arg(
        long,
        value_name = "PERCENT",
        allow_hyphen_values = true,
        default_value_t
    )]
    budget: Budget,
    /// Each frame's CPU work, in place of the capture's
    #[arg(long, value_name = "MS", allow_negative_numbers = true, value_parser = milliseconds)]
    cpu: Option<f64>,
    /// Frames to run; the capture repeats to fill them [default: as many as it has]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(i64::from(FEWEST_FRAMES)..=MOST_FRAMES as i64))]
    frames: Option<u32>,
    /// Print only the figures, as JSON
    #[arg(long)]
    json: bool,
}

fn rate(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches("hz").trim_end_matches("fps").trim();
    let (least, most) = (range.start(), range.end());
    (number.parse().ok().filter(|rate| range.contains(rate)))
        .ok_or_else(|| format!("expected a number from {least} to {most}, such as 60 or 59.94"))
}

fn milliseconds(text: &str) -> Result<f64, String> {
    let text = text.trim().to_lowercase().replace(',', ".");
    let time = text.trim_end_matches("ms").trim().parse().ok();
    (time.filter(|time| (0.01..=1000.0).contains(time)))
        .ok_or_else(|| "expected milliseconds from 0.01 to 1000, such as 2 or 4.5".into())
}

impl Args {
    fn load(&self, trace: &Trace, count: usize) -> Load {
        let present_wait = !self.no_present_wait;
        let load = (trace.load(count).with_budget(self.budget)).on(match self.refresh {
            None => Screen::Offscreen,
            Some(hz) if self.vrr => Screen::Variable { hz, present_wait },
            Some(hz) => Screen::Fixed { hz, present_wait },
        });
        match self.limit {
            Some(fps) => load.limited(fps),
            None => load,
        }
    }
}

/// Runs the model, and prints its figures.
pub fn run(args: Args) -> Result<()> {
    let mut trace = Trace::read(&args.capture)?;
    args.cpu.inspect(|&cpu| trace.set_cpu(cpu));
    let count = (args.frames).map_or(trace.frames().max(FEWEST_FRAMES as usize), |n| n as usize);
    let load = args.load(&trace, count);
    let host = Host {
        images: args.images.into(),
        hint: Hint::Right,
        ..Host::default()
    };
    let warm_up = WARM_UP.min(count / 5);
    let runs = [(Pacing::Off, "off"), (Pacing::On, "on")].map(|(pacing, name)| {
        if count >= MANY_FRAMES {
            eprintln!("Simulating {count} frames with pacing {name}");
        }
        Measures::new(&load, &simulate(&load, &host, pacing), warm_up..count)
    });

    if trace.may_hide_waits {
        trace.set_cpu(LEAST_CPU);
        let light = args.load(&trace, count);
        let least = Measures::new(&light, &simulate(&light, &host, Pacing::On), warm_up..count);
        trace.notes.push(format!(
            "This capture cannot tell CPU work from a wait for a swapchain image, where wgpu games \
             block. With pacing on, latency is between {:.2} ms (all waiting) and {:.2} ms (all \
             work, as below). If you know the CPU's work, pass --cpu MS.",
            least.latency, runs[1].latency,
        ));
    }
    let heading = format!(
        "Modelled, not measured: {count} frames of {}, the first {warm_up} not counted.",
        trace.name,
    );
    let heading = [vec![heading], trace.notes].concat().join("\n");
    match args.json {
        true => {
            eprintln!("{heading}");
            println!("{}", as_json(&load, &runs));
        }
        false => println!("{heading}\n\n{}", as_table(&load, &runs)),
    }
    Ok(())
}

fn has_fixed_refresh(load: &Load) -> bool {
    matches!(load.screen, Screen::Fixed { .. })
}

fn as_json(load: &Load, runs: &[Measures; 2]) -> serde_json::Value {
    let [off, on] = runs.map(|run| {
        json!({
            "fps": run.frame_rate,
            "latency_ms": run.latency,
            "p99_ms": run.latency_p99,
            "low_fps": run.low_rate,
            "missed": has_fixed_refresh(load).then_some(run.missed),
            "uneven": has_fixed_refresh(load).then_some(run.uneven),
            "jerks": run.jerks,
            "hitches": run.hitches,
            "error_by_clock_ms": run.error_by_clock,
            "error_by_delta_ms": run.error_by_delta,
        })
    });
    json!({ "floor_ms": runs[0].floor, "off": off, "on": on })
}

fn as_table(load: &Load, [off, on]: &[Measures; 2]) -> String {
    let mut text = format!("{:32}{:>9}{:>9}\n", "", "off", "on");
    let mut row = |name, figure: fn(&Measures) -> f64| {
        text += &format!("{name:32}{:9.2}{:9.2}\n", figure(off), figure(on));
    };
    row("latency, mean (ms)", |run| run.latency);
    row("latency, 99th percentile (ms)", |run| run.latency_p99);
    row("frame rate (fps)", |run| run.frame_rate);
    row("1% low (fps)", |run| run.low_rate);
    row("hitches a minute", |run| run.hitches);
    row("jerks (%)", |run| run.jerks * 100.0);
    row("animation error, by clock (ms)", |run| run.error_by_clock);
    row("animation error, by delta (ms)", |run| run.error_by_delta);
    if has_fixed_refresh(load) {
        row("stutters a minute", |run| run.stutters);
        row("refreshes missed (%)", |run| run.missed * 100.0);
        row("frames shown unevenly (%)", |run| run.uneven * 100.0);
    }
    text + &format!(
        "\nWith no waiting at all, a frame would take {:.2} ms.",
        off.floor
    )
}

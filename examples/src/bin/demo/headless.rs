//! The benchmark's gpu-bound load on the virtual display, off and on.

use anyhow::Result;
use latency_sim::{Load, Measures, WARM_UP, Work};
use wgpu_latency::device::{Gpu, Output, Strategy, VirtualDisplay};

pub fn run() -> Result<()> {
    let layer = VirtualDisplay::enter()?;
    let output = layer.map_or(Output::AsTheLoadSays, |_| Output::Virtual);
    let load = Load::new(400, |_| Work::plain(4.0, 10.0));
    let gpu = Gpu::open(layer, &output, load.screen)?;
    println!("{}", gpu.name);
    println!("No window. Each frame takes 4 ms of CPU and 10 ms of GPU, with no vsync.\n");

    let measure = |strategy| {
        let samples = wgpu_latency::device::run(&gpu, &load, strategy, None)?;
        anyhow::Ok(Measures::new(&load, &samples, WARM_UP..samples.len()))
    };
    let (off, on) = (measure(Strategy::Three)?, measure(Strategy::Pacer)?);
    println!("{:28}{:>10}{:>10}", "", "off", "on");
    let row = |name, off: f64, on: f64| println!("{name:28}{off:10.2}{on:10.2}");
    row("latency, mean (ms)", off.latency, on.latency);
    row("latency, 99th percentile", off.latency_p99, on.latency_p99);
    row("latency over the floor", off.ratio(), on.ratio());
    row("frame rate (fps)", off.frame_rate, on.frame_rate);
    row(
        "share of the frame rate (%)",
        100.0,
        on.frame_rate / off.frame_rate * 100.0,
    );
    println!("\n{}", gpu.latency.status());
    Ok(())
}

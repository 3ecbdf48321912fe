//! What the pacer costs in CPU time.

use std::time::{Duration, Instant};

use anyhow::Result;
use cpu_time::{ProcessTime, ThreadTime};
use latency_sim::{Screen, ms};
use wgpu_core_shim::{Frame, Mode};

use crate::device::{Gpu, Output, VirtualDisplay};

pub fn measure(layer: Option<VirtualDisplay>) -> Result<()> {
    let gpu = Gpu::open(layer, &Output::AsTheLoadSays, Screen::Offscreen)?;
    println!("{}", gpu.name);
    gpu.latency.set_mode(Mode::On);
    // The hooks stay idle until the first frame, so the order matters.
    let (unused, [_, others_unused]) = (calls(&gpu, false), percent_busy(&gpu, false));
    let (used, [asleep, others]) = (calls(&gpu, true), percent_busy(&gpu, true));
    println!("A frame's calls, median of 2,000: {unused:.1?} unused, {used:.1?} paced");
    println!("CPU time asleep at 100 fps: {asleep:.1}% of a core");
    println!("CPU time on all other threads: {others_unused:.1}% unused, {others:.1}% paced");
    Ok(())
}

/// The time in the submit and in the shim, in a CPU-bound loop, which never sleeps.
fn calls(gpu: &Gpu, paced: bool) -> Duration {
    let frame = |_| {
        let commands = gpu.work(ms(0.1), None, None);
        let start = Instant::now();
        let frame = paced.then(|| gpu.latency.begin_frame());
        let beginning = start.elapsed();
        gpu.occupy_cpu_until(start + ms(1.0));
        let start = Instant::now();
        let render = frame.map(Frame::begin_render);
        gpu.submit(commands, None);
        drop(render);
        beginning + start.elapsed()
    };
    let mut times: Vec<_> = (0..2000).map(frame).collect();
    times.sort();
    times[times.len() / 2]
}

/// How much of a core `begin_frame` and all other threads use in a GPU-bound loop. Unpaced, a
/// plain sleep keeps the same rate.
fn percent_busy(gpu: &Gpu, paced: bool) -> [f64; 2] {
    let (process, thread) = (ProcessTime::now(), ThreadTime::now());
    let (start, mut used) = (Instant::now(), Duration::ZERO);
    for _ in 0..300 {
        let before = ThreadTime::now();
        let frame = paced.then(|| gpu.latency.begin_frame());
        used += before.elapsed();
        if !paced {
            std::thread::sleep(ms(6.0));
        }
        gpu.occupy_cpu_until(Instant::now() + ms(4.0));
        let _render = frame.map(Frame::begin_render);
        gpu.submit(gpu.work(ms(10.0), None, None), None);
    }
    let elsewhere = process.elapsed().saturating_sub(thread.elapsed());
    [used, elsewhere].map(|time| time.div_duration_f64(start.elapsed()) * 100.0)
}

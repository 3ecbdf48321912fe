//! Measures an offscreen PBR scene with the plugin off and on, by its own clock. It needs Vulkan.
//!
//! `cargo run --release --example bench`, and add `-- FRAMES` to measure more or fewer than 500.

mod figures;
mod run;
mod scene;
mod stopwatch;

use bevy::prelude::*;
use bevy_low_latency::{Mode, Variables};

use figures::Figures;
use run::Run;
use scene::{Bound, Scene};

fn main() -> Result {
    let frames = match std::env::args().nth(1).map(|text| text.parse()) {
        None => 500,
        Some(Ok(frames @ 2..)) => frames,
        Some(_) => return Err("the only argument is the number of frames, from 2 up".into()),
    };
    if Variables::get().mode.is_some() {
        return Err("unset WGPU_LOW_LATENCY: the benchmark sets the mode itself".into());
    }
    for bound in [Bound::Gpu, Bound::RenderThread] {
        let (scene, device) = size_scene(bound, frames.min(30))?;
        println!("\n{scene}, on {device}\n{:19}{}", "", Figures::HEADING);
        for (pipelined, name) in [(true, "pipelined"), (false, "one thread")] {
            let measure = |mode| -> Result<Figures> {
                let run = Run {
                    scene,
                    pipelined,
                    mode,
                    frames,
                };
                let figures = run.measure()?.0;
                println!("{name:<14}{mode:<5}{figures}");
                Ok(figures)
            };
            let (off, on) = (measure(Mode::Off)?, measure(Mode::On)?);
            println!("{:14}{}", "", on.against(&off));
        }
    }
    Ok(())
}

/// Grows or shrinks the scene until its bottleneck takes about the time wanted on this machine.
fn size_scene(bound: Bound, frames: usize) -> Result<(Scene, String)> {
    let mut run = Run {
        scene: Scene::new(bound),
        pipelined: true,
        mode: Mode::Off,
        frames,
    };
    // A short run is a check that the program works, and need not hit the size.
    let mut rounds = 1..(frames / 6).max(1);
    loop {
        let (figures, device) = run.measure()?;
        let factor = match bound {
            Bound::Gpu => 16.0 / figures.gpu,
            Bound::RenderThread => 10.0 / figures.render,
        };
        if (0.87..1.15).contains(&factor) {
            return Ok((run.scene, device));
        }
        let before = run.scene;
        run.scene = before.scaled(factor.min(64.0));
        if run.scene == before || rounds.next().is_none() {
            return Ok((run.scene, device));
        }
    }
}

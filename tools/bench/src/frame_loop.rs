//! The frame loop under test.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use latency_sim::{HandOver, Load, Sample, Screen, Work};
use wgpu::CurrentSurfaceTexture;
use wgpu_core_shim::{Backend, Frame, Mode, QueueExt};

use crate::stopwatch::Stopwatch;
use crate::{Gpu, Strategy};

/// A call to wgpu that takes longer was waiting, not working.
const LONGEST_CALL: Duration = Duration::from_micros(300);

struct FrameLoop<'a> {
    gpu: &'a Gpu,
    load: &'a Load,
    strategy: Strategy,
    /// Whether the loop uses `LowLatency` at all.
    begins_frames: bool,
    stopwatch: &'a Stopwatch<'a>,
}

/// Runs `load` to its end with that frame limit, and returns each frame's timestamps.
pub fn run(
    gpu: &Gpu,
    load: &Load,
    strategy: Strategy,
    limit: Option<Duration>,
) -> Result<Vec<Sample>> {
    let backend = match strategy {
        Strategy::Pacer => Some(Backend::Software),
        Strategy::Nvidia => Some(Backend::Nvidia),
        _ => None,
    };
    gpu.latency
        .set_mode(backend.map_or(Mode::Off, |_| Mode::On));
    gpu.latency.set_backend(backend.or(Some(Backend::Software)));
    gpu.latency.set_frame_limit(limit);
    gpu.configure(strategy);

    let (start, count) = (Instant::now(), load.frames.len());
    let stopwatch = &Stopwatch::new(&gpu.queue)?;
    let begins_frames = backend.is_some() || limit.is_some();
    let frame_loop = FrameLoop {
        gpu,
        load,
        strategy,
        begins_frames,
        stopwatch,
    };
    let (inputs, drawn) = stopwatch.time(count, || match load.hand_over {
        HandOver::None => frame_loop.on_one_thread(),
        _ => frame_loop.on_two_threads(),
    })?;
    let status = gpu.latency.status();
    ensure!(
        backend.is_none() || status.backend == backend,
        "{strategy} did not run: {status}"
    );

    let flips = gpu
        .display
        .map(|display| display.flips(count))
        .transpose()?;
    let delivered = flips
        .filter(|_| load.screen != Screen::Offscreen)
        .unwrap_or(drawn);
    let times = gpu
        .times
        .as_ref()
        .map(|times| times.read(&gpu.device, &gpu.queue, count));
    let times = times.transpose()?.unwrap_or_default();
    let sample = |frame: usize| Sample {
        input: inputs[frame] - start,
        delivered: delivered[frame] - start,
        gpu: times.get(frame).copied(),
    };
    Ok((0..count).map(sample).collect())
}

impl FrameLoop<'_> {
    fn on_one_thread(&self) -> Result<Vec<Instant>> {
        let mut in_calls = Duration::ZERO;
        let frame = |(index, work)| {
            self.throttle(index)?;
            let (input, frame) = self.simulate(work);
            self.render(index, work, frame, &mut in_calls)?;
            Ok(input)
        };
        self.load.frames.iter().enumerate().map(frame).collect()
    }

    fn on_two_threads(&self) -> Result<Vec<Instant>> {
        let (give, take) = mpsc::sync_channel(0);
        std::thread::scope(|scope| {
            let renderer = scope.spawn(move || {
                let mut in_calls = Duration::ZERO;
                self.load
                    .frames
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, work)| {
                        self.throttle(index)?;
                        self.render(index, work, take.recv()?, &mut in_calls)
                    })
            });
            let inputs = self.load.frames.iter().map_while(|work| {
                let (input, mut frame) = self.simulate(work);
                if let Some(frame) = &mut frame {
                    frame.end_simulation();
                }
                give.send(frame).ok().map(|()| input)
            });
            let inputs = inputs.collect();
            renderer
                .join()
                .expect("rendering does not panic")
                .map(|()| inputs)
        })
    }

    /// Every strategy keeps the engine's own bound on frames in flight.
    fn throttle(&self, index: usize) -> Result<()> {
        match index.checked_sub(self.strategy.frames_in_flight()) {
            Some(earlier) => self.stopwatch.wait(earlier).map(drop),
            None => Ok(()),
        }
    }

    fn simulate(&self, work: &Work) -> (Instant, Option<Frame>) {
        let frame = self.begins_frames.then(|| self.gpu.latency.begin_frame());
        let input = Instant::now();
        self.gpu.occupy_cpu_until(input + work.simulation);
        (input, frame)
    }

    /// The calls to wgpu are CPU work too, and the spin is shortened to make room for them.
    /// `in_calls` is how long a submit lately takes, with its present.
    fn render(
        &self,
        index: usize,
        work: &Work,
        frame: Option<Frame>,
        in_calls: &mut Duration,
    ) -> Result<()> {
        let gpu = self.gpu;
        let _render = frame.map(Frame::begin_render);
        let start = Instant::now();
        let mut image = match gpu
            .surface
            .as_ref()
            .map(|surface| surface.0.get_current_texture())
        {
            None => None,
            Some(
                CurrentSurfaceTexture::Success(image) | CurrentSurfaceTexture::Suboptimal(image),
            ) => Some(image),
            Some(other) => bail!("the window gave no image: {other:?}"),
        };
        let mut acquiring = start.elapsed().min(LONGEST_CALL);
        for part in 1..=work.submits {
            let last = part == work.submits;
            let recorded = Instant::now() + work.render / work.submits
                - std::mem::take(&mut acquiring)
                - *in_calls;
            let mut encoder = gpu.frame_work(Some(index), work.gpu / work.submits);
            let image = image.take_if(|_| last);
            if let Some(image) = &image {
                clear(&mut encoder, &image.texture);
            }
            let commands = encoder.finish();
            gpu.occupy_cpu_until(recorded);

            let start = Instant::now();
            match last {
                // SAFETY: frames are rendered once each, in order.
                true => unsafe { self.stopwatch.submit(index, commands) },
                false => drop(gpu.queue.submit([commands])),
            }
            if let Some(image) = image {
                gpu.present(image);
            }
            *in_calls = (*in_calls * 7 + start.elapsed().min(LONGEST_CALL)) / 8;
        }
        if self.strategy == Strategy::Idle {
            gpu.queue.wait_for_idle()?;
        }
        Ok(())
    }
}

fn clear(encoder: &mut wgpu::CommandEncoder, texture: &wgpu::Texture) {
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &texture.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations::default(),
        })],
        ..Default::default()
    });
}

//! The frame loop under test.

use std::sync::mpsc::{self, Sender, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use latency_sim::{HandOver, Host, Load, Sample, Screen, Work};
use wgpu_core_shim::{Frame, Mode};

use crate::device::busy_cores::Running;
use crate::device::gpu::acquire;
use crate::device::neighbours::{self, Decoder, OtherProgram};
use crate::device::second_window::SecondWindow;
use crate::device::stopwatch::Stopwatch;
use crate::device::timestamps::Timestamps;
use crate::device::{Gpu, Strategy};

/// A call to wgpu that takes longer was waiting, not working.
const LONGEST_CALL: Duration = Duration::from_micros(300);

struct FrameLoop<'a> {
    gpu: &'a Gpu,
    load: &'a Load,
    strategy: Strategy,
    /// Whether the loop uses `LowLatency` at all.
    begins_frames: bool,
    stopwatch: &'a Stopwatch<'a>,
    times: Option<&'a Timestamps>,
    /// How late each frame wakes.
    late: Vec<Duration>,
    /// Tells the second window that the first has presented.
    presented: SyncSender<()>,
    /// What each frame's submit waits for, and how that is told to start.
    decoder: Option<(&'a Decoder<'a>, Sender<Instant>)>,
}

/// When a frame read its input, and the step that the library gave it.
struct Start {
    input: Instant,
    delta: Option<Duration>,
}

/// Runs `load` to its end with that frame limit, and returns each frame's timestamps.
pub fn run(
    gpu: &Gpu,
    load: &Load,
    strategy: Strategy,
    limit: Option<Duration>,
) -> Result<Vec<Sample>> {
    run_on(gpu, load, &Host::default(), strategy, limit)
}

/// As [`run`], with the late wake-ups of `host`, and all that shares its GPU.
pub fn run_on(
    gpu: &Gpu,
    load: &Load,
    host: &Host,
    strategy: Strategy,
    limit: Option<Duration>,
) -> Result<Vec<Sample>> {
    let (mode, backend) = strategy.pacing();
    gpu.latency.set_mode(mode);
    gpu.latency.set_backend(backend);
    gpu.latency.set_frame_limit(limit);
    gpu.latency.set_budget(load.budget);
    gpu.configure(strategy);
    let second = (host.second_window.map(|work| SecondWindow::open(gpu, work))).transpose()?;
    let other = host.other_work.map(OtherProgram::open).transpose()?;
    let decodes = host.submit_delay > Host::default().submit_delay;
    let decoder = (decodes.then(|| Decoder::new(gpu, host.submit_delay))).transpose()?;
    let (decode, pictures) = mpsc::channel();
    gpu.display.inspect(|display| display.clear());

    let (start, count) = (Instant::now(), load.frames.len());
    let stopwatch = &Stopwatch::new(&gpu.device, &gpu.queue, count)?;
    let times = (gpu.times_its_work).then(|| Timestamps::new(&gpu.device, count * 2));
    let (presented, first_present) = mpsc::sync_channel(1);
    let frame_loop = FrameLoop {
        gpu,
        load,
        strategy,
        begins_frames: mode != Mode::Off || strategy == Strategy::Off || limit.is_some(),
        stopwatch,
        times: times.as_ref(),
        late: lateness(host, count),
        presented,
        decoder: decoder.as_ref().map(|decoder| (decoder, decode)),
    };
    let running = &Running::default();
    let (inputs, delivered) = std::thread::scope(|scope| {
        let stop = running.until_dropped();
        let display = gpu.display.filter(|_| load.screen != Screen::Offscreen);
        let flips = display.map(|display| scope.spawn(move || display.flips(count, running)));
        let second = second.as_ref().map(|window| {
            scope.spawn(move || {
                first_present
                    .recv()
                    .map_or(Ok(()), |()| window.draw_while(running))
            })
        });
        let beside = [
            second,
            (other.as_ref()).map(|other| scope.spawn(|| other.work_while(running))),
            (host.worker)
                .map(|work| scope.spawn(move || neighbours::work_while(gpu, work, running))),
            (decoder.as_ref()).map(|decoder| scope.spawn(|| decoder.decode(pictures))),
        ];
        let (inputs, drawn) = stopwatch.time(move || match load.hand_over {
            HandOver::None => frame_loop.on_one_thread(),
            _ => frame_loop.on_two_threads(),
        })?;
        drop(stop);
        for thread in beside.into_iter().flatten() {
            thread.join().expect("no thread beside the loop panics")?;
        }
        let flips = flips.map(|thread| thread.join().expect("waiting does not panic"));
        anyhow::Ok((inputs, flips.unwrap_or(Ok(drawn))?))
    })?;
    let status = gpu.latency.status();
    ensure!(
        mode == Mode::Off || backend.is_none() || status.backend == backend,
        "{strategy} did not run: {status}"
    );

    let times = times.map(|times| times.read(&gpu.device, &gpu.queue));
    let times = times.transpose()?.unwrap_or_default();
    let sample = |frame: usize| Sample {
        input: inputs[frame].input - start,
        delta: inputs[frame].delta,
        delivered: delivered[frame] - start,
        gpu: (times.chunks(2).nth(frame)).map(|pass| pass[1].saturating_sub(pass[0])),
        ..Sample::default()
    };
    Ok((0..count).map(sample).collect())
}

/// Every strategy gets the same luck.
fn lateness(host: &Host, frames: usize) -> Vec<Duration> {
    let mut rng = fastrand::Rng::with_seed(host.seed);
    let (share, by) = (host.late.share, &host.late.by);
    let frame = |_| match rng.f64() < share {
        true => by.start + (by.end - by.start).mul_f64(rng.f64()),
        false => Duration::ZERO,
    };
    (0..frames).map(frame).collect()
}

impl FrameLoop<'_> {
    fn on_one_thread(&self) -> Result<Vec<Start>> {
        let mut in_calls = Duration::ZERO;
        let frame = |(index, work)| {
            self.throttle(index)?;
            let (input, frame) = self.simulate(index, work);
            self.render(index, work, frame, &mut in_calls)?;
            Ok(input)
        };
        self.load.frames.iter().enumerate().map(frame).collect()
    }

    fn on_two_threads(&self) -> Result<Vec<Start>> {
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
            let inputs = self
                .load
                .frames
                .iter()
                .enumerate()
                .map_while(|(index, work)| {
                    let (input, mut frame) = self.simulate(index, work);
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
            Some(earlier) => self.stopwatch.wait(earlier),
            None => Ok(()),
        }
    }

    fn simulate(&self, index: usize, work: &Work) -> (Start, Option<Frame>) {
        let frame = self.begins_frames.then(|| self.gpu.latency.begin_frame());
        self.gpu.occupy_cpu_until(Instant::now() + self.late[index]);
        let input = Instant::now();
        self.gpu.occupy_cpu_until(input + work.simulation);
        let delta = frame.as_ref().map(Frame::delta);
        (Start { input, delta }, frame)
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
        let mut image = (gpu.surface.as_ref().map(|surface| acquire(&surface.0))).transpose()?;
        let mut acquiring = start.elapsed().min(LONGEST_CALL);
        for part in 1..=work.submits {
            let last = part == work.submits;
            let recorded = Instant::now() + work.render / work.submits
                - std::mem::take(&mut acquiring)
                - *in_calls;
            let image = image.take_if(|_| last);
            let timestamps = self.times.map(|times| times.around_pass(index));
            let commands = gpu.work(work.gpu / work.submits, timestamps, image.as_ref());
            gpu.occupy_cpu_until(recorded);

            let start = Instant::now();
            if let Some((decoder, decode)) = self.decoder.as_ref().filter(|_| part == 1) {
                decoder.hold_next_submit(index as u64 + 1)?;
                decode.send(start)?;
            }
            gpu.submit(commands, last.then_some(self.stopwatch));
            if let Some(image) = image {
                gpu.present(image);
                // Only the first one matters.
                let _ = self.presented.try_send(());
            }
            *in_calls = (*in_calls * 7 + start.elapsed().min(LONGEST_CALL)) / 8;
        }
        if self.strategy == Strategy::Idle {
            self.stopwatch.wait(index)?;
        }
        Ok(())
    }
}

//! A modelled game engine: one or two threads that each work through a script.

use std::collections::VecDeque;
use std::time::Duration;

use wgpu_hal_ext::FrameId;
use wgpu_hal_ext::pacer::{Display, LONGEST_SLEEP, Pacer, Rules, Serial, Stage, Time};

use crate::machine::{Hardware, on_clock};
use crate::{Effort, HandOver, Load, Machine, Sample, Screen};

/// Like wgpu's default swapchain, the engine itself allows this many frames on the GPU.
const IN_FLIGHT: usize = 3;

/// How the engine uses the pacer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pacing {
    /// The mode is off. A frame limit still applies.
    Off,
    /// The mode is on.
    On,
    /// It is on, and a single-threaded engine lets go of each frame only after it has got the next.
    OnHoldingFrames,
}

#[derive(Clone, Copy)]
enum Step {
    /// Waits until few enough frames are on the GPU.
    Throttle,
    Sleep,
    Work(Duration),
    Advance(Stage),
    Give,
    /// Waits until the render thread has taken the frame.
    Given,
    Take,
    Acquire,
    Submit(Duration),
    Present,
}

#[derive(Default)]
struct Thread {
    script: VecDeque<(usize, Step)>,
    /// When it came to its current step.
    since: Duration,
    asleep: bool,
}

/// What a step needs before it can finish.
enum Wait {
    Until(Duration),
    OtherThread,
}

struct Engine<'a> {
    load: &'a Load,
    machine: &'a Machine,
    rules: Rules,
    pacer: Pacer,
    hardware: Hardware,
    now: Duration,
    samples: Vec<Sample>,
    /// When the GPU finishes each frame that has been submitted to it.
    drawn: Vec<Duration>,
    serial: Serial,
    /// GPU work that waits for the next frame's start.
    held_back: Vec<(usize, Serial, Duration)>,
    given: usize,
    taken: usize,
}

/// Runs `load` to its end and returns each frame's timestamps.
///
/// # Panics
/// If the pacer sleeps for longer than it promises, or the loop stalls.
pub fn simulate(load: &Load, machine: &Machine, pacing: Pacing) -> Vec<Sample> {
    simulate_with_effort(load, machine, pacing).0
}

/// As [`simulate`], and also returns what watching the GPU cost.
pub fn simulate_with_effort(
    load: &Load,
    machine: &Machine,
    pacing: Pacing,
) -> (Vec<Sample>, Effort) {
    let mut threads = scripts(load, pacing);
    let mut engine = Engine {
        load,
        machine,
        rules: Rules {
            drain: pacing != Pacing::Off,
            interval: load.limit.unwrap_or_default().into(),
        },
        pacer: Pacer::default(),
        hardware: Hardware::new(machine, load.screen),
        now: Duration::ZERO,
        samples: Vec::new(),
        drawn: Vec::new(),
        serial: Serial::default(),
        held_back: Vec::new(),
        given: 0,
        taken: 0,
    };
    while threads.iter().any(|thread| !thread.script.is_empty()) {
        (engine.hardware.observers).report(&mut engine.pacer, engine.rules, engine.now);
        while engine.pacer.take_report().is_some() {}
        let next = threads.each_mut().map(|thread| engine.run(thread));
        let next = next
            .into_iter()
            .chain([engine.hardware.observers.next_step()]);
        engine.now = next.flatten().min().expect("the loop has stalled");
    }
    engine.release_gpu_work();
    let delivered = match load.screen {
        Screen::Offscreen => &engine.drawn,
        _ => &engine.hardware.flips,
    };
    let samples = (engine.samples.iter().zip(delivered)).map(|(sample, &delivered)| Sample {
        delivered,
        ..*sample
    });
    (samples.collect(), engine.hardware.observers.effort)
}

fn scripts(load: &Load, pacing: Pacing) -> [Thread; 2] {
    use Step::*;
    let [mut main, mut renderer] = <[Thread; 2]>::default();
    let holds = pacing == Pacing::OnHoldingFrames && load.hand_over == HandOver::None;
    for (frame, work) in load.frames.iter().enumerate() {
        let add = |thread: &mut Thread, steps: &[Step]| {
            thread
                .script
                .extend(steps.iter().map(|&step| (frame, step)));
        };
        let simulate = Work(work.simulation);
        match load.hand_over {
            HandOver::None => add(&mut main, &[Throttle, Sleep]),
            HandOver::Marked => add(
                &mut main,
                &[Sleep, simulate, Advance(Stage::Simulated), Give, Given],
            ),
            HandOver::Unmarked => add(&mut main, &[Sleep, simulate, Give, Given]),
            HandOver::Queued => add(&mut main, &[Sleep, simulate, Give]),
        }
        if holds && frame > 0 {
            main.script.push_back((frame - 1, Advance(Stage::Ended)));
        }
        let (thread, start): (_, &[_]) = match load.hand_over {
            HandOver::None => (&mut main, &[simulate]),
            _ => (&mut renderer, &[Throttle, Take]),
        };
        add(thread, start);
        add(thread, &[Advance(Stage::Rendering), Acquire]);
        for _ in 0..work.submits {
            add(
                thread,
                &[
                    Work(work.render / work.submits),
                    Submit(work.gpu / work.submits),
                ],
            );
        }
        add(thread, &[Present]);
        if !holds {
            add(thread, &[Advance(Stage::Ended)]);
        }
    }
    [main, renderer]
}

impl Engine<'_> {
    /// Takes one step if it can, and says when to come back.
    fn run(&mut self, thread: &mut Thread) -> Option<Duration> {
        let &(frame, step) = thread.script.front()?;
        match self.needs(thread, frame, step) {
            Wait::Until(time) if time > self.now => return Some(time),
            Wait::Until(_) => {}
            Wait::OtherThread => return None,
        }
        self.finish(frame, step, on_clock(thread.since));
        thread.script.pop_front();
        (thread.since, thread.asleep) = (self.now, false);
        Some(self.now)
    }

    fn needs(&mut self, thread: &mut Thread, frame: usize, step: Step) -> Wait {
        let offscreen = self.load.screen == Screen::Offscreen;
        Wait::Until(match step {
            Step::Throttle if frame >= IN_FLIGHT => self.drawn[frame - IN_FLIGHT],
            Step::Work(time) => thread.since + time,
            Step::Acquire if !offscreen => self.hardware.image_free(),
            Step::Give if self.taken < frame => return Wait::OtherThread,
            Step::Given if self.taken <= frame => return Wait::OtherThread,
            Step::Take if self.given <= frame => return Wait::OtherThread,
            Step::Sleep => {
                let called = on_clock(thread.since);
                if !std::mem::replace(&mut thread.asleep, true) {
                    self.pacer.request(called);
                }
                let wake = self.pacer.wake_time(self.rules, called, on_clock(self.now));
                let bound = LONGEST_SLEEP.max(self.rules.interval);
                assert!(
                    wake - called <= bound,
                    "frame {frame} sleeps past its bound"
                );
                (wake - Time::START).duration().unwrap_or_default()
            }
            _ => self.now,
        })
    }

    fn finish(&mut self, frame: usize, step: Step, since: Time) {
        let (id, now) = (FrameId::from(frame as u64 + 1), on_clock(self.now));
        match step {
            Step::Sleep => {
                assert_eq!(self.pacer.begin(self.rules, since, now), id);
                let input = self.now;
                self.samples.push(Sample {
                    input,
                    ..Sample::default()
                });
                self.release_gpu_work();
            }
            Step::Advance(stage) => drop(self.pacer.advance(id, stage, now)),
            Step::Give => self.given += 1,
            Step::Take => self.taken += 1,
            Step::Acquire => self.pacer.acquired(since, now),
            Step::Submit(work) => {
                self.serial.0 += 1;
                (self.pacer).submitted(self.pacer.owner(), self.serial, now, now);
                self.held_back.push((frame, self.serial, work));
                if !self.machine.gpu_waits_for_next_frame {
                    self.release_gpu_work();
                }
            }
            Step::Present if self.load.screen != Screen::Offscreen => {
                let watched = !matches!(
                    self.load.screen,
                    Screen::Fixed {
                        present_wait: false,
                        ..
                    }
                );
                let images = self.machine.images as u32;
                let display = if watched {
                    Display::Watched
                } else {
                    Display::Blind { images }
                };
                self.pacer.advance(id, Stage::Presented, now);
                self.pacer.presented(id, display, now, now);
                self.hardware.present(id, watched);
            }
            Step::Present | Step::Throttle | Step::Work(_) | Step::Given => {}
        }
    }

    fn release_gpu_work(&mut self) {
        for (frame, serial, work) in self.held_back.drain(..) {
            self.drawn.truncate(frame);
            self.drawn
                .push(self.hardware.draw(frame, serial, self.now, work));
        }
    }
}

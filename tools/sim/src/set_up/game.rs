//! Draws a game's CPU and GPU times, and what interrupts them.

use std::f64::consts::TAU;
use std::time::Duration;

use fastrand::Rng;

use super::chance::{between, scaled};
use crate::load::{Work, ms};
use crate::series::Normal;

/// How a time varies from frame to frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Steady,
    /// Log-normal, with this deviation.
    Noisy(f64),
    /// By this share either way, over so many frames.
    Drifting(f64, f64),
    /// This share of frames is two to five times as long.
    HeavyTailed(f64),
    /// Every so many frames, one is so many times as long.
    Spiking(usize, f64),
    /// As in captures of real games: noise of this deviation, on scenes that come and go, and a
    /// tail of one frame in two hundred that is half as long again or more.
    Captured(f64),
}

/// CPU or GPU times, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Times {
    pub usual: f64,
    pub shape: Shape,
}

impl Times {
    pub fn draw(rng: &mut Rng) -> Self {
        let shape = match rng.u32(..8) {
            0 | 1 => Shape::Steady,
            2 => Shape::Noisy(between(rng, 0.01, 0.35)),
            3 => Shape::Drifting(between(rng, 0.05, 0.4), between(rng, 30.0, 300.0)),
            4 => Shape::HeavyTailed(scaled(rng, 0.002, 0.05)),
            5 => Shape::Spiking(scaled(rng, 2.0, 121.0) as usize, between(rng, 1.2, 3.0)),
            _ => Shape::Captured(between(rng, 0.03, 0.25)),
        };
        let usual = scaled(rng, 0.3, 60.0);
        Self { usual, shape }
    }

    pub fn series(self, rng: &mut Rng) -> impl FnMut(usize) -> f64 + use<> {
        let (mut rng, mut normal) = (rng.fork(), Normal::new(rng.f64() * 0.6, rng.u64(..)));
        let mut scene = Normal::new(0.998, rng.u64(..));
        move |frame| {
            self.usual
                * match self.shape {
                    Shape::Noisy(deviation) => (deviation * normal.step()).exp(),
                    Shape::Drifting(share, frames) => {
                        1.0 + share * (frame as f64 * TAU / frames).sin()
                    }
                    Shape::HeavyTailed(share) if rng.f64() < share => between(&mut rng, 2.0, 5.0),
                    Shape::Spiking(every, times) if frame % every == 0 => times,
                    Shape::Captured(deviation) => {
                        let tail = (0.017 / (1.0 - rng.f64())).cbrt().max(1.0);
                        (deviation * (normal.step() + scene.step())).exp() * tail
                    }
                    _ => 1.0,
                }
        }
    }
}

/// What breaks the run of frames. The number is how often in a minute, on average.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interruptions {
    None,
    /// A frame's CPU or GPU work is 2 to 30 times the usual frame's.
    Hitches(f64),
    /// The process stands still for up to three seconds.
    Pauses(f64),
    /// Up to a dozen frames in a row are far slower.
    SlowRuns(f64),
    /// Up to a thousand frames in a row draw nothing.
    Undrawn(f64),
    /// The program draws 5 to 60 frames, and then waits for input.
    Bursts,
}

impl Interruptions {
    /// The long ones would hide how a game recovers from a change, so they need it `unchanging`.
    /// The fork's `automatic` frames all draw.
    pub fn draw(rng: &mut Rng, unchanging: bool, automatic: bool) -> Self {
        let rarely = scaled(rng, 1.0, 6.0);
        match rng.u32(..16) {
            0..4 => Self::Hitches(scaled(rng, 1.0, 30.0)),
            _ if !unchanging => Self::None,
            4 => Self::Pauses(rarely),
            5 => Self::SlowRuns(rarely),
            6 if !automatic => Self::Undrawn(rarely),
            7 | 8 => Self::Bursts,
            _ => Self::None,
        }
    }

    /// Puts them into `frames`, which come about `interval` apart.
    pub fn apply(self, rng: &mut Rng, frames: &mut [Work], interval: Duration) {
        let frames_a_minute = 60.0 / interval.as_secs_f64();
        let mut frame = 0;
        loop {
            frame += match self {
                Self::None => return,
                Self::Bursts => rng.usize(5..=60),
                Self::Hitches(often)
                | Self::Pauses(often)
                | Self::SlowRuns(often)
                | Self::Undrawn(often) => {
                    (frames_a_minute / often * between(rng, 0.1, 1.9)).ceil() as usize
                }
            };
            let Some(rest @ [_, ..]) = frames.get_mut(frame..) else {
                return;
            };
            frame += self.interrupt(rng, rest);
        }
    }

    /// Changes the first of `frames`, and returns how many more than one that took.
    fn interrupt(self, rng: &mut Rng, frames: &mut [Work]) -> usize {
        let usual = (frames[0].simulation + frames[0].render).max(frames[0].gpu);
        let count = match self {
            Self::SlowRuns(_) => rng.usize(2..=12),
            Self::Undrawn(_) => scaled(rng, 2.0, 1000.0) as usize,
            _ => 1,
        };
        let (hitch, on_gpu) = (usual.mul_f64(scaled(rng, 2.0, 30.0)), rng.u32(..3) == 0);
        let slow = ms(scaled(rng, 40.0, 700.0));
        for work in frames.iter_mut().take(count) {
            match self {
                Self::Hitches(_) if on_gpu => work.gpu = hitch,
                Self::Hitches(_) => work.simulation = hitch,
                Self::Pauses(_) => work.simulation += ms(scaled(rng, 500.0, 3000.0)),
                Self::SlowRuns(_) => work.simulation += slow,
                Self::Undrawn(_) => *work = Work::undrawn(1.0),
                Self::Bursts => work.idle = ms(scaled(rng, 100.0, 2000.0)),
                Self::None => {}
            }
        }
        count - 1
    }
}

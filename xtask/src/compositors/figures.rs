//! What a recording says of latency and smoothness. Times are in milliseconds.

use std::time::Duration;

use anyhow::{Context, Result};

use super::recording::Frame;

/// A start is uneven if it is this far from the usual interval after the one before.
const UNEVEN: f64 = 2.0;
/// A hitch is a flip that comes more than so many usual intervals after the one before.
const HITCH: f64 = 1.5;
/// Hitches this close together are one to a player.
const ONE_HITCH: Duration = Duration::from_millis(250);

/// All but `drift` are taken over the second half of the run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    /// The mean from input to the compositor's flip.
    pub latency: f64,
    /// The least from input to the present call: a frame's work with no waiting.
    pub floor: f64,
    /// Flips a second, while the program draws.
    pub rate: f64,
    /// The share of frames that start unevenly.
    pub uneven: f64,
    /// Hitches a minute.
    pub hitches: f64,
    /// The mean animation error of a game that steps by its clock.
    pub error_by_clock: f64,
    /// The same by `delta()`, if the program prints that.
    pub error_by_delta: Option<f64>,
    /// The farthest that the sum of `delta()` ever is from the clock.
    pub drift: Option<f64>,
    /// How long after its `display_time()` a frame is shown, on average.
    pub lateness: Option<f64>,
}

/// The way from one frame on screen to the next.
struct Step {
    end: Duration,
    on_screen: f64,
    by_clock: f64,
    by_delta: Option<f64>,
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// Negative if `to` comes first.
fn between(from: Duration, to: Duration) -> f64 {
    millis(to.saturating_sub(from)) - millis(from.saturating_sub(to))
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), it| (sum + it, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// The frames that read their input in the second half of the run.
pub fn second_half(frames: &[Frame]) -> &[Frame] {
    let Some((first, last)) = frames.first().zip(frames.last()) else {
        return frames;
    };
    let middle = (first.input + last.input) / 2;
    &frames[frames.partition_point(|frame| frame.input < middle)..]
}

/// No step crosses an idle spell or a frame that draws nothing: the program chose that gap.
fn steps(frames: &[Frame]) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut on_screen: Option<(&Frame, Duration)> = None;
    let mut by_delta = Some(0.0);
    for frame in frames {
        if frame.has_idled || frame.presented.is_none() {
            on_screen = None;
        }
        by_delta = (by_delta.zip(frame.delta)).map(|(sum, delta)| sum + millis(delta));
        let Some(shown) = frame.shown else { continue };
        steps.extend(on_screen.map(|(before, since)| Step {
            end: shown,
            on_screen: between(since, shown),
            by_clock: between(before.input, frame.input),
            by_delta,
        }));
        (on_screen, by_delta) = (Some((frame, shown)), Some(0.0));
    }
    steps
}

fn count_hitches(steps: &[Step], usual: f64) -> u32 {
    let (mut count, mut last) = (0, None);
    for step in steps.iter().filter(|step| step.on_screen > HITCH * usual) {
        count += u32::from(last.is_none_or(|last| step.end > last + ONE_HITCH));
        last = Some(step.end);
    }
    count
}

fn drift(frames: &[Frame]) -> Option<f64> {
    let (first, rest) = frames.split_first()?;
    let (mut game_time, mut farthest) = (first.input, 0.0_f64);
    for frame in rest {
        game_time += frame.delta?;
        farthest = farthest.max(between(frame.input, game_time).abs());
    }
    Some(farthest)
}

/// For each frame that was shown: how many others were shown between its input and its own flip.
pub fn refreshes_queued(frames: &[Frame]) -> Vec<usize> {
    let flips = Vec::from_iter(frames.iter().filter_map(|frame| frame.shown));
    let flips_before = |time| flips.partition_point(|&flip| flip < time);
    let queued = |frame: &Frame| Some(flips_before(frame.shown?) - flips_before(frame.input));
    second_half(frames).iter().filter_map(queued).collect()
}

impl Figures {
    pub fn of(frames: &[Frame]) -> Result<Self> {
        Self::try_of(frames).context("the second half of the run has no two flips in a row")
    }

    fn try_of(all: &[Frame]) -> Option<Self> {
        let frames = second_half(all);
        let steps = steps(frames);
        let usual_flip = median(steps.iter().map(|step| step.on_screen))?;
        let usual_start = median(steps.iter().map(|step| step.by_clock))?;
        let minutes = between(frames.first()?.input, frames.last()?.input) / 60e3;

        let latency = |frame: &Frame| Some(between(frame.input, frame.shown?));
        let work = |frame: &Frame| Some(between(frame.input, frame.presented?));
        let lateness = |frame: &Frame| Some(between(frame.expected?, frame.shown?));
        let is_uneven = |step: &Step| (step.by_clock - usual_start).abs() > UNEVEN;
        let error_by_clock = |step: &Step| (step.by_clock - step.on_screen).abs();
        let error_by_delta = |step: &Step| Some((step.by_delta? - step.on_screen).abs());
        Some(Self {
            latency: mean(frames.iter().filter_map(latency))?,
            floor: frames.iter().filter_map(work).reduce(f64::min)?,
            rate: 1e3 / mean(steps.iter().map(|step| step.on_screen))?,
            uneven: mean(steps.iter().map(is_uneven).map(f64::from))?,
            hitches: f64::from(count_hitches(&steps, usual_flip)) / minutes,
            error_by_clock: mean(steps.iter().map(error_by_clock))?,
            error_by_delta: mean(steps.iter().filter_map(error_by_delta)),
            drift: drift(all),
            lateness: mean(frames.iter().filter_map(lateness)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    /// Two minutes at 100 Hz, with a latency of 25 ms.
    fn steady() -> Vec<Frame> {
        Vec::from_iter((0..=12_000).map(|n| Frame {
            input: ms(10 * n),
            delta: Some(ms(10)),
            expected: Some(ms(10 * n + 21)),
            presented: Some(ms(10 * n + 2)),
            shown: Some(ms(10 * n + 25)),
            ..Frame::default()
        }))
    }

    fn assert_near(figure: f64, expected: f64) {
        assert!((figure - expected).abs() < 1e-6, "{figure} for {expected}");
    }

    #[test]
    fn only_the_second_half_counts() {
        let mut frames = steady();
        for frame in frames[..5000].iter_mut().step_by(2) {
            frame.shown = None;
        }
        let figures = Figures::of(&frames).unwrap();
        assert_near(figures.latency, 25.0);
        assert_near(figures.floor, 2.0);
        assert_near(figures.rate, 100.0);
        assert_near(figures.lateness.unwrap(), 4.0);
        assert_near(
            figures.hitches + figures.uneven + figures.error_by_clock,
            0.0,
        );
        assert_eq!(refreshes_queued(&frames), [2; 6001]);
    }

    #[test]
    fn dropped_frames_cost_rate_and_those_close_together_are_one_hitch() {
        let mut frames = steady();
        for n in [7000, 7010, 9000] {
            frames[n].shown = None;
        }
        let figures = Figures::of(&frames).unwrap();
        assert_near(figures.hitches, 2.0);
        assert_near(figures.rate, 99.95);
        assert_near(figures.error_by_delta.unwrap(), 0.0);
    }

    #[test]
    fn a_gap_that_the_program_chose_is_no_hitch() {
        let mut frames = steady();
        (frames[7000].presented, frames[7000].shown) = (None, None);
        frames.drain(9000..9070);
        (frames[9000].has_idled, frames[9000].delta) = (true, Some(ms(710)));
        let figures = Figures::of(&frames).unwrap();
        assert_near(figures.rate, 100.0);
        assert_near(figures.hitches + figures.drift.unwrap(), 0.0);
    }

    #[test]
    fn a_late_start_is_uneven_and_jerks_only_a_game_that_steps_by_the_clock() {
        let mut frames = steady();
        frames[7000].input += ms(3);
        let figures = Figures::of(&frames).unwrap();
        assert_near(figures.uneven, 2.0 / 6000.0);
        assert_near(figures.error_by_clock, 6.0 / 6000.0);
        assert_near(figures.error_by_delta.unwrap(), 0.0);
    }

    #[test]
    fn drift_that_is_paid_back_is_still_seen() {
        let mut frames = steady();
        frames[100].delta = Some(ms(90));
        for frame in &mut frames[200..216] {
            frame.delta = Some(ms(5));
        }
        assert_near(Figures::of(&frames).unwrap().drift.unwrap(), 80.0);
    }
}

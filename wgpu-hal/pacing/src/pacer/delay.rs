//! Learns how long before the GPU runs dry a submit must be made.
//!
//! Work reaches the GPU a little after its submit, and we hear of its end a little late. If that
//! delay is underrated the GPU idles before each frame, and the gap looks just like GPU time. So
//! now and then a frame starts a little early, as a probe. Whatever GPU time that saves was a gap.

use super::Span;
use crate::ids::FrameId;

/// The usual delay with NVIDIA's Linux driver. Finding a shorter one would take late probes, which
/// cost frame rate, to win at most this much latency.
const LEAST: Span = Span::micros(190);
/// The part of that which polling saves. It is less than a wake-up takes, because with no queue at
/// all any hiccup in a submit would idle the GPU.
pub(super) const WAKE_UP: Span = Span::micros(75);
/// Bounds the latency that a wrong estimate can add.
const MOST: Span = Span::millis(2);
/// Frames from one probe to the next. A prime, so that no short cycle in the load keeps step.
const PROBE_EVERY: u64 = 11;
/// The same, once so many probes in a round have clearly found nothing and no gap is in force.
const PROBE_RARELY: u64 = 5 * PROBE_EVERY;
const PROBES_FOR_A_REST: u32 = 4;
/// How early a probe starts. That adds at most 0.02 ms to the mean latency.
const HEAD_START: Span = Span::micros(250);
/// The weight of each ordinary frame in what a probe is compared with.
const USUAL_WEIGHT: f64 = 0.2;
/// A round of probes needs this many to prove a gap, and this many to show that there is none.
const PROBES_FOR_A_GAP: u32 = 2;
const PROBES_FOR_NONE: u32 = 24;
/// Proof is a sum of this many mean forecast errors per root of the count: three deviations.
const PROOF: f64 = 4.0;
/// By how many such errors noise lets the best of a few probes lead the rest.
const BEST_LEAD: f64 = 2.0;
/// A smaller gap is not worth closing.
const SMALLEST_GAP: Span = Span::micros(15);
/// The share of its excess that the estimate keeps when a whole round of probes saves nothing.
const KEPT: f64 = 0.75;

pub(super) struct Delay {
    estimate: Span,
    /// By how much ordinary frames have lately beaten their forecast.
    usual: Span,
    round: Round,
    probe_every: u64,
}

/// The probes since the estimate was last revised.
#[derive(Clone, Copy, Default)]
struct Round {
    /// What they have saved beyond the usual: in all, and the best of them.
    saved: Span,
    best: Span,
    probes: u32,
}

impl Default for Delay {
    fn default() -> Self {
        Self {
            estimate: LEAST,
            usual: Span::ZERO,
            round: Round::default(),
            probe_every: PROBE_EVERY,
        }
    }
}

impl Delay {
    pub fn estimate(&self) -> Span {
        self.estimate
    }

    pub fn is_probe(&self, frame: FrameId) -> bool {
        frame.get().is_multiple_of(self.probe_every)
    }

    /// How much earlier than it need be `frame` is to reach the GPU.
    pub fn head_start(&self, frame: FrameId) -> Span {
        match self.is_probe(frame) {
            true => HEAD_START,
            false => Span::ZERO,
        }
    }

    /// A frame took `saved` less GPU time than was forecast, by a forecast that errs by `error`.
    pub fn observe(&mut self, probe: bool, saved: Span, error: Span) {
        // What neither a head start nor noise explains is a change in the load.
        let most = HEAD_START + error * 2.0;
        let saved = saved.clamp(Span::ZERO - most, most) - self.usual;
        if !probe {
            self.usual += saved * USUAL_WEIGHT;
            return;
        }
        self.round.saved += saved;
        self.round.best = self.round.best.max(saved);
        self.round.probes += 1;
        if self.round.probes >= PROBES_FOR_A_GAP {
            self.judge(error);
        }
    }

    fn judge(&mut self, error: Span) {
        let Round {
            saved,
            best,
            probes,
        } = self.round;
        // One late timestamp makes the next frame look short, so the best cannot stand out by much.
        let count = f64::from(probes);
        let others = (saved - best) * (count - 1.0).recip();
        let gap = others + (best - others).min(error * BEST_LEAD) * count.recip();
        let noise = error * count.sqrt().recip();

        let settled = probes >= PROBES_FOR_A_REST && self.estimate < LEAST + SMALLEST_GAP;
        self.probe_every = match settled && gap + noise <= SMALLEST_GAP * 2.0 {
            true => PROBE_RARELY,
            false => PROBE_EVERY,
        };
        if gap > SMALLEST_GAP.max(noise * PROOF) {
            self.estimate = (self.estimate + gap.min(HEAD_START)).min(MOST);
        } else if gap <= SMALLEST_GAP && probes >= PROBES_FOR_NONE {
            self.estimate = LEAST + (self.estimate - LEAST) * KEPT;
        } else {
            return;
        }
        self.round = Round::default();
    }
}

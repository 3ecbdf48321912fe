//! Learns how long before the GPU runs dry a submit must be made.
//!
//! Work reaches the GPU a little after its submit, and we hear of its end a little late. If that
//! delay is underrated the GPU idles before each frame, and the gap looks just like GPU time. So
//! now and then a frame starts a little early, as a probe. Whatever GPU time that saves was a gap.

use super::Span;
use crate::FrameId;

/// The usual delay with NVIDIA's Linux driver. Finding a shorter one would take late probes, which
/// cost frame rate, to win at most this much latency.
const LEAST: Span = Span::micros(190);
/// Bounds the latency that a wrong estimate can add.
const MOST: Span = Span::millis(2);
/// Frames from one probe to the next. A prime, so that no short cycle in the load keeps step.
const PROBE_EVERY: u64 = 11;
/// How early a probe starts. That adds 0.02 ms to the mean latency.
const HEAD_START: Span = Span::micros(250);
/// The weight of each ordinary frame in what a probe is compared with.
const USUAL_WEIGHT: f64 = 0.2;
/// A round of probes needs this many to prove a gap, and this many to show that there is none.
const PROBES_FOR_A_GAP: u32 = 2;
const PROBES_FOR_NONE: u32 = 24;
/// Proof is a sum of this many mean forecast errors per root of the count: three deviations.
const PROOF: f64 = 4.0;
/// A smaller gap is not worth closing.
const SMALLEST_GAP: Span = Span::micros(15);
/// The share of its excess that the estimate keeps when a whole round of probes saves nothing.
const KEPT: f64 = 0.75;

pub(super) struct Delay {
    estimate: Span,
    /// By how much ordinary frames have lately beaten their forecast.
    usual: Span,
    /// What the probes of this round have saved beyond that, and their number.
    saved: Span,
    probes: u32,
}

impl Default for Delay {
    fn default() -> Self {
        Self {
            estimate: LEAST,
            usual: Span::ZERO,
            saved: Span::ZERO,
            probes: 0,
        }
    }
}

impl Delay {
    pub fn estimate(&self) -> Span {
        self.estimate
    }

    /// How much earlier than it need be `frame` is to reach the GPU.
    pub fn head_start(frame: FrameId) -> Span {
        match frame.get() % PROBE_EVERY {
            0 => HEAD_START,
            _ => Span::ZERO,
        }
    }

    /// `frame` took `saved` less GPU time than was forecast, by a forecast that errs by `error`.
    pub fn observe(&mut self, frame: FrameId, saved: Span, error: Span) {
        // What neither a head start nor noise explains is a change in the load.
        let most = HEAD_START + error * 2.0;
        let saved = saved.clamp(Span::ZERO - most, most) - self.usual;
        if Self::head_start(frame) == Span::ZERO {
            self.usual += saved * USUAL_WEIGHT;
            return;
        }
        self.saved += saved;
        self.probes += 1;

        let probes = f64::from(self.probes);
        let gap = self.saved * probes.recip();
        let proved = gap > SMALLEST_GAP.max(error * (PROOF / probes.sqrt()));
        if proved && self.probes >= PROBES_FOR_A_GAP {
            self.estimate = (self.estimate + gap.min(HEAD_START)).min(MOST);
        } else if gap <= SMALLEST_GAP && self.probes >= PROBES_FOR_NONE {
            self.estimate = LEAST + (self.estimate - LEAST) * KEPT;
        } else {
            return;
        }
        (self.saved, self.probes) = (Span::ZERO, 0);
    }
}

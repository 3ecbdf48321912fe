//! Turns the GPU's ticks into times on the host's clock, or refuses to.

use wgpu_hal_pacing::graphics::Finish;
use wgpu_hal_pacing::{Span, Time};

use crate::driver::{Counter, Ticks};

/// How often the clocks are compared. Crystals drift apart by up to 25 µs in this time.
const INTERVAL: Span = Span::millis(250);
/// An older comparison is not used.
const LIFETIME: Span = Span::millis(2_000);
/// The clocks may disagree by this much before the GPU's is disbelieved.
const TOLERANCE: Span = Span::micros(1_000);

/// The GPU's counter, read between two readings of the host's clock.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub before: Time,
    pub ticks: Ticks,
    pub after: Time,
}

impl Reading {
    pub fn width(&self) -> Span {
        self.after - self.before
    }

    fn time(&self) -> Time {
        self.before + self.width() * 0.5
    }
}

/// What is known of how the two clocks relate.
pub(super) struct Calibration {
    counter: Counter,
    tried: Time,
    latest: Option<Reading>,
    /// The latest reading is not where the one before said it would be: the counter has jumped,
    /// stands still, or runs at another rate than the driver says.
    in_doubt: bool,
}

impl Calibration {
    pub fn new(counter: Counter) -> Self {
        Self {
            counter,
            tried: Time::LONG_AGO,
            latest: None,
            in_doubt: false,
        }
    }

    /// Whether to take a reading now. It then counts as tried.
    pub fn take_turn(&mut self, now: Time) -> bool {
        let is_due = now - self.tried >= INTERVAL;
        if is_due {
            self.tried = now;
        }
        is_due
    }

    pub fn record(&mut self, reading: Reading) {
        // The thread was held up, so the reading says too little.
        if reading.width() > TOLERANCE {
            return;
        }
        let expected = self.convert(reading.ticks, reading.time());
        self.in_doubt = expected.is_some_and(|time| (time - reading.time()).abs() > TOLERANCE);
        self.latest = Some(reading);
    }

    /// The stamps of a submit that was made at `submitted` and has ended by `now`, if they can be true.
    pub fn finish(&self, stamps: [Ticks; 2], submitted: Time, now: Time) -> Option<Finish> {
        let [start, end] = stamps.map(|ticks| self.convert(ticks, now));
        let (start, end) = (start?, end?);
        let is_possible = submitted - TOLERANCE <= start && start <= end && end <= now + TOLERANCE;
        let [start, end] = [start, end].map(|time| time.max(submitted).min(now));
        (is_possible && !self.in_doubt).then_some(Finish::Stamped { start, end })
    }

    fn convert(&self, ticks: Ticks, now: Time) -> Option<Time> {
        let latest = self.latest.filter(|latest| now - latest.after < LIFETIME)?;
        // The shifts drop the invalid bits, and take the shorter way round the counter.
        let unused = 64 - self.counter.valid_bits;
        let since = (ticks.0.wrapping_sub(latest.ticks.0) << unused).cast_signed() >> unused;
        let micros = since as f64 * self.counter.nanos_per_tick / 1e3;
        // An hour is far enough out to be disbelieved, and near enough to compute with.
        Some(latest.time() + Span::micros(1) * micros.clamp(-3.6e9, 3.6e9))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(micros: i64) -> Time {
        Time::START + Span::micros(micros)
    }

    fn reading(micros: i64, ticks: u64) -> Reading {
        Reading {
            before: at(micros - 5),
            ticks: Ticks(ticks),
            after: at(micros + 5),
        }
    }

    /// A 36-bit counter with a tick of one microsecond, which read `ticks` at 10 ms.
    fn calibrated(ticks: u64) -> Calibration {
        let mut calibration = Calibration::new(Counter {
            nanos_per_tick: 1000.0,
            valid_bits: 36,
        });
        calibration.record(reading(10_000, ticks));
        calibration
    }

    fn finish(c: &Calibration, stamps: [u64; 2], submitted: i64, now: i64) -> Option<Finish> {
        c.finish(stamps.map(Ticks), at(submitted), at(now))
    }

    fn stamped(start: i64, end: i64) -> Option<Finish> {
        let (start, end) = (at(start), at(end));
        Some(Finish::Stamped { start, end })
    }

    #[test]
    fn stamps_convert_on_either_side_of_the_reading_and_of_a_wrap() {
        let top = 1_u64 << 36;
        for origin in [0, 1_000, 50_000, top - 1_000, top - 1] {
            let stamps = [origin + top - 2_000, origin + 3_000].map(|ticks| ticks % top);
            let c = calibrated(origin | 0xabc << 40);
            assert_eq!(finish(&c, stamps, 7_000, 14_000), stamped(8_000, 13_000));
        }
    }

    #[test]
    fn a_small_error_never_puts_a_stamp_before_its_submit_or_in_the_future() {
        let found = finish(&calibrated(10_000), [10_900, 15_100], 11_000, 15_000);
        assert_eq!(found, stamped(11_000, 15_000));
    }

    #[test]
    fn impossible_stamps_are_refused() {
        let mut c = calibrated(10_000);
        c.counter.valid_bits = 64;
        let far = u64::MAX / 2;
        for stamps in [
            [0, 0],
            [13_000, 12_000],
            [12_000, 17_000],
            [far, far],
            [!far, far],
        ] {
            assert_eq!(finish(&c, stamps, 11_000, 15_000), None, "{stamps:?}");
        }
    }

    #[test]
    fn a_counter_that_jumps_is_disbelieved_until_two_readings_agree() {
        let mut c = calibrated(10_000);
        c.record(reading(260_000, 0));
        assert_eq!(finish(&c, [1_000, 2_000], 260_000, 263_000), None);
        c.record(reading(510_000, 250_000));
        let found = finish(&c, [251_000, 252_000], 510_000, 513_000);
        assert_eq!(found, stamped(511_000, 512_000));
    }

    #[test]
    fn a_slow_reading_is_ignored_and_an_old_one_expires() {
        let mut c = calibrated(10_000);
        let mut slow = reading(260_000, 260_000);
        slow.after = at(290_000);
        c.record(slow);
        let found = finish(&c, [301_000, 302_000], 300_000, 303_000);
        assert_eq!(found, stamped(301_000, 302_000));
        assert_eq!(finish(&c, [3_001_000; 2], 3_000_000, 3_002_000), None);
    }
}

//! Whether a driver holds a call back until the GPU has finished some frame.

/// A driver that does so does it always. Up to this share of its calls seem to return sooner,
/// because the GPU's end was seen late.
const SEEN_LATE: f64 = 0.2;
const MEMORY: f64 = 16.0;

#[derive(Default)]
pub(super) struct Habit {
    /// The share of recent calls that returned no sooner than the GPU's end.
    held: f64,
}

impl Habit {
    pub fn observe(&mut self, was_held: bool) {
        self.held += (f64::from(was_held) - self.held) / MEMORY;
    }

    pub fn holds(&self) -> bool {
        self.held > 1.0 - SEEN_LATE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_end_with_the_gpu_by_chance_are_no_habit() {
        let holds = |early_every: u32| {
            let mut habit = Habit::default();
            (1..100).for_each(|call| habit.observe(call % early_every != 0));
            habit.holds()
        };
        assert_eq!([2, 3, 20].map(holds), [false, false, true]);
    }
}

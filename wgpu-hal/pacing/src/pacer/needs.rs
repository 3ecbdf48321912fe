//! The margins that recent frames would have needed, and the margin to keep.

use std::collections::VecDeque;

use crate::time::Span;

/// Frames that are remembered. A change is forgotten in under 300.
const LENGTH: usize = 256;

pub(super) struct Needs {
    by_age: VecDeque<Span>,
    /// The same, highest first.
    sorted: Vec<Span>,
}

impl Needs {
    pub fn new() -> Self {
        Self {
            by_age: VecDeque::with_capacity(LENGTH),
            sorted: Vec::with_capacity(LENGTH),
        }
    }

    pub fn len(&self) -> usize {
        self.sorted.len()
    }

    pub fn push(&mut self, need: Span) {
        let place = |sorted: &[Span], need| sorted.partition_point(|&other| other > need);
        if self.by_age.len() == LENGTH {
            let oldest = self.by_age.pop_front().unwrap_or_default();
            self.sorted.remove(place(&self.sorted, oldest));
        }
        self.by_age.push_back(need);
        self.sorted.insert(place(&self.sorted, need), need);
    }

    /// The least margin that no more than `share` of the frames would have exceeded.
    pub fn exceeded_by(&self, share: f64) -> Span {
        let rank = (share * self.sorted.len() as f64) as usize;
        let need = self.sorted.get(rank).or(self.sorted.last());
        need.copied().unwrap_or_default()
    }

    /// The least margin with which frames would have been `late` by no more than that on average.
    /// No frame counts as later than `worst`: a queue would not have covered more.
    pub fn late_by(&self, late: Span, worst: Span) -> Span {
        let middle = self.exceeded_by(0.5);
        let mut excess = Span::ZERO - late * self.sorted.len() as f64;
        let mut margin = Span::ZERO;
        for (above, &need) in self.sorted.iter().enumerate() {
            let need = need.min(middle + worst);
            if above > 0 && margin >= need {
                break;
            }
            excess += need;
            margin = excess * (1.0 / (above + 1) as f64);
        }
        margin
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(millis: impl IntoIterator<Item = i64>) -> Needs {
        let mut needs = Needs::new();
        millis
            .into_iter()
            .for_each(|need| needs.push(Span::millis(need)));
        needs
    }

    #[test]
    fn the_margin_spends_exactly_what_is_allowed() {
        let (needs, worst) = (needs([0, 8, 0, 4]), Span::millis(100));
        let margin = |micros| needs.late_by(Span::micros(micros), worst);
        assert_eq!([0, 500, 2000].map(margin), [8, 6, 2].map(Span::millis));
        assert_eq!(needs.late_by(Span::ZERO, Span::millis(5)), Span::millis(5));
        assert_eq!(
            [0.0, 0.25].map(|share| needs.exceeded_by(share)),
            [8, 4].map(Span::millis)
        );
    }

    #[test]
    fn old_frames_are_forgotten() {
        let highest = |later| needs([9].into_iter().chain(vec![1; later])).exceeded_by(0.0);
        assert_eq!([LENGTH - 1, LENGTH].map(highest), [9, 1].map(Span::millis));
    }
}

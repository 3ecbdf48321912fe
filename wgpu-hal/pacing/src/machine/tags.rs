//! The driver's explicit attribution, which lasts from a non-zero tag on a submit to a zero one.

use crate::ids::FrameId;

#[derive(Default)]
pub(super) struct Tags {
    highest: u64,
    /// Whether a tag of ours is in force.
    in_force: bool,
}

impl Tags {
    /// Our tag for the next submit, given the frame that it is `wanted` for, and any tag that the
    /// application has chained itself.
    pub fn next(&mut self, wanted: Option<FrameId>, theirs: Option<u64>) -> Option<u64> {
        let ours = wanted.map(FrameId::get).filter(|_| theirs.is_none());
        self.highest = self.highest.max(ours.or(theirs).unwrap_or(0));
        let was_in_force = std::mem::replace(&mut self.in_force, ours.is_some());
        match ours {
            Some(_) => Some(self.highest),
            None => (was_in_force && theirs.is_none()).then_some(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_never_fall_and_leaving_sends_one_zero() {
        let mut tags = Tags::default();
        let steps = [
            (Some(3), None),
            (Some(2), None),
            (Some(4), Some(9)),
            (Some(5), None),
            (None, None),
            (None, None),
        ];
        let sent = steps.map(|(wanted, theirs)| tags.next(wanted.map(FrameId), theirs));
        assert_eq!(sent, [Some(3), Some(3), None, Some(9), Some(0), None]);
    }
}

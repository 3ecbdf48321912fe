//! The statistics of frame times that every tool reports.

/// `None` if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = (values.into_iter()).fold((0.0, 0_u32), |(sum, n), it| (sum + it, n + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// The lowest of the values that `percent` of them do not exceed.
pub fn percentile(values: impl IntoIterator<Item = f64>, percent: usize) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let rank = (values.len() * percent).div_ceil(100).checked_sub(1)?;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// The 1% low: frames a second over the longest hundredth of these intervals in milliseconds.
pub fn low_rate(intervals: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut intervals = Vec::from_iter(intervals);
    intervals.sort_unstable_by(|a, b| b.total_cmp(a));
    intervals.truncate(intervals.len().div_ceil(100));
    Some(1e3 / mean(intervals)?)
}

//! One device's or swapchain's frames, and their statistics. All times are in milliseconds.

use latency_sim::stats;

/// A timing in four bytes, since a capture can have millions.
#[derive(Clone, Copy)]
pub struct Timing(f32);

impl Timing {
    /// `None` if it was not measured.
    pub fn get(self) -> Option<f64> {
        (!self.0.is_nan()).then_some(self.0.into())
    }
}

impl From<Option<f64>> for Timing {
    fn from(time: Option<f64>) -> Self {
        Self(time.map_or(f32::NAN, |time| time as f32))
    }
}

/// The parts of a frame's latency, in order.
pub const STAGES: [&str; 5] = [
    "simulation",
    "render submit",
    "queue wait",
    "GPU",
    "wait for flip",
];

/// One frame.
pub struct Frame {
    pub(super) id: u32,
    /// When it began.
    pub start: f64,
    /// From the start of the frame before.
    pub interval: Timing,
    /// From its start to the screen, or to the end of its GPU work.
    pub latency: Timing,
    /// The sleep before it.
    pub sleep: Timing,
    /// Without its sign.
    pub animation_error: Timing,
    /// A count, not a time.
    pub stutters: Timing,
    /// The parts of its latency, as [`STAGES`] names them.
    pub stages: [Timing; STAGES.len()],
}

impl Frame {
    /// Its CPU time before rendering, if that is known apart.
    pub fn simulation(&self) -> Option<f64> {
        self.stages[0].get()
    }

    /// The rest of its CPU time.
    pub fn render(&self) -> Option<f64> {
        self.stages[1].get()
    }

    /// Its GPU time.
    pub fn gpu(&self) -> Option<f64> {
        self.stages[3].get()
    }
}

/// The frames of one device or swapchain.
pub struct Run {
    /// The file's path and, if that holds several runs, which one this is. It is fit to print.
    pub name: String,
    /// At least one, in order, and the first starts at zero.
    pub frames: Vec<Frame>,
}

impl Run {
    pub(crate) fn new(name: &str, mut frames: Vec<Frame>) -> Self {
        put_in_order(&mut frames);
        let name = name.replace(char::is_control, "?");
        Self { name, frames }
    }

    /// The mean over the frames that have this timing.
    pub fn mean(&self, timing: impl Fn(&Frame) -> Timing) -> Option<f64> {
        stats::mean(self.frames.iter().filter_map(|frame| timing(frame).get()))
    }

    /// The lowest latency that `percent` of the frames do not exceed.
    pub fn latency_percentile(&self, percent: usize) -> Option<f64> {
        stats::percentile(self.frames.iter().filter_map(|f| f.latency.get()), percent)
    }

    /// What the log knows of smoothness, and where its latency ends if that is not at the screen.
    pub fn remarks(&self) -> Vec<String> {
        let stutters = self.mean(|frame| frame.stutters).zip(self.frame_rate());
        let error = self.mean(|frame| frame.animation_error);
        let ends_at_gpu = self.mean(|frame| frame.sleep).is_some()
            && self.mean(|frame| frame.latency).is_some()
            && self.mean(|frame| frame.stages[4]).is_none();
        let remarks = [
            stutters.map(|(share, rate)| format!("{:.1} stutters a minute", share * rate * 60.0)),
            error.map(|error| format!("animation error {error:.2} ms")),
            ends_at_gpu.then(|| "no flip times, so latency ends at the GPU".into()),
        ];
        remarks.into_iter().flatten().collect()
    }

    /// Frames a second.
    pub fn frame_rate(&self) -> Option<f64> {
        let interval = self.mean(|frame| frame.interval)?;
        (interval > 0.0).then(|| 1e3 / interval)
    }
}

/// Undoes a spreadsheet's sorting, and puts a device that replaced a lost one after that one. Its
/// ids and its clock both start again, so it begins where the lowest id comes a second time.
fn put_in_order(frames: &mut [Frame]) {
    let (mut lowest_id, mut offset, mut end) = (u32::MAX, 0.0, 0.0);
    for frame in &mut *frames {
        if frame.id == lowest_id {
            offset = end;
        }
        lowest_id = lowest_id.min(frame.id);
        frame.start += offset;
        end = frame.start.max(end);
    }
    frames.sort_unstable_by(|a, b| a.start.total_cmp(&b.start).then(a.id.cmp(&b.id)));
    let first = frames.first().map_or(0.0, |frame| frame.start);
    frames.iter_mut().for_each(|frame| frame.start -= first);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(rows: &[(u8, u8)]) -> Vec<f64> {
        let mut frames = Vec::from_iter(rows.iter().map(|&(id, start)| Frame {
            id: id.into(),
            start: start.into(),
            interval: None.into(),
            latency: None.into(),
            sleep: None.into(),
            animation_error: None.into(),
            stutters: None.into(),
            stages: [None.into(); STAGES.len()],
        }));
        put_in_order(&mut frames);
        frames.iter().map(|frame| frame.start).collect()
    }

    #[test]
    fn a_second_device_follows_the_first() {
        let rows = [(1, 10), (2, 20), (1, 5), (2, 15), (3, 25)];
        assert_eq!(starts(&rows), [0.0, 10.0, 15.0, 25.0, 35.0]);
    }

    #[test]
    fn sorted_rows_are_not_taken_for_a_second_device() {
        assert_eq!(starts(&[(3, 30), (1, 10), (2, 20)]), [0.0, 10.0, 20.0]);
    }
}

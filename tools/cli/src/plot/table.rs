//! The figures as text.

use crate::capture::Run;

pub fn format(runs: &[Run]) -> String {
    let mut text = String::from("  frames       fps  mean latency   p99 latency  log\n");
    for run in runs {
        text += &format!(
            "{:>8}  {:>8}  {:>12}  {:>12}  {}\n",
            run.frames.len(),
            (run.frame_rate()).map_or("-".into(), |rate| format!("{rate:.1}")),
            milliseconds(run.mean(|frame| frame.latency)),
            milliseconds(run.latency_percentile(99)),
            run.name,
        );
    }
    for run in runs {
        let remarks = run.remarks();
        if !remarks.is_empty() {
            text += &format!("{}: {}\n", run.name, remarks.join(", "));
        }
    }
    text
}

pub fn milliseconds(time: Option<f64>) -> String {
    time.map_or("-".into(), |time| format!("{time:.2} ms"))
}

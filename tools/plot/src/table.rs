//! The figures as text.

use crate::log::Log;

pub fn format(logs: &[Log]) -> String {
    let mut text = String::from("  frames       fps  mean latency   p99 latency  log\n");
    for log in logs {
        text += &format!(
            "{:>8}  {:>8}  {:>12}  {:>12}  {}\n",
            log.frames.len(),
            (log.frame_rate()).map_or("-".into(), |rate| format!("{rate:.1}")),
            milliseconds(log.mean(|frame| frame.latency)),
            milliseconds(log.latency_percentile(99)),
            log.name,
        );
    }
    for log in logs {
        if let Some(line) = log.cut_line {
            text += &format!("{}: line {line} is cut short, and left out\n", log.name);
        }
    }
    text
}

pub fn milliseconds(time: Option<f64>) -> String {
    time.map_or("-".into(), |time| format!("{time:.2} ms"))
}

//! Timing reports, made from markers.

use std::collections::BTreeMap;

use ash::vk;
use latency_test_protocol::{FrameId, Marker, OddReport, Timestamp};

type Report = vk::LatencyTimingsFrameReportNV<'static>;

/// As many frames as NVIDIA's driver reports.
const CAPACITY: usize = 64;
/// An odd report is given for each frame whose id is a multiple of this.
const ODD_EVERY: u64 = 4;

/// The recent frames of one swapchain.
#[derive(Default)]
pub struct Reports(BTreeMap<FrameId, Report>);

impl Reports {
    pub fn mark(&mut self, frame: FrameId, marker: Marker, now: Timestamp) {
        let report = self
            .0
            .entry(frame)
            .or_insert(Report::default().present_id(frame.0));
        let now = now.0 / 1000;
        // The stages after the application's are not measured. They borrow the nearest marker's
        // time, so that a report is whole and in order.
        match marker {
            Marker::SIMULATION_START => report.sim_start_time_us = now,
            Marker::INPUT_SAMPLE => report.input_sample_time_us = now,
            Marker::SIMULATION_END => report.sim_end_time_us = now,
            Marker::RENDERSUBMIT_START => {
                (
                    report.render_submit_start_time_us,
                    report.driver_start_time_us,
                ) = (now, now)
            }
            Marker::RENDERSUBMIT_END => {
                (
                    report.render_submit_end_time_us,
                    report.os_render_queue_start_time_us,
                ) = (now, now)
            }
            Marker::PRESENT_START => {
                (
                    report.present_start_time_us,
                    report.gpu_render_start_time_us,
                ) = (now, now)
            }
            Marker::PRESENT_END => {
                (report.present_end_time_us, report.driver_end_time_us) = (now, now);
                (
                    report.os_render_queue_end_time_us,
                    report.gpu_render_end_time_us,
                ) = (now, now);
            }
            _ => {}
        }
        if self.0.len() > CAPACITY {
            self.0.pop_first();
        }
    }

    /// The frames that have been presented, oldest first.
    pub fn finished(&self, odd: Option<OddReport>) -> Vec<Report> {
        let mut reports: Vec<Report> = Vec::new();
        for &report in self
            .0
            .values()
            .filter(|report| report.present_end_time_us != 0)
        {
            reports.push(
                match odd.filter(|_| report.present_id.is_multiple_of(ODD_EVERY)) {
                    None => report,
                    Some(OddReport::Zeroed) => Report::default(),
                    Some(OddReport::Repeated) => reports.last().copied().unwrap_or(report),
                    Some(OddReport::Backward) => reversed(report),
                    Some(OddReport::BackwardId) => {
                        report.present_id(report.present_id.saturating_sub(ODD_EVERY - 1))
                    }
                },
            );
        }
        reports
    }
}

/// A report in which each stage's time is a millisecond before that of the one it should follow.
fn reversed(mut report: Report) -> Report {
    let mut time = report.present_end_time_us;
    for field in [
        &mut report.sim_start_time_us,
        &mut report.input_sample_time_us,
        &mut report.sim_end_time_us,
        &mut report.render_submit_start_time_us,
        &mut report.driver_start_time_us,
        &mut report.render_submit_end_time_us,
        &mut report.os_render_queue_start_time_us,
        &mut report.present_start_time_us,
        &mut report.gpu_render_start_time_us,
        &mut report.present_end_time_us,
        &mut report.driver_end_time_us,
        &mut report.os_render_queue_end_time_us,
        &mut report.gpu_render_end_time_us,
    ] {
        time = time.saturating_sub(1000);
        *field = time;
    }
    report
}

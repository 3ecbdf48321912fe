//! Checks one device's swapchains: opt-in, the mode, and presents.

use std::collections::HashMap;

use latency_rig::{Call, Event, FrameId, Handle, Marker, Present, PresentId, SleepMode};

use super::frames::PIPELINE_DEPTH;
use super::{Mistake, Report};

#[derive(Default)]
struct Swapchain {
    surface: Handle,
    /// It did not opt in, and that has not been reported yet.
    lacks_opt_in: bool,
    /// It has no mode, and that has not been reported yet.
    lacks_mode: bool,
    present_id: Option<PresentId>,
    /// Its presents since its window began to pace.
    presents: usize,
}

#[derive(Default)]
struct Checker {
    swapchains: HashMap<Handle, Swapchain>,
    /// The window that had the latest marker.
    pacing: Option<Handle>,
    mode: SleepMode,
    /// The frame of the latest marker.
    frame: Option<FrameId>,
    /// The frame that is between PRESENT_START and PRESENT_END.
    presenting: Option<FrameId>,
    /// Out-of-band presents that have started and not ended. They belong to no frame.
    out_of_band: usize,
    /// Presents with no markers. They are right if another window turns out to have taken over.
    unmarked: Vec<Option<FrameId>>,
}

pub(super) fn check(log: &[&Event], report: &mut Report) {
    let mut checker = Checker::default();
    for event in log {
        let succeeded = event.result.0 >= 0;
        match event.call {
            Call::CreateSwapchain(ref creation) if succeeded => {
                report.swapchains += 1;
                let state = Swapchain {
                    surface: creation.surface,
                    lacks_opt_in: !creation.opted_in,
                    lacks_mode: true,
                    ..Swapchain::default()
                };
                checker.swapchains.insert(creation.swapchain, state);
            }
            Call::SetSleepMode { swapchain, mode } if succeeded => {
                checker.mode = mode.unwrap_or_default();
                checker.paces(swapchain, report).lacks_mode = false;
            }
            Call::Sleep { swapchain, .. } => {
                let (is_set, next) = (
                    checker.mode != SleepMode::default(),
                    checker.frame.map(|frame| FrameId(frame.0 + 1)),
                );
                if is_set && std::mem::take(&mut checker.paces(swapchain, report).lacks_mode) {
                    report.note(Mistake::ModeLost, next);
                }
            }
            Call::Marker {
                swapchain,
                frame,
                marker,
            } => checker.marker(swapchain, frame, marker, report),
            Call::Present(ref present) => checker.present(present, report),
            _ => {}
        }
    }
    checker.report_unmarked(report);
}

impl Checker {
    /// A swapchain that takes part in pacing, and so must have opted in.
    fn paces(&mut self, handle: Handle, report: &mut Report) -> &mut Swapchain {
        let swapchain = self.swapchains.entry(handle).or_default();
        if std::mem::take(&mut swapchain.lacks_opt_in) {
            report.note(Mistake::NoOptIn, self.frame);
        }
        swapchain
    }

    fn marker(&mut self, handle: Handle, frame: FrameId, marker: Marker, report: &mut Report) {
        if let Marker::OUT_OF_BAND_PRESENT_START | Marker::OUT_OF_BAND_PRESENT_END = marker {
            self.paces(handle, report);
            let step = if marker == Marker::OUT_OF_BAND_PRESENT_START {
                1
            } else {
                -1
            };
            self.out_of_band = self.out_of_band.saturating_add_signed(step);
            return;
        }
        self.frame = Some(frame);
        let was_pacing = self.pacing;
        let swapchain = self.paces(handle, report);
        if was_pacing != Some(swapchain.surface) {
            swapchain.presents = 0;
            self.pacing = Some(swapchain.surface);
            self.unmarked
                .truncate(self.unmarked.len().saturating_sub(PIPELINE_DEPTH));
        }
        self.report_unmarked(report);
        match marker {
            Marker::PRESENT_START => self.presenting = Some(frame),
            Marker::PRESENT_END => self.presenting = None,
            _ => {}
        }
    }

    fn report_unmarked(&mut self, report: &mut Report) {
        self.unmarked
            .drain(..)
            .for_each(|frame| report.note(Mistake::UnmarkedPresent, frame));
    }

    fn present(&mut self, present: &Present, report: &mut Report) {
        report.presents += 1;
        let frame = self.presenting.or(self.frame);
        let swapchain = self.swapchains.entry(present.swapchain).or_default();
        if present.present_id.is_some() {
            if present.present_id <= swapchain.present_id {
                report.note(Mistake::PresentIdNotIncreasing, frame);
            }
            swapchain.present_id = swapchain.present_id.max(present.present_id);
        }
        if self.pacing != Some(swapchain.surface) {
            return;
        }
        swapchain.presents += 1;
        if self.presenting.is_some() && present.present_id.is_none() {
            report.note(Mistake::NoPresentId, frame);
        } else if self.presenting.is_none()
            && self.out_of_band == 0
            && swapchain.presents > PIPELINE_DEPTH
        {
            self.unmarked.push(frame);
        }
        self.paces(present.swapchain, report);
    }
}

//! A frame's way from its sleep to its end.

use std::sync::Arc;

use ash::vk::LatencyMarkerNV as Marker;

use super::Engine;
use super::reflex::Markers;
use super::state::State;
use crate::pacer::{Rules, Stage, Time};
use crate::{FrameId, OutOfBand};

impl State {
    /// Moves a frame on to `stage`, and returns the markers for the steps that this takes.
    pub(super) fn advance(&mut self, frame: FrameId, stage: Stage, now: Time) -> Option<Markers> {
        const STEPS: [Marker; 4] = [
            Marker::SIMULATION_END,
            Marker::RENDERSUBMIT_START,
            Marker::RENDERSUBMIT_END,
            Marker::PRESENT_START,
        ];
        let taken = |stage| match stage {
            Stage::Simulating => 0,
            Stage::Simulated => 1,
            Stage::Rendering => 2,
            Stage::Presented | Stage::Ended => STEPS.len(),
        };
        let before = self.pacer.advance(frame, stage, now)?;
        // A frame that ends early only closes what it has open.
        let last = match (before, stage) {
            (Stage::Simulating | Stage::Rendering, Stage::Ended) => taken(before) + 1,
            (_, Stage::Ended) => taken(before),
            _ => taken(stage),
        };
        Some(self.markers(frame, &STEPS[taken(before)..last]))
    }
}

impl Engine {
    /// Sleeps until the next frame should read its input, and returns that frame.
    pub fn begin_frame(self: &Arc<Self>) -> FrameId {
        self.take_over().unwrap_or_else(|| self.sleep())
    }

    pub(super) fn sleep(self: &Arc<Self>) -> FrameId {
        self.start();
        let called = self.update(|state, now| {
            state.pacer.request(now);
            now
        });
        self.apply_modes();
        let driver_paced = self.sleep_in_driver(called);

        let mut state = self.state.lock();
        let (rules, now) = loop {
            let now = self.clock.now();
            let rules = match driver_paced || state.inert.is_some() {
                true => Rules::default(),
                false => state.rules(),
            };
            let wake = state.pacer.wake_time(rules, called, now);
            if wake <= now {
                break (rules, now);
            }
            state = self.changed.sleep(state, &self.clock, wake);
        };
        let frame = state.pacer.begin(rules, called, now);
        if state.inert.is_none() {
            state.paced_frames += 1;
            state.slept += (now - called).duration().unwrap_or_default();
        }
        state.file_reports();
        let markers = state.markers(frame, &[Marker::SIMULATION_START, Marker::INPUT_SAMPLE]);
        drop(state);
        self.send(markers);
        frame
    }

    /// Moves a frame on to `stage`. A frame that has come that far, or was overtaken, stays put.
    pub fn advance(&self, frame: FrameId, stage: Stage) {
        if let Some(markers) = self.update(|state, now| state.advance(frame, stage, now)) {
            self.send(markers);
        }
    }

    /// Sends the flash marker, if the frame is still simulating.
    pub fn trigger_flash(&self, frame: FrameId) {
        let mut state = self.state.lock();
        if state.pacer.stage(frame) == Stage::Simulating {
            let markers = state.markers(frame, &[Marker::TRIGGER_FLASH]);
            drop(state);
            self.send(markers);
        }
    }

    /// Runs `work` between the out-of-band markers of its kind.
    pub fn out_of_band<R>(&self, frame: FrameId, kind: OutOfBand, work: impl FnOnce() -> R) -> R {
        let (start, end): (&[_], &[_]) = match kind {
            OutOfBand::Render => (
                &[Marker::OUT_OF_BAND_RENDERSUBMIT_START],
                &[Marker::OUT_OF_BAND_RENDERSUBMIT_END],
            ),
            OutOfBand::Present => (
                &[Marker::OUT_OF_BAND_PRESENT_START],
                &[Marker::OUT_OF_BAND_PRESENT_END],
            ),
        };
        let state = self.state.lock();
        let (start, end) = (state.markers(frame, start), state.markers(frame, end));
        drop(state);
        self.send(start);
        let result = work();
        self.send(end);
        result
    }
}

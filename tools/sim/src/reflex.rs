//! The test layer's model of a driver's pacer, on the simulator's clock. It says nothing of how
//! NVIDIA's driver behaves.

use std::collections::VecDeque;
use std::time::Duration;

use latency_test_protocol::model::{Pacing, Work};
use latency_test_protocol::{PresentMode, Refresh, Sleep, SleepMode, Timestamp};
use wgpu_hal_pacing::{Machine, SubmitPlan};

use crate::load::Screen;

pub(crate) struct Reflex {
    behaviour: Sleep,
    model: Pacing,
    mode: SleepMode,
    /// The submits since the last present.
    work: Option<Work>,
    /// When the GPU finishes each presented frame of which the model has yet to hear.
    drawing: VecDeque<Duration>,
}

fn stamp(time: Duration) -> Timestamp {
    Timestamp(0) + time
}

impl Reflex {
    pub fn new(behaviour: Sleep, screen: Screen) -> Self {
        let (mode, vblanks) = match (screen, screen.period()) {
            (Screen::Fixed { .. }, Some(period)) => {
                (PresentMode::FIFO, Some(Refresh::Fixed(period)))
            }
            (_, Some(period)) => (PresentMode::FIFO, Some(Refresh::Variable(period))),
            (_, None) => (PresentMode::IMMEDIATE, None),
        };
        Self {
            behaviour,
            model: Pacing::new(behaviour, mode, vblanks),
            mode: SleepMode::default(),
            work: None,
            drawing: VecDeque::new(),
        }
    }

    /// The display has changed.
    pub fn show_on(&mut self, screen: Screen) {
        let mode = self.mode;
        *self = Self {
            mode,
            ..Self::new(self.behaviour, screen)
        };
    }

    /// When the driver's sleep ends, if the machine has it sleep.
    pub fn sleep(&mut self, machine: &mut Machine, now: Duration) -> Option<Duration> {
        while let Some((_, mode)) = machine.next_mode_change() {
            (self.mode.low_latency, self.mode.minimum_interval) = (mode.low_latency, mode.interval);
        }
        while let Some(drawn) = self.drawing.pop_front_if(|drawn| *drawn <= now) {
            self.model.drawn(stamp(drawn));
        }
        machine.next_driver_sleep()?;
        Some(self.model.sleep(self.mode, stamp(now)) - Timestamp(0))
    }

    pub fn submitted(&mut self, plan: &SubmitPlan, now: Duration) {
        let (submitted, tagged) = (stamp(now), false);
        let work = self.work.get_or_insert(Work { submitted, tagged });
        work.tagged |= plan.tag.is_some_and(|tag| tag != 0);
    }

    pub fn presented(&mut self, drawn: Duration, now: Duration) {
        self.model.presented(self.work.take(), stamp(now));
        self.drawing.push_back(drawn.max(now));
    }
}

//! One frame, from its sleep to its end.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;
use wgpu_hal_vulkan::Engine;
use wgpu_hal_vulkan::pacing::{Begun, FrameId, Stage, Time};

use crate::sealed::Api;

/// A frame that is reading input and simulating. It can go to another thread.
///
/// Dropping it ends the frame with nothing drawn.
///
/// ```no_run
/// # fn move_things(_: std::time::Duration) {}
/// # fn draw_and_present() {}
/// # fn frame(latency: wgpu_core_shim::LowLatency) {
/// let frame = latency.begin_frame();
/// move_things(frame.delta());
/// let _render = frame.begin_render();
/// draw_and_present();
/// # }
/// ```
#[must_use = "dropping a frame ends it"]
pub struct Frame {
    engine: Option<Arc<Engine>>,
    id: FrameId,
    delta: Duration,
    display_time: Instant,
    flashed: bool,
    /// Stock `wgpu-hal` tells the engine of no submit.
    unpatched: bool,
}

/// A frame that is being drawn. Submits and presents belong to it, on any thread.
///
/// Dropping it ends the frame, also one that presents nothing.
#[derive(Debug)]
#[must_use = "dropping it ends the frame"]
pub struct Render(Frame);

#[cfg(not(target_family = "wasm"))]
pub(crate) fn instant(time: Time) -> Instant {
    wgpu_hal_pacing::System::instant(time)
}

/// The web has no engine, and so none of its times.
#[cfg(target_family = "wasm")]
pub(crate) fn instant(_: Time) -> Instant {
    Instant::now()
}

impl Frame {
    pub(crate) fn new(engine: &Arc<Engine>, api: Api, Begun { id, timing }: Begun) -> Self {
        let mut frame = Self::inert((id, timing.delta, instant(timing.display_time)));
        frame.engine = Some(Arc::clone(engine));
        frame.unpatched = matches!(api, Api::Unknown);
        frame
    }

    pub(crate) fn inert((id, delta, display_time): (FrameId, Duration, Instant)) -> Self {
        Self {
            engine: None,
            id,
            delta,
            display_time,
            flashed: false,
            unpatched: false,
        }
    }

    /// The frame's number, as in its markers and its report.
    pub fn id(&self) -> FrameId {
        self.id
    }

    /// The step to animate by: the time from the frame before to this one, as the player will see it.
    ///
    /// While a game keeps up with vsync it is one refresh. Where no better guess has proved itself,
    /// it is the clock's step. The steps' sum stays within 50 ms of the clock, so a pause is one long
    /// step: cap it if your physics needs that. It is never zero. The first is the frame limit, one
    /// refresh, or 1/60 s.
    pub fn delta(&self) -> Duration {
        self.delta
    }

    /// When this frame is expected on screen. It never goes back. With no flip times it is the
    /// earliest that the frame can be shown, and the true flip may be some refreshes later.
    pub fn display_time(&self) -> Instant {
        self.display_time
    }

    /// Says that this frame's input holds a click, for NVIDIA's latency analyser. Only the first
    /// call counts, and only before the simulation ends.
    pub fn trigger_flash(&mut self) {
        let again = std::mem::replace(&mut self.flashed, true);
        if let Some(engine) = self.engine.as_ref().filter(|_| !again) {
            engine.trigger_flash(self.id);
        }
    }

    /// Says that the program has only waited for input since it got this frame, and starts work
    /// now. The wait then counts neither in the reports nor in the pacer's forecasts.
    ///
    /// A program that draws only when something happens calls this when its event loop wakes. It
    /// never sleeps, and does nothing once the simulation has ended. Afterwards [`Self::delta`]
    /// includes the wait.
    pub fn resume(&mut self) {
        if let Some(timing) = (self.engine.as_ref()).and_then(|engine| engine.resume(self.id)) {
            (self.delta, self.display_time) = (timing.delta, instant(timing.display_time));
        }
    }

    /// Ends the simulation. A pipelined engine calls this before it hands the frame to its render
    /// thread, so that waiting for that thread is not taken for work. Others need not.
    pub fn end_simulation(&mut self) {
        self.advance(Stage::Simulated);
    }

    /// Ends the simulation and starts rendering. Call it where the rendering happens, in the
    /// frames' order: a frame that a later one has overtaken counts as dropped.
    pub fn begin_render(self) -> Render {
        self.advance(Stage::Rendering);
        Render(self)
    }

    fn advance(&self, stage: Stage) {
        if let Some(engine) = &self.engine {
            engine.advance(self.id, stage);
        }
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        self.advance(Stage::Ended);
    }
}

impl Drop for Render {
    fn drop(&mut self) {
        // Rendering is timed up to the last submit, so without the fork's this stands in for it.
        if let Some(engine) = self.0.engine.as_ref().filter(|_| self.0.unpatched) {
            if let Some(plan) = engine.plan_submit(None) {
                engine.submitted(&plan);
            }
        }
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Frame").field(&self.id.get()).finish()
    }
}

impl Render {
    /// The frame's number, as in its markers and its report.
    pub fn id(&self) -> FrameId {
        self.0.id
    }

    /// As [`Frame::display_time`].
    pub fn display_time(&self) -> Instant {
        self.0.display_time
    }
}

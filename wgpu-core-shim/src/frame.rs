//! One frame, from its sleep to its end.

use std::fmt;
use std::sync::Arc;

use wgpu_hal_ext::Engine;
use wgpu_hal_ext::pacing::{FrameId, Stage};

/// A frame that is reading input and simulating. It can go to another thread.
///
/// Dropping it ends the frame with nothing drawn.
#[must_use = "dropping a frame ends it"]
pub struct Frame {
    engine: Option<Arc<Engine>>,
    id: FrameId,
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

impl Frame {
    pub(crate) fn new(engine: Option<Arc<Engine>>, id: FrameId, unpatched: bool) -> Self {
        let flashed = false;
        Self {
            engine,
            id,
            flashed,
            unpatched,
        }
    }

    /// The frame's number, as in its markers and its report.
    pub fn id(&self) -> FrameId {
        self.id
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
    /// never sleeps, and does nothing once the simulation has ended.
    pub fn resume(&mut self) {
        if let Some(engine) = &self.engine {
            engine.resume(self.id);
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
}

//! The GPU clock's fences on Metal: the submit's own command buffers.
//!
//! Apple's page on `MTLCommandBuffer.commit` promises only that command buffers start in order. So an
//! empty one, which is what hal's fence would be, might complete before the work ahead of it. See
//! <https://github.com/ppy/veldrid/pull/39>, which quotes that page.

#![cfg_attr(clippy, deny(clippy::all, clippy::undocumented_unsafe_blocks))]

use alloc::{boxed::Box, vec::Vec};
use core::time::Duration;

use objc2::{rc::Retained, runtime::ProtocolObject};
use objc2_metal::{MTLCommandBuffer, MTLCommandBufferStatus as Status};
use wgpu_hal_dx12_metal_gl::pacing::{Reason, Serial};
use wgpu_hal_dx12_metal_gl::{poll, Buffers, Fence, Fences};

use super::{CommandBuffer, Device};

struct Submitted(Vec<Retained<ProtocolObject<dyn MTLCommandBuffer>>>);

// SAFETY: they are committed, and we only read their status, which any thread may do.
unsafe impl Send for Submitted {}
// SAFETY: as above.
unsafe impl Sync for Submitted {}

impl Fence for Submitted {
    fn signal(&mut self, _: Serial, buffers: Buffers<'_, '_>) -> Result<(), Reason> {
        let buffers = buffers.filter_map(|buffer| buffer.downcast_ref::<CommandBuffer>());
        self.0.clear();
        self.0.extend(buffers.map(|buffer| buffer.raw.clone()));
        Ok(())
    }

    fn wait(&self, timeout: Duration) -> Result<bool, Reason> {
        let has_ended = |status| matches!(status, Status::Completed | Status::Error);
        poll(timeout, || {
            Ok(self.0.iter().all(|it| has_ended(it.status())))
        })
    }
}

impl Device {
    pub(crate) fn pacing_fences(&self) -> Fences {
        Box::new(|| Ok(Box::new(Submitted(Vec::new()))))
    }
}

//! What the integration tests and the programs beside them share: a small application on each wgpu major, and ways
//! to look at the layer's log and at the process.

#![cfg(target_os = "linux")]
#![allow(clippy::duplicate_mod, reason = "one body serves every major")]

mod calls;
#[cfg(feature = "wgpu-30")]
pub mod load;
pub mod plain_build;
pub mod process;

pub use calls::{Calls, Step};

/// The application on wgpu 29.
#[cfg(feature = "wgpu-29")]
#[path = "."]
pub mod v29 {
    pub use wgpu29 as wgpu;
    mod app;
    mod gpu;
    pub use {app::*, gpu::*};

    fn present(_: &wgpu::Queue, image: wgpu::SurfaceTexture) {
        image.present();
    }

    fn mapped(buffer: &wgpu::Buffer) -> wgpu::BufferView {
        buffer.get_mapped_range(..)
    }
}

/// The application on wgpu 30.
#[cfg(feature = "wgpu-30")]
#[path = "."]
pub mod v30 {
    pub use wgpu30 as wgpu;
    mod app;
    mod gpu;
    pub use {app::*, gpu::*};

    fn present(queue: &wgpu::Queue, image: wgpu::SurfaceTexture) {
        queue.present(image);
    }

    fn mapped(buffer: &wgpu::Buffer) -> wgpu::BufferView {
        buffer.get_mapped_range(..).expect("the buffer is mapped")
    }
}

/// The application on wgpu 31.
#[cfg(feature = "wgpu-31")]
#[path = "."]
pub mod v31 {
    pub use wgpu31 as wgpu;
    mod app;
    mod gpu;
    pub use {app::*, gpu::*};

    fn present(queue: &wgpu::Queue, image: wgpu::SurfaceTexture) {
        queue.present(image);
    }

    fn mapped(buffer: &wgpu::Buffer) -> wgpu::BufferView {
        buffer.get_mapped_range(..).expect("the buffer is mapped")
    }
}

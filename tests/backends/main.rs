//! Runs the fork on each of the platform's back ends, with no test layer. On Linux that is lavapipe
//! and llvmpipe. `cargo xtask test --windows` runs the same tests under Wine.

#![cfg(any(target_os = "linux", windows))]
#![allow(clippy::duplicate_mod, reason = "one body serves every major")]

mod cases;
mod threads;
#[cfg(all(target_os = "linux", feature = "wgpu-30"))]
mod wayland;

/// The tests on one major, given how it presents and any field that it adds to a texture.
macro_rules! major {
    ($feature:literal, $name:ident, $wgpu:ident, |$queue:pat_param, $image:ident| $present:expr $(, $unset:ident)?) => {
        #[cfg(feature = $feature)]
        #[path = "."]
        mod $name {
            use $wgpu as wgpu;

            pub mod app;
            #[path = "../src/gpu.rs"]
            #[allow(dead_code, reason = "these tests make their own instances")]
            mod gpu;
            mod offscreen;
            mod windowed;

            fn present($queue: &wgpu::Queue, $image: wgpu::SurfaceTexture) {
                $present
            }

            fn square(side: u32) -> wgpu::TextureDescriptor<'static> {
                wgpu::TextureDescriptor {
                    label: None,
                    size: wgpu::Extent3d {
                        width: side,
                        height: side,
                        depth_or_array_layers: 1,
                    },
                    mip_level_count: 1,
                    sample_count: 1,
                    dimension: wgpu::TextureDimension::D2,
                    format: wgpu::TextureFormat::Rgba8Unorm,
                    usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                    view_formats: &[],
                    $($unset: None,)?
                }
            }
        }
    };
}

major!("wgpu-29", v29, wgpu29, |_, image| image.present());
major!("wgpu-30", v30, wgpu30, |queue, image| queue.present(image));
major!(
    "wgpu-31",
    v31,
    wgpu31,
    |queue, image| queue.present(image),
    texture_binding_view_dimension
);

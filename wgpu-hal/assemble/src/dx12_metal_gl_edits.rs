//! The changes to upstream's source that pace DX12, Metal and GL. All but the fences lie in hal's
//! dynamic layer, which every back end goes through.

use crate::edit::{Edit, edit};

const ADAPTER: &str = "dynamic/adapter.rs";
const SURFACE: &str = "dynamic/surface.rs";
const MODULE: &str = "#[cfg(dx12_metal_gl)]\nmod fork;\n\n";
const GL_ANCHOR: &str = "impl Drop for Inner {";
const DEVICE_DROP: &str = "impl Drop for Device {\n    fn drop(&mut self) {";
const DEVICE_DROPPED: &str = "\n        crate::dx12_metal_gl::device_dropped(self);";

#[rustfmt::skip]
pub(crate) const EDITS: &[Edit] = &[
    edit("dx12_metal_gl glue", "dx12_metal_gl/mod.rs").create(include_str!("../glue/dx12_metal_gl/mod.rs")),
    edit("dx12_metal_gl queue", "dx12_metal_gl/queue.rs").create(include_str!("../glue/dx12_metal_gl/queue.rs")),
    edit("dx12_metal_gl surface", "dx12_metal_gl/surface.rs").create(include_str!("../glue/dx12_metal_gl/surface.rs")),
    edit("dx12_metal_gl module", "lib.rs").after("mod dynamic;", " #[doc(hidden)] pub mod dx12_metal_gl;"),

    // A device is opened by wgpu, or by the application through hal.
    edit("paced device", ADAPTER).after("queue),\n        })", ".map(DynOpenDevice::paced)"),
    edit("paced hal device", ADAPTER).replace("queue),\n        }\n", "queue),\n        }.paced()\n"),

    // Pacing uses the device, which may be dropped before its queue. Metal's has no `Drop` upstream.
    edit("GL device drop", "gles/mod.rs").after(DEVICE_DROP, DEVICE_DROPPED),
    edit("DX12 device drop", "dx12/mod.rs").after(DEVICE_DROP, DEVICE_DROPPED),

    edit("configure", SURFACE).replace("S::configure(", "crate::dx12_metal_gl::surface::configure("),
    edit("unconfigure", SURFACE).replace("S::unconfigure(", "crate::dx12_metal_gl::surface::unconfigure("),
    edit("timed acquire", SURFACE).replace("S::acquire_texture(", "crate::dx12_metal_gl::surface::acquire("),

    edit("DX12 fences", "dx12_metal_gl/dx12.rs").create(include_str!("../glue/dx12_metal_gl/dx12.rs")),
    edit("Metal fences", "metal/fork.rs").create(include_str!("../glue/dx12_metal_gl/metal.rs")),
    edit("Metal module", "metal/mod.rs").before("mod library_from_metallib;", MODULE),
    edit("EGL fences", "gles/egl/fork.rs").create(include_str!("../glue/dx12_metal_gl/egl.rs")),
    edit("EGL module", "gles/egl.rs").before(GL_ANCHOR, MODULE),
    edit("WGL fences", "gles/wgl/fork.rs").create(include_str!("../glue/dx12_metal_gl/wgl.rs")),
    edit("WGL module", "gles/wgl.rs").before(GL_ANCHOR, MODULE),
];

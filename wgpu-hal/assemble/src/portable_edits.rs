//! The changes to upstream's source that pace DX12, Metal and GL. All but GL's two modules lie in
//! hal's dynamic layer, which every back end goes through.

use crate::edit::{Edit, edit};

const ADAPTER: &str = "dynamic/adapter.rs";
const SURFACE: &str = "dynamic/surface.rs";
const GL_MODULE: &str = "#[cfg(portable)]\nmod fork;\n\n";
const GL_ANCHOR: &str = "impl Drop for Inner {";
const DEVICE_DROP: &str = "impl Drop for Device {\n    fn drop(&mut self) {";
const DEVICE_DROPPED: &str = "\n        crate::portable::device_dropped(self);";

#[rustfmt::skip]
pub(crate) const EDITS: &[Edit] = &[
    edit("portable glue", "portable/mod.rs").create(include_str!("../glue/portable/mod.rs")),
    edit("portable fences", "portable/fence.rs").create(include_str!("../glue/portable/fence.rs")),
    edit("portable queue", "portable/queue.rs").create(include_str!("../glue/portable/queue.rs")),
    edit("portable surface", "portable/surface.rs").create(include_str!("../glue/portable/surface.rs")),
    edit("portable module", "lib.rs").after("mod dynamic;", " #[doc(hidden)] pub mod portable;"),

    // A device is opened by wgpu, or by the application through hal.
    edit("paced device", ADAPTER).after("queue),\n        })", ".map(DynOpenDevice::paced)"),
    edit("paced hal device", ADAPTER).replace("queue),\n        }\n", "queue),\n        }.paced()\n"),

    // Pacing uses the device, which may be dropped before its queue. Metal's has no `Drop` upstream.
    edit("GL device drop", "gles/mod.rs").after(DEVICE_DROP, DEVICE_DROPPED),
    edit("DX12 device drop", "dx12/mod.rs").after(DEVICE_DROP, DEVICE_DROPPED),

    edit("configure", SURFACE).replace("S::configure(", "crate::portable::surface::configure("),
    edit("unconfigure", SURFACE).replace("S::unconfigure(", "crate::portable::surface::unconfigure("),
    edit("timed acquire", SURFACE).replace("S::acquire_texture(", "crate::portable::surface::acquire("),

    edit("EGL fences", "gles/egl/fork.rs").create(include_str!("../glue/portable/egl.rs")),
    edit("EGL module", "gles/egl.rs").before(GL_ANCHOR, GL_MODULE),
    edit("WGL fences", "gles/wgl/fork.rs").create(include_str!("../glue/portable/wgl.rs")),
    edit("WGL module", "gles/wgl.rs").before(GL_ANCHOR, GL_MODULE),
];

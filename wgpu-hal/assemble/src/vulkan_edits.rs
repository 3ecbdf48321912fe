//! Every change that the fork makes to upstream's source. `cargo xtask diff 30` shows the result.

use crate::edit::{Edit, edit};

const ADAPTER: &str = "vulkan/adapter.rs";
const DEVICE: &str = "vulkan/device.rs";
const DXGI: &str = "vulkan/swapchain/dxgi.rs";
const INSTANCE: &str = "vulkan/instance.rs";
const NATIVE: &str = "vulkan/swapchain/native.rs";
const VULKAN: &str = "vulkan/mod.rs";

/// Takes out one of upstream's methods. `glue/vulkan.rs` has ours, with the same signature.
const REPLACED: &str = "#[cfg(any())] // See fork.rs.\n    ";
const ACQUIRE: &str =
    "Result<crate::AcquiredSurfaceTexture<crate::api::Vulkan>, crate::SurfaceError> {";
const TIME_ACQUIRE: &str = "\n        let _acquiring = self.hooks.acquiring();";
const ACQUIRE_FAILED: &str = ".inspect_err(|&error| self.device.hooks.swapchain_failed(error))";
const GIVE_UP: &str = ".inspect_err(|_| self.shared.hooks.give_up())";
const RELEASE: &str = "unsafe fn release_resources(&mut self, device: &crate::vulkan::Device) {";
const RETIRE: &str = "\n        self.hooks.retire();";
const SWAPCHAIN_FIELD: &str = "\n    pub(crate) hooks: wgpu_hal_vulkan::SwapchainHooks,";

#[rustfmt::skip]
pub(crate) const EDITS: &[Edit] = &[
    // Inside `include!`, Rust 1.87 does not let `std`'s macros shadow `core`'s. So the import is
    // narrowed to those that `core` lacks.
    edit("std macros", "lib.rs").replace("#[macro_use]\nextern crate std;",
        "#[macro_use(dbg, eprint, eprintln, format, print, println, thread_local, vec)]\nextern crate std;"),

    // The public methods.
    edit("glue", "vulkan/fork.rs").create(include_str!("../glue/vulkan.rs")),
    edit("glue module", VULKAN).before("mod instance;", "mod fork;\n"),
    edit("add signal", VULKAN).before("pub fn add_signal_semaphore(", REPLACED),
    edit("remove signal", VULKAN).since(30).before("pub fn remove_signal_semaphore(", REPLACED),
    edit("add wait", VULKAN).since(30).before("pub fn add_wait_semaphore(", REPLACED),
    edit("remove wait", VULKAN).since(30).before("pub fn remove_wait_semaphore(", REPLACED),
    edit("submit chain", VULKAN).since(31).before("pub unsafe fn set_next_submit_chain(", REPLACED),
    edit("present chain", VULKAN).since(31).before("pub unsafe fn set_next_present_chain(", REPLACED),
    edit("create chain", VULKAN).since(31).before("pub unsafe fn set_next_swapchain_create_chain(", REPLACED),

    // Instance and device. Our extensions are added after the user's callback.
    edit("instance extensions", INSTANCE).replace("entry.create_instance(&create_info, None)",
        "wgpu_hal_vulkan::create_instance(&entry, &mut extensions, &create_info)"),
    edit("device extensions", ADAPTER).replace("self.instance\n                    .raw\n                    .create_device(self.raw, &info, None)",
        "wgpu_hal_vulkan::create_device(&self.for_hooks(), &mut enabled_extensions, &info)"),
    edit("device field", VULKAN).after("struct DeviceShared {", "\n    hooks: wgpu_hal_vulkan::DeviceHooks,"),
    edit("device creation", ADAPTER).after("Arc::new(super::DeviceShared {",
        "\n            hooks: unsafe { wgpu_hal_vulkan::DeviceHooks::new(&self.for_hooks(), &raw_device, (raw_queue, family_index), enabled_extensions) },"),
    edit("device drop", VULKAN).after("impl Drop for DeviceShared {\n    fn drop(&mut self) {",
        "\n        unsafe { self.hooks.shut_down() };"),

    // wgpu never tells hal that it has given a device up, so these are the signs of it.
    edit("queue drop", VULKAN).after("impl Drop for Queue {\n    fn drop(&mut self) {", "\n        self.device.hooks.give_up();"),
    edit("failed wait", DEVICE).after("self.shared.wait_for_fence(fence, wait_value, timeout_ns)", GIVE_UP),
    edit("failed poll", DEVICE).after("self.shared.extension_fns.timeline_semaphore.as_ref(),\n        )", GIVE_UP),
    edit("failed acquire", NATIVE).until(29).after("self.fence,\n            )", ACQUIRE_FAILED),
    edit("failed acquire", NATIVE).since(30).after("acquire_fence,\n            )", ACQUIRE_FAILED),

    // The queue. Every use of it takes its lock.
    edit("submit", VULKAN).replace(".raw\n                .queue_submit(self.raw, &[vk_info], fence_raw)",
        ".hooks\n                .submit(&vk_info, fence_raw)"),
    edit("queue idle", VULKAN).since(30).replace("unsafe { self.device.raw.queue_wait_idle(self.raw) }",
        "self.device.hooks.wait_for_idle()"),
    edit("device idle", NATIVE).replace(".raw\n                    .device_wait_idle()",
        ".hooks\n                    .wait_for_device()"),

    // Surface and swapchain.
    edit("surface field", NATIVE).after("struct NativeSurface {", "\n    pub(crate) hooks: wgpu_hal_vulkan::SurfaceHooks,"),
    edit("surface creation", NATIVE).after("instance: Arc::clone(&instance.shared),",
        "\n            hooks: unsafe { wgpu_hal_vulkan::SurfaceHooks::new(instance.shared.raw.handle(), raw) },"),
    edit("create swapchain", NATIVE).replace("functor.create_swapchain(&info, None)",
        "self.hooks.create_swapchain(&device.shared.hooks, info, |info| functor.create_swapchain(info, None))"),
    edit("created swapchain", NATIVE).replace("let raw = match result {", "let (raw, created) = match result {"),
    edit("swapchain field", NATIVE).after("struct NativeSwapchain {", SWAPCHAIN_FIELD),
    edit("swapchain creation", NATIVE).after("Box::new(NativeSwapchain {",
        "\n            hooks: unsafe { wgpu_hal_vulkan::SwapchainHooks::new(&device.shared.hooks, created, images.len() as u32) },"),
    edit("acquire", NATIVE).after(ACQUIRE, TIME_ACQUIRE),
    edit("present", NATIVE).replace("self.functor.queue_present(queue.raw, &vk_info)",
        "self.hooks.present(&queue.device.hooks, vk_info, |info| self.functor.queue_present(queue.raw, info))"),
    edit("retire", NATIVE).after(RELEASE, RETIRE),
    edit("swapchain drop", NATIVE).since(30).after("impl Drop for NativeSwapchain {\n    fn drop(&mut self) {", RETIRE),

    // The Windows swapchain that presents through DXGI.
    edit("DXGI field", DXGI).since(31).after("struct DxgiSwapchain {", SWAPCHAIN_FIELD),
    edit("DXGI creation", DXGI).since(31).after("Box::new(DxgiSwapchain {",
        "\n            hooks: device.foreign_swapchain_hooks(config.present_mode, buffer_count),"),
    edit("DXGI acquire", DXGI).since(31).after(ACQUIRE, TIME_ACQUIRE),
    edit("DXGI present", DXGI).since(31).after("&[wgt::Rect<u32>],\n    ) -> Result<(), crate::SurfaceError> {",
        "\n        let _presenting = self.hooks.presenting();"),
    edit("DXGI retire", DXGI).since(31).after(RELEASE, RETIRE),
    edit("DXGI device idle", DXGI).since(31).replace(".raw.device_wait_idle()", ".hooks.wait_for_device()"),
];

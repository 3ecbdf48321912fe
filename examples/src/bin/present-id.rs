//! The raw hooks: ten frames, each with an id of the application's own on its present and, for
//! NVIDIA's driver, on its submit. `LowLatency` does all this by itself; the hooks are for
//! extensions that it does not cover.
//!
//! It needs wgpu 30 or later for `Queue::present`. On 29, call `image.present()`.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use latency_examples::Canvas;
use wgpu_core_shim::ash::{khr, nv, vk};
use wgpu_core_shim::{QueueExt, SubmitExtras, SurfaceExt};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

fn main() -> Result<()> {
    let mut app = App(Ok(()));
    EventLoop::new()?.run_app(&mut app)?;
    app.0
}

fn present_ten(window: Arc<Window>, mut canvas: Canvas) -> Result<()> {
    // The fork enables both extensions wherever the driver has them.
    ensure!(
        has_extension(&canvas.device, khr::present_id::NAME),
        "this needs a Vulkan driver with VK_KHR_present_id",
    );
    let tag_submits = has_extension(&canvas.device, nv::low_latency2::NAME);

    for id in 1001..=1010 {
        let image = (canvas.acquire(window.inner_size())).context("the window is not visible")?;
        let commands = canvas.fill(&image, wgpu::Color::BLUE);

        let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(id);
        if tag_submits {
            let extras = SubmitExtras::new().push_next(&mut tag);
            // SAFETY: the tag's extension is enabled.
            let submission = unsafe { canvas.queue.submit_with([commands], &extras) };
            ensure!(submission.consumed, "the submit did not reach the driver");
        } else {
            canvas.queue.submit([commands]);
        }

        let ids = [id];
        let mut present_id = vk::PresentIdKHR::default().present_ids(&ids);
        // SAFETY: the structure extends `VkPresentInfoKHR` with one id for wgpu's one swapchain, and
        // the ids increase. It is cancelled before it goes out of scope, in case no present used it.
        unsafe {
            (canvas.surface).set_next_present_chain((&raw mut present_id).cast())?;
            canvas.queue.present(image);
            (canvas.surface).set_next_present_chain(std::ptr::null_mut())?;
        }
        println!("presented {id}");
    }
    Ok(())
}

fn has_extension(device: &wgpu::Device, name: &std::ffi::CStr) -> bool {
    // SAFETY: the device is only read.
    let device = unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() };
    device.is_some_and(|device| device.enabled_device_extensions().contains(&name))
}

struct App(Result<()>);

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let opened = Canvas::open(event_loop, "present ids");
        self.0 = opened.and_then(|(window, canvas)| present_ten(window, canvas));
        event_loop.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}

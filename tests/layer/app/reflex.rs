//! The application's VK_NV_low_latency2 calls.

use std::time::Duration;

use ash::prelude::VkResult;
use ash::vk;
use latency_rig::Marker;

use super::{App, PATIENCE, Swapchain};

impl App {
    pub fn set_mode(&self, swapchain: &Swapchain, on: bool, interval: Duration) -> VkResult<()> {
        let info = vk::LatencySleepModeInfoNV::default()
            .low_latency_mode(on)
            .minimum_interval_us(interval.as_micros() as u32);
        // SAFETY: the layer accepts any handle here.
        unsafe {
            self.latency
                .set_latency_sleep_mode(swapchain.handle, Some(&info))
        }
    }

    /// Asks for a sleep, and returns the timeline that reaches 1 at its end.
    pub fn start_sleep(&self, swapchain: &Swapchain) -> vk::Semaphore {
        let semaphore = self.timeline();
        let info = vk::LatencySleepInfoNV::default()
            .signal_semaphore(semaphore)
            .value(1);
        // SAFETY: the layer accepts any handle here.
        unsafe { self.latency.latency_sleep(swapchain.handle, &info) }.unwrap();
        semaphore
    }

    pub fn sleep(&self, swapchain: &Swapchain) {
        self.wait(self.start_sleep(swapchain), 1, PATIENCE).unwrap();
    }

    pub fn mark(&self, swapchain: &Swapchain, frame: u64, markers: &[Marker]) {
        for &marker in markers {
            let info = vk::SetLatencyMarkerInfoNV::default()
                .present_id(frame)
                .marker(marker.into());
            // SAFETY: the layer accepts any handle here.
            unsafe { self.latency.set_latency_marker(swapchain.handle, &info) };
        }
    }

    /// The second half of a correct frame.
    pub fn render(&self, swapchain: &Swapchain, frame: u64, present_id: Option<u64>) {
        self.mark(swapchain, frame, &[Marker::RENDERSUBMIT_START]);
        let image = self.draw(swapchain).unwrap();
        self.mark(
            swapchain,
            frame,
            &[Marker::RENDERSUBMIT_END, Marker::PRESENT_START],
        );
        self.present(swapchain, image, present_id).unwrap();
        self.mark(swapchain, frame, &[Marker::PRESENT_END]);
    }

    /// A correct frame.
    pub fn frame(&self, swapchain: &Swapchain, frame: u64) {
        self.sleep(swapchain);
        self.mark(
            swapchain,
            frame,
            &[
                Marker::SIMULATION_START,
                Marker::INPUT_SAMPLE,
                Marker::SIMULATION_END,
            ],
        );
        self.render(swapchain, frame, Some(frame));
    }
}

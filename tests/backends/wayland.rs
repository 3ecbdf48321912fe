//! A winit loop under Weston, whose clock is its own and which tells the pacer of no flip.

use std::time::Duration;

use wgpu_core_shim::{Backend, LowLatency, Mode};
use winit::platform::pump_events::EventLoopExtPumpEvents;

use crate::cases::{Screen, eventually, on_each_backend};
use crate::v30::app::{Window, desktop};

/// Enough for the pacer to find the refresh rate and aim at it, where the machine is quiet.
const FRAMES: usize = 150;

#[test]
fn under_weston_a_fifo_loop_stays_paced_and_each_frame_is_timed_in_order() {
    on_each_backend(Screen::Wayland, &[], || {
        let (mut events, gpu) = desktop();
        let window = Window::open(&events, &gpu);
        let latency = LowLatency::new(&gpu.queue);
        latency.set_mode(Mode::On);
        let (mut begun, mut timed) = (Vec::new(), Vec::new());
        eventually("enough frames are timed", || {
            let frame = latency.begin_frame();
            begun.push(frame.id());
            #[allow(deprecated, reason = "a test reads best from top to bottom")]
            events.pump_events(Some(Duration::ZERO), |_, _| {});
            let _render = frame.begin_render();
            window.draw(&gpu);
            let last = timed.last().copied();
            let news = latency
                .reports()
                .into_iter()
                .filter(|it| Some(it.id) > last);
            timed.extend(news.filter(|it| it.latency.is_some()).map(|it| it.id));
            (timed.len() >= FRAMES).then_some(())
        });
        assert_eq!(timed, begun[..timed.len()]);
        let status = latency.status();
        assert_eq!(status.backend, Some(Backend::Software), "{status}");
    });
}

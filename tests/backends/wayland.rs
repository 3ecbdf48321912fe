//! A winit loop under Weston, whose clock is its own and which tells the pacer of no flip.

use std::time::{Duration, Instant};

use wgpu_core_shim::{LowLatency, Mode};
use winit::platform::pump_events::EventLoopExtPumpEvents;

use crate::cases::{Screen, eventually, median, on_each_backend};
use crate::v30::app::{Window, desktop};

#[test]
fn under_weston_fifo_latency_falls_and_the_frame_rate_holds() {
    on_each_backend(Screen::Wayland, &[], || {
        let (mut events, gpu) = desktop();
        let window = Window::open(&events, &gpu);
        let latency = LowLatency::new(&gpu.queue);
        // The median time from reading input until the compositor has the frame, and what 60 take.
        let mut measure = || {
            let start = Instant::now();
            let latencies = Vec::from_iter((0..60).map(|_| {
                let frame = latency.begin_frame();
                let woke = Instant::now();
                #[allow(deprecated, reason = "a test reads best from top to bottom")]
                events.pump_events(Some(Duration::ZERO), |_, _| {});
                let _render = frame.begin_render();
                window.draw(&gpu);
                woke.elapsed()
            }));
            let measures = (median(latencies), start.elapsed());
            println!("{}: {measures:?}", latency.status().mode);
            measures
        };
        let runs = [(); 3].map(|()| measure());
        let off = (median(runs.map(|run| run.0)), median(runs.map(|run| run.1)));
        assert!(off.0 > Duration::from_millis(10), "FIFO does not block");
        latency.set_mode(Mode::On);
        eventually("latency halves at 95% of the rate", || {
            let on = measure();
            (on.0 < off.0 / 2 && on.1.mul_f64(0.95) < off.1).then_some(())
        });
    });
}

//! Frames that are presented.

use std::time::{Duration, Instant};

use wgpu_core_shim::LowLatency;

use super::app::{Window, desktop};
use crate::cases::{Screen, eventually, folder, on_each_backend};

#[test]
fn the_variables_alone_hold_a_limit_and_write_a_log() {
    let variables = [
        ("WGPU_LOW_LATENCY", "on"),
        ("WGPU_LOW_LATENCY_FPS", "25"),
        ("WGPU_LOW_LATENCY_LOG", "DIR/log.csv"),
    ];
    on_each_backend(Screen::Desktop, &variables, || {
        let (events, gpu) = desktop();
        let window = Window::open(&events, &gpu);
        for _ in 0..2 {
            window.draw(&gpu);
            let start = Instant::now();
            (0..12).for_each(|_| window.draw(&gpu));
            assert!(start.elapsed() >= Duration::from_millis(10 * 40));
            window.configure(&gpu);
        }
        eventually("the log has every frame's GPU time", || {
            let log = std::fs::read_to_string(folder().join("log.csv")).ok()?;
            let mut rows = log.lines().map(|line| Vec::from_iter(line.split(',')));
            let column = rows.next()?.iter().position(|name| *name == "MsGPUTime")?;
            let is_timed =
                |row: &Vec<&str>| row.get(column).is_some_and(|ms| ms.parse::<f64>().is_ok());
            window.draw(&gpu);
            (rows.filter(is_timed).count() >= 24).then_some(())
        });
    });
}

#[test]
fn the_chosen_window_paces_through_a_new_swapchain() {
    on_each_backend(Screen::Desktop, &[("WGPU_LOW_LATENCY", "on")], || {
        let (events, gpu) = desktop();
        let [first, second] = [(); 2].map(|()| Window::open(&events, &gpu));
        let latency = LowLatency::new(&gpu.queue);
        latency.set_pacing_surface(&second.surface);
        second.configure(&gpu);
        // The fork begins a frame after each present of the window that paces.
        for _ in 0..4 {
            (0..3).for_each(|_| first.draw(&gpu));
            second.draw(&gpu);
        }
        assert_eq!(latency.status().frames, 4);
    });
}

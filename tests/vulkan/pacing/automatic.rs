//! An application that has only the patch and the `WGPU_LOW_LATENCY*` variables.

use super::*;
use wgpu::PresentMode::Immediate;

fn turned_on(config: Config) -> Options {
    Options::new(config).env("WGPU_LOW_LATENCY", "on")
}

#[test]
fn the_fork_numbers_the_frames_sends_the_markers_and_logs_its_status_once() {
    isolated(turned_on(Config::default()), || {
        let messages = Messages::capture();
        let mut window = Gpu::open().window(Immediate);
        for frame in 0..=30 {
            window.draw();
            if frame % 10 == 5 {
                window.resize();
            }
        }
        let calls = Calls::take();
        // The first present starts frame 1, and the last starts one that is never drawn.
        let mut expected = vec![Step::Submit(None), Step::Present];
        expected.extend((1..=30).flat_map(|id| Step::frame(id, None)));
        expected.extend(&Step::frame(31, None)[..3]);
        assert_eq!(calls.steps(), expected);
        assert_eq!(calls.modes(), [ON; 4]);
        let said = messages.at(log::Level::Info);
        assert_eq!(said.len(), 1, "{said:?}");
        assert!(said[0].starts_with("low latency on: NVIDIA Reflex"));
    });
}

#[test]
fn there_is_one_sleep_a_frame_however_many_windows_there_are() {
    type Pattern = (&'static str, fn(&Window, &Window));
    let patterns: [Pattern; 5] = [
        ("in turn", |a, b| [a, b].into_iter().for_each(Window::draw)),
        ("together", |a, b| {
            let images = (a.acquire().unwrap(), b.acquire().unwrap());
            a.show(images.0);
            let calls = Calls(Layer::get().events());
            assert_ne!(calls.steps().iter().rev().nth(2), Some(&Step::Sleep));
            b.show(images.1);
        }),
        ("second idle", |a, _| a.draw()),
        ("first idle", |_, b| b.draw()),
        ("second discarded", |a, b| {
            // Vulkan cannot hand an image back, so a discard soon needs a new swapchain.
            drop(b.acquire());
            a.draw();
        }),
    ];
    on_both_with(turned_on, |backend| {
        for (name, frame) in patterns {
            let gpu = Gpu::open();
            let (first, mut second) = (gpu.window(Immediate), gpu.window(Immediate));
            // Only to read the count, which the software pacer shows nowhere else.
            let latency = LowLatency::new(&gpu.queue);
            let mut run = |frames| {
                for _ in 0..frames {
                    frame(&first, &second);
                    if name == "second discarded" {
                        second.resize();
                    }
                }
                latency.status().frames
            };
            let before = run(3);
            Calls::take();
            assert_eq!(run(10) - before, 10, "{name}");
            let in_driver = if backend == Backend::Nvidia { 10 } else { 0 };
            assert_eq!(Calls::take().sleeps().len(), in_driver, "{name}");
        }
    });
}

#[test]
fn a_frame_limit_works_alone() {
    let options = |config| Options::new(config).env("WGPU_LOW_LATENCY_FPS", "50");
    on_both_with(options, |backend| {
        let window = Gpu::open().window(Immediate);
        let start = Instant::now();
        (0..11).for_each(|_| window.draw());
        assert!(start.elapsed() >= 10 * ms(20) - Duration::from_micros(100));
        let limit = SleepMode {
            minimum_interval: ms(20),
            ..SleepMode::default()
        };
        let expected = (backend == Backend::Nvidia).then_some(limit);
        assert_eq!(Calls::take().modes(), expected.as_slice());
    });
}

#[test]
fn the_fork_stands_back_when_the_application_begins_frames() {
    on_both_with(turned_on, |backend| {
        let app = App::open();
        (0..3).for_each(|_| app.window.draw());
        // The fork has just slept for frame 3, and hands it over.
        let calls = Calls::during(|| assert!((3..=8).all(|id| app.frame() == id)));
        assert_eq!(app.latency.status().frames, 8);
        if backend == Backend::Nvidia {
            let expected = (3..=8).flat_map(|id| Step::frame(id, None)).skip(3);
            assert_eq!(calls.steps(), Vec::from_iter(expected));
        }
    });
}

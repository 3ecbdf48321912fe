//! The frame limit holds whoever paces, however the frames come. Each check is a lower bound on
//! time, which a busy machine cannot break.

use super::*;

const LIMIT: Duration = ms(20);
/// A frame may make up for a little lateness in the one before it.
const SHORTEST: Duration = Duration::from_micros(19_900);

/// Checks that no frame started sooner after the one before it than the limit allows.
#[track_caller]
fn assert_spaced(latency: &LowLatency, frames: usize) {
    eventually("all are reported", || latency.reports().len() == frames);
    for report in &latency.reports()[1..] {
        assert!(report.interval >= Some(SHORTEST), "{report:?}");
    }
}

#[test]
fn the_limit_holds_on_a_driver_that_ignores_it_while_off() {
    let config = Config {
        sleep: Sleep::NoIntervalWhileOff,
        ..machine(Backend::Nvidia)
    };
    isolated(Options::new(config), || {
        let app = App::open();
        app.latency.set_mode(Mode::Off);
        app.latency.set_frame_limit(Some(LIMIT));
        app.frames(8);
        assert_eq!(app.latency.status().backend, Some(Backend::Nvidia));
        assert_spaced(&app.latency, 8);
    });
}

#[test]
fn the_frame_after_an_idle_spell_does_not_come_early() {
    on_both(|_| {
        let app = App::open();
        app.latency.set_frame_limit(Some(LIMIT));
        app.frames(2);
        for idle in [ms(8), ms(15), ms(33), ms(100)] {
            // An event loop may hold its frame while it waits for input, or wait between frames.
            for holds in [true, false] {
                let held = holds.then(|| app.latency.begin_frame());
                std::thread::sleep(idle);
                let woke = Instant::now();
                let mut frame = held.unwrap_or_else(|| app.latency.begin_frame());
                if holds {
                    frame.resume();
                }
                let render = frame.begin_render();
                app.window.draw();
                drop(render);
                let _next = app.latency.begin_frame().begin_render();
                let interval = woke.elapsed();
                assert!(interval >= SHORTEST, "{interval:?} after {idle:?}, {holds}");
                app.window.draw();
            }
        }
    });
}

#[test]
fn the_limit_is_the_devices_however_many_threads_begin_frames() {
    on_both(|_| {
        let app = App::open();
        app.latency.set_frame_limit(Some(LIMIT));
        let start = Instant::now();
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| (0..3).for_each(|_| drop(app.latency.begin_frame())));
            }
        });
        assert!(start.elapsed() >= 23 * LIMIT);
        assert_spaced(&app.latency, 24);
    });
}

#[test]
fn frames_that_present_nothing_stop_calling_the_drivers_sleep_and_keep_the_limit() {
    on_nvidia(|| {
        let app = App::open();
        app.latency.set_frame_limit(Some(LIMIT));
        app.frames(2);
        let minimised = |frames| {
            for _ in 0..frames {
                let _render = app.latency.begin_frame().begin_render();
                app.gpu.submit();
            }
        };
        assert_eq!(Calls::during(|| minimised(6)).sleeps().len(), 1);
        assert_eq!(Calls::during(|| app.frames(1)).sleeps().len(), 0);
        assert_eq!(Calls::during(|| app.frames(3)).sleeps().len(), 3);
        assert_spaced(&app.latency, 12);
    });
}

#[test]
fn the_limit_holds_when_the_program_stops_beginning_frames() {
    on_both(|_| {
        let app = App::open();
        app.latency.set_frame_limit(Some(LIMIT));
        app.frames(2);
        eventually("the fork runs the frames", || {
            app.window.draw();
            app.latency.status().frames > 2
        });
        let (start, before) = (Instant::now(), app.latency.status().frames);
        (0..6).for_each(|_| app.window.draw());
        assert!(start.elapsed() >= 5 * SHORTEST);
        assert_eq!(app.frame(), before + 6, "the program takes them back");
    });
}

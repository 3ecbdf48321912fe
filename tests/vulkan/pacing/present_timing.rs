//! Flip times from VK_EXT_present_timing, as the test layer emulates it.

use latency_rig::OddTiming;
use wgpu_core_shim::{FlipClock, RefreshSource};

use super::*;

/// A validation layer that is older than the extension would reject its structures. The tests under
/// real compositors have a current one.
fn timed(present_wait: bool, case: impl Fn()) {
    let config = Config {
        present_timing: true,
        present_wait,
        ..machine(Backend::Software)
    };
    isolated(Options::new(config).validation(false), case);
}

/// Runs frames until a new one's flip has been timed.
fn run_until_a_flip(app: &App) {
    let first = app.frame();
    eventually("a flip is timed", || {
        app.frame();
        (app.latency.reports().iter()).any(|it| it.id.get() >= first && it.flip.is_some())
    });
}

fn spoil(odd: OddTiming) {
    Layer::get().set_quirks(Quirks {
        odd_timing: Some(odd),
        ..Quirks::default()
    });
}

#[test]
fn it_is_the_first_choice_and_needs_no_waiting_thread() {
    for present_wait in [false, true] {
        timed(present_wait, || {
            let app = App::with_vsync();
            run_until_a_flip(&app);
            let clock = app.latency.capabilities().display_clock;
            assert_eq!(clock, FlipClock::PresentTiming);
            let summary = app.latency.summary();
            assert_eq!(summary.refresh_source, Some(RefreshSource::Driver));
            assert!((summary.refresh_rate.unwrap() - 240.0).abs() < 0.01);
            let waits = |call: &Call| matches!(call, Call::WaitForPresent { .. }).then_some(());
            assert_eq!(Calls::take().pick(waits), []);
            assert_eq!(our_threads(), 1 + usize::from(present_wait));
        });
    }
}

#[test]
fn a_new_time_domain_is_followed() {
    timed(false, || {
        let app = App::with_vsync();
        run_until_a_flip(&app);
        spoil(OddTiming::OtherDomain);
        run_until_a_flip(&app);
        let mut latencies = app
            .latency
            .reports()
            .into_iter()
            .filter_map(|it| it.latency);
        assert!(latencies.all(|latency| latency < Duration::from_secs(600)));
    });
}

#[test]
fn a_driver_that_gives_no_times_fails_no_present_and_present_wait_takes_over() {
    for odd in [OddTiming::NoAnswers, OddTiming::ZeroTimes] {
        timed(true, || {
            spoil(odd);
            let app = App::with_vsync();
            assert_eq!(Calls::during(|| app.frames(40)).presents().len(), 40);
            run_until_a_flip(&app);
            let clock = app.latency.capabilities().display_clock;
            assert_eq!(clock, FlipClock::PresentWait);
        });
    }
}

#[test]
fn an_error_from_any_of_its_calls_stops_no_frame() {
    for function in [
        Function::SetSwapchainPresentTimingQueueSizeEXT,
        Function::GetSwapchainTimingPropertiesEXT,
        Function::GetSwapchainTimeDomainPropertiesEXT,
        Function::GetPastPresentationTimingEXT,
    ] {
        timed(false, || {
            Layer::get().inject(Fault::fail(function, VkResult::ERROR_DEVICE_LOST));
            let app = App::with_vsync();
            assert_eq!(Calls::during(|| app.frames(40)).presents().len(), 40);
            assert!(Layer::get().totals().fault_hits > 0);
            assert_eq!(app.latency.status().backend, Some(Backend::Software));
        });
    }
}

#[test]
fn an_unused_fork_asks_for_no_times() {
    timed(false, || {
        let window = Gpu::open().window(wgpu::PresentMode::Fifo);
        let calls = Calls::during(|| window.draw());
        assert_eq!(calls.presents()[0].chain, []);
    });
}

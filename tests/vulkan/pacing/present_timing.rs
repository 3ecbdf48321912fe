//! Flip times from VK_EXT_present_timing, as the test layer emulates it.

use latency_rig::{Identity, OddTiming};
use wgpu_core_shim::{FlipClock, FrameReport, RefreshSource};

use super::*;

const ID: StructureType = StructureType::PRESENT_ID_KHR;
const ID_2: StructureType = StructureType(1_000_479_001);
const TIMINGS: StructureType = StructureType(1_000_208_003);
const QUEUE_FULL: VkResult = VkResult(-1_000_208_000);
const CALLS: [Function; 4] = [
    Function::SetSwapchainPresentTimingQueueSizeEXT,
    Function::GetSwapchainTimingPropertiesEXT,
    Function::GetSwapchainTimeDomainPropertiesEXT,
    Function::GetPastPresentationTimingEXT,
];

fn with_timing(backend: Backend) -> Config {
    Config {
        present_timing: true,
        ..machine(backend)
    }
}

/// A validation layer that is older than the extension would reject its structures. The tests under
/// real compositors have a current one.
fn unvalidated(config: Config, case: impl Fn()) {
    isolated(Options::new(config).validation(false), case);
}

fn timed(present_wait: bool, case: impl Fn()) {
    let config = Config {
        present_wait,
        ..with_timing(Backend::Software)
    };
    unvalidated(config, case);
}

/// The structures that the presents made in `work` carry, without repeats in a row.
fn chains(work: impl FnOnce()) -> Vec<Vec<StructureType>> {
    let calls = Calls::during(work);
    let mut chains = Vec::from_iter(calls.presents().iter().map(|it| it.chain.clone()));
    chains.dedup();
    chains
}

/// Runs frames until the status names `clock`, and checks that no present has failed.
fn run_until_clock(app: &App, clock: FlipClock) {
    let calls = Calls::during(|| {
        eventually("the next clock takes over", || {
            app.frame();
            app.latency.status().display_clock == Some(clock)
        });
    });
    assert!(calls.0.iter().all(|event| event.result != QUEUE_FULL));
    assert_eq!(app.latency.capabilities().display_clock, clock);
    assert!(
        app.latency
            .status()
            .to_string()
            .contains(&clock.to_string())
    );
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
            app.run_until_a_flip();
            let clock = app.latency.status().display_clock;
            assert_eq!(clock, Some(FlipClock::PresentTiming));
            let summary = app.latency.summary();
            assert_eq!(summary.refresh_source, Some(RefreshSource::Driver));
            assert!((summary.refresh_rate.unwrap() - 240.0).abs() < 0.01);
            assert_eq!(Calls::take().awaited(), [0; 0]);
            assert_eq!(our_threads(), 1 + usize::from(present_wait));
        });
    }
}

#[test]
fn a_swapchain_has_one_kind_of_id_and_asks_only_for_times_that_are_used() {
    use wgpu::PresentMode::{Fifo, Immediate, Mailbox};
    unvalidated(with_timing(Backend::Nvidia), || {
        let mut app = App::with_vsync();
        let other = app.gpu.window(Fifo);
        assert_eq!(chains(|| app.frames(3)), [[TIMINGS, ID_2]]);
        assert_eq!(chains(|| other.draw()), [[ID_2]], "it does not pace");
        for mode in [Mailbox, Immediate] {
            app.window.config.present_mode = mode;
            app.window.resize();
            assert_eq!(chains(|| app.frames(3)), [[ID]]);
            assert_eq!(app.latency.status().display_clock, None);
        }
    });
}

#[test]
fn the_layer_refuses_both_kinds_of_id_on_one_present() {
    timed(false, || {
        let window = Gpu::open().window(wgpu::PresentMode::Fifo);
        let [mut first, mut second] = [vk::PresentIdKHR::default().present_ids(&[1]); 2];
        second.s_type = ID_2.into();
        first.p_next = (&raw const second).cast();
        // SAFETY: the two versions have one layout. The chain outlives the present, which ends in
        // the layer.
        unsafe { (window.surface).set_next_present_chain((&raw mut first).cast()) }.unwrap();
        window.draw();
        let violations = Layer::get().take_violations();
        assert!(violations[0].message.contains("both kinds of present id"));
    });
}

#[test]
fn nvidias_drivers_before_595_get_only_the_first_versions() {
    for (major, expected) in [(590, vec![ID]), (595, vec![TIMINGS, ID_2])] {
        let identity = Identity {
            driver: vk::DriverId::NVIDIA_PROPRIETARY.as_raw(),
            version: major << 22 | 48 << 14,
        };
        let config = Config {
            identity: Some(identity),
            ..with_timing(Backend::Nvidia)
        };
        unvalidated(config, || {
            let app = App::with_vsync();
            let calls = Calls::take();
            for name in [
                "VK_KHR_present_id2",
                "VK_KHR_present_wait2",
                "VK_EXT_present_timing",
            ] {
                assert_eq!(calls.enables(name), major >= 595, "{name} on {major}");
            }
            assert_eq!(chains(|| app.frames(3)), std::slice::from_ref(&expected));
            assert_eq!(app.latency.status().backend, Some(Backend::Nvidia));
            app.run_until_a_flip();
        });
    }
}

#[test]
fn when_results_fail_no_present_does_and_the_next_clock_takes_over() {
    use OddTiming::{LosesResults, NoAnswers, ZeroTimes};
    for (odd, works_at_first, present_wait) in [
        (NoAnswers, false, true),
        (ZeroTimes, false, true),
        (NoAnswers, true, false),
        (LosesResults, true, true),
    ] {
        timed(present_wait, || {
            let app = App::with_vsync();
            if works_at_first {
                app.run_until_a_flip();
            }
            spoil(odd);
            if present_wait {
                run_until_clock(&app, FlipClock::PresentWait);
                app.run_until_a_flip();
            } else {
                run_until_clock(&app, FlipClock::BlockedCalls);
            }
            assert_eq!(chains(|| app.frames(3)), [[ID_2]]);
        });
    }
}

#[test]
fn a_lost_result_costs_only_its_own_flip() {
    timed(false, || {
        let app = App::with_vsync();
        spoil(OddTiming::LosesResults);
        eventually("twelve are reported", || {
            app.frame();
            app.latency.reports().len() >= 12
        });
        for report in &app.latency.reports()[..12] {
            let is_lost = report.id.get().is_multiple_of(4);
            assert_eq!(report.flip.is_none(), is_lost, "{report:?}");
        }
    });
}

#[test]
fn a_present_that_finds_the_queue_full_is_not_sent_again() {
    timed(true, || {
        // The driver says that it has made the queue, and has not.
        let function = Function::SetSwapchainPresentTimingQueueSizeEXT;
        Layer::get().inject(Fault::fail(function, VkResult::SUCCESS));
        let app = App::with_vsync();
        let calls = Calls::during(|| app.frames(1));
        assert_eq!(calls.presents().len(), 1);
        assert!(calls.0.iter().any(|event| event.result == QUEUE_FULL));
        run_until_clock(&app, FlipClock::PresentWait);
        app.run_until_a_flip();
    });
}

#[test]
fn a_domain_that_counts_ticks_is_passed_over() {
    timed(false, || {
        spoil(OddTiming::TicksFirst);
        App::with_vsync().run_until_a_flip();
    });
}

#[test]
fn variable_refresh_with_an_interval_of_zero_is_not_taken_for_a_fixed_rate() {
    let config = Config {
        display: Display::variable(100.0),
        ..with_timing(Backend::Software)
    };
    unvalidated(config, || {
        spoil(OddTiming::NoInterval);
        let app = App::with_vsync();
        app.latency.set_frame_limit(Some(ms(25)));
        // Stutters are counted only at a fixed rate.
        eventually("twenty timed flips in a row count no stutters", || {
            app.frame();
            let reports = app.latency.reports();
            let is_free = |it: &FrameReport| it.flip.is_some() && it.stutters.is_none();
            // The first flips count none on any display, since its rate is not yet known to be fixed.
            let mut runs = reports.windows(20).skip(40);
            runs.any(|run| run.iter().all(is_free))
        });
        let clock = app.latency.status().display_clock;
        assert_eq!(clock, Some(FlipClock::PresentTiming));
    });
}

#[test]
fn an_error_from_any_of_its_calls_stops_no_frame() {
    for function in CALLS {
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
fn an_unused_fork_asks_for_no_times_and_sends_no_id() {
    unvalidated(with_timing(Backend::Nvidia), || {
        // Any call of these would count as a hit.
        for function in CALLS {
            Layer::get().inject(Fault::delay(function, ms(0)));
        }
        let window = Gpu::open().window(wgpu::PresentMode::Fifo);
        assert_eq!(chains(|| (0..5).for_each(|_| window.draw())), [[]]);
        assert_eq!(Layer::get().totals().fault_hits, 0);
    });
}

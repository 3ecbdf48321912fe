//! Each rule that the layer checks, broken on purpose.

use std::time::Duration;

use ash::{khr, nv, vk};
use latency_rig::*;

use crate::app::{Adapter, App, FIFO, IMMEDIATE};

fn unvalidated(case: impl FnOnce()) {
    isolated(Options::default().validation(false), case);
}

/// Takes the violations so far, which must be these.
#[track_caller]
fn broke(expected: &[&str]) {
    let found = Layer::get().take_violations();
    let matches =
        std::iter::zip(&found, expected).all(|(found, text)| found.message.contains(text));
    assert!(
        matches && found.len() == expected.len(),
        "expected {expected:?}, found {found:#?}"
    );
}

fn submit_tagged(app: &App, id: u64) {
    let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(id);
    app.submit(vk::SubmitInfo::default().push_next(&mut tag))
        .unwrap();
}

/// Runs `second` while another thread is held up inside `first`'s call of `function`.
fn overlap(function: Function, first: impl FnOnce() + Send, second: impl FnOnce()) {
    let layer = Layer::get();
    let hits = layer.totals().fault_hits;
    layer.inject(Fault::delay(function, Duration::from_secs(1)).times(1));
    std::thread::scope(|scope| {
        scope.spawn(first);
        while layer.totals().fault_hits == hits {
            std::thread::yield_now();
        }
        second();
    });
}

#[test]
fn extensions_need_enabling_once_and_with_their_prerequisites() {
    unvalidated(|| {
        let open = |extensions: &[_]| Adapter::new().open(extensions).unwrap();
        open(&[khr::swapchain::NAME, khr::swapchain::NAME]);
        broke(&["VK_KHR_swapchain is in the extension list twice"]);
        open(&[nv::low_latency2::NAME, khr::present_wait::NAME]);
        broke(&[
            "low_latency2 needs VK_KHR_present_id",
            "present_wait needs VK_KHR_present_id",
        ]);

        let app = open(&[khr::swapchain::NAME]);
        let window = app.window(FIFO);
        submit_tagged(&app, 1);
        broke(&["VK_NV_low_latency2 is used and not enabled"; 2]);
        app.show(&window, 1).unwrap();
        broke(&["VK_KHR_present_id is used", "presentId feature is used"]);
        let _ = app.wait_for_present(&window, 1, Duration::ZERO);
        broke(&["VK_KHR_present_wait is used", "presentWait feature is used"]);
    });
}

#[test]
fn ids_and_tags_only_go_up() {
    unvalidated(|| {
        let app = App::new();
        [2, 2, 0, 3]
            .into_iter()
            .for_each(|id| submit_tagged(&app, id));
        broke(&[]);
        submit_tagged(&app, 2);
        broke(&["tag went down from 3 to 2"]);
        let window = app.window(IMMEDIATE);
        [5, 0, 5]
            .into_iter()
            .for_each(|id| assert_eq!(app.show(&window, id), Ok(false)));
        broke(&["present id 5 does not increase"]);
    });
}

#[test]
fn arguments_are_checked() {
    unvalidated(|| {
        let app = App::new();
        let window = app.window(IMMEDIATE);
        app.frame(&window, 1);
        let [mut first, mut second] = [vk::LatencySubmissionPresentIdNV::default(); 2];
        app.submit(
            vk::SubmitInfo::default()
                .push_next(&mut first)
                .push_next(&mut second),
        )
        .unwrap();
        broke(&["is in the pNext chain twice"]);
        let _ = app.wait_for_present(&window, 1, Duration::ZERO);
        broke(&["only FIFO modes"]);

        let mut untyped = [vk::LatencyTimingsFrameReportNV {
            s_type: vk::StructureType::from_raw(0),
            ..Default::default()
        }];
        let sleep_on = |semaphore| vk::LatencySleepInfoNV::default().signal_semaphore(semaphore);
        // SAFETY: these calls end in the layer, which reports them.
        unsafe {
            app.latency
                .set_latency_sleep_mode(window.handle, None)
                .unwrap();
            app.latency.get_latency_timings(
                window.handle,
                &mut vk::GetLatencyMarkerInfoNV::default().timings(&mut untyped),
            );
            app.latency
                .latency_sleep(window.handle, &sleep_on(app.timeline()))
                .unwrap();
            let binary = sleep_on(app.semaphore(vk::SemaphoreType::BINARY));
            assert!(app.latency.latency_sleep(window.handle, &binary).is_err());
            app.latency
                .queue_notify_out_of_band(app.queue, &Default::default());
        }
        broke(&[
            "mode is null",
            "has no sType",
            "already reached",
            "not a live timeline",
            "only queue",
        ]);
    });
}

#[test]
fn latency_calls_need_a_current_swapchain_that_opted_in() {
    unvalidated(|| {
        let app = App::new();
        let plain = app
            .swapchain(app.surface_on(&VirtualWindow::new()), FIFO, false, None)
            .unwrap();
        app.sleep(&plain);
        broke(&["did not opt in"]);

        let old = app.window(FIFO);
        Layer::get().inject(Fault::fail(
            Function::CreateSwapchainKHR,
            VkResult::ERROR_SURFACE_LOST_KHR,
        ));
        assert!(app.swapchain(old.surface, FIFO, true, Some(&old)).is_err());
        app.mark(&old, 1, &[Marker::SIMULATION_START]);
        let _ = app.wait_for_present(&old, 1, Duration::ZERO);
        broke(&["is retired"; 2]);
        app.destroy(&old);
        app.mark(&old, 1, &[Marker::SIMULATION_END]);
        broke(&["is destroyed"]);
    });
}

#[test]
fn races_are_seen_from_either_side() {
    unvalidated(|| {
        let app = App::new();
        let mark = |window| app.mark(window, 1, &[Marker::SIMULATION_START]);
        let (first, second) = (app.window(FIFO), app.window(FIFO));
        overlap(
            Function::SetLatencyMarkerNV,
            || mark(&first),
            || app.destroy(&first),
        );
        overlap(
            Function::DestroySwapchainKHR,
            || app.destroy(&second),
            || mark(&second),
        );
        broke(&["overlaps the swapchain's destruction"; 2]);
        let third = app.window(FIFO);
        let draw = || assert!(app.draw(&third).is_ok());
        overlap(Function::AcquireNextImageKHR, draw, || mark(&third));
        broke(&[]);
        overlap(Function::AcquireNextImageKHR, draw, draw);
        broke(&["another thread is using the same swapchain"]);
        let submit = || app.submit(Default::default()).unwrap();
        overlap(Function::QueueSubmit, submit, submit);
        broke(&["another thread is using the same VkQueue"]);
    });
}

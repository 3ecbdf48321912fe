//! The harness fails whenever it should.

use std::time::Duration;

use ash::vk;
use latency_rig::*;

use crate::app::{Adapter, App, IMMEDIATE};

#[track_caller]
fn fails_with(text: &str, options: Options, case: impl FnOnce()) {
    let failure = try_isolated(options, case).expect_err("the case passed");
    assert!(failure.contains(text), "{failure}");
}

#[test]
fn an_invalid_call_fails_the_test_unless_it_is_expected() {
    const RULE: &str = "VUID-VkBufferCreateInfo-size-00912";
    let empty_buffer = || {
        let app = App::new();
        let info = vk::BufferCreateInfo::default().usage(vk::BufferUsageFlags::TRANSFER_SRC);
        // SAFETY: the size breaks a rule on purpose, in a way that lavapipe tolerates.
        unsafe {
            app.device.destroy_buffer(
                app.device.create_buffer(&info, None).unwrap_or_default(),
                None,
            )
        };
    };
    isolated(Options::default().expect_validation(RULE), empty_buffer);
    // Expecting some other message keeps validation on, even in a sanitizer run.
    fails_with(
        RULE,
        Options::default().expect_validation("vkCreateDevice never fails so"),
        empty_buffer,
    );
    fails_with(
        "validation never said",
        Options::default().expect_validation(RULE),
        || drop(App::new()),
    );
}

#[test]
fn a_violation_fails_the_test() {
    fails_with("only FIFO modes", Options::default(), || {
        let app = App::new();
        let _ = app.wait_for_present(&app.window(IMMEDIATE), 1, Duration::ZERO);
    });
}

#[test]
fn a_panic_a_hang_or_an_early_exit_fails_the_test() {
    let quick = || Options::default().without_vulkan();
    fails_with("on purpose", quick(), || panic!("on purpose"));
    fails_with("another thread panicked", quick(), || {
        drop(std::thread::spawn(|| panic!()).join())
    });
    fails_with("did not run the case", quick(), || std::process::exit(0));
    fails_with("hung", quick().timeout(Duration::from_millis(300)), || {
        loop {
            std::thread::park()
        }
    });
}

#[test]
fn a_test_fails_if_a_layer_was_left_out() {
    fails_with("no Vulkan instance", Options::default(), || ());
    let only_ours = Options::default()
        .expect_validation("")
        .env("VK_INSTANCE_LAYERS", LAYER_NAME);
    fails_with("validation was not loaded", only_ours, || {
        drop(Adapter::new())
    });
}

#[test]
fn each_case_has_its_own_process_and_variables() {
    let case = |value: &str| {
        isolated(
            Options::default().without_vulkan().env("GREETING", value),
            || (std::process::id(), std::env::var("GREETING").unwrap()),
        )
    };
    let (first, second) = (case("one"), case("two"));
    assert_ne!(first.0, second.0);
    assert_eq!([first.1, second.1], ["one", "two"]);
}

#[test]
fn xvfb_takes_a_display_of_its_own() {
    system::Task::Tests.check().unwrap();
    let (first, second) = (Xvfb::start().unwrap(), Xvfb::start().unwrap());
    assert_ne!(first.display(), second.display());
}

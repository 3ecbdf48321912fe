//! wgpu never tells hal that it has given a device up. Each sign of it wakes a sleeping frame.

use super::*;

/// Checks that `end` wakes a frame under an endless limit, and turns the handle inert.
fn assert_ends(latency: LowLatency, end: impl FnOnce()) {
    latency.set_frame_limit(Some(Duration::MAX));
    let sleeping = latency.clone();
    let sleeper = fall_asleep(move || drop(sleeping.begin_frame()));
    end();
    eventually("the frame wakes", || sleeper.is_finished());
    let status = latency.status();
    assert_eq!(
        (status.backend, status.reason),
        (None, Some(Reason::DeviceGone))
    );
    eventually("our threads end", || our_threads() == 0);
}

#[test]
fn a_destroyed_device_turns_inert_with_its_queue_while_a_buffer_keeps_it_alive() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let (latency, _buffer) = (LowLatency::new(&gpu.queue), gpu.buffer());
        drop(latency.begin_frame());
        assert_ends(latency, || {
            gpu.device.destroy();
            drop(gpu);
        });
        assert_eq!(Layer::get().counts().devices, 1);
    });
}

#[test]
fn each_error_on_which_wgpu_gives_the_device_up_turns_the_handle_inert() {
    type Case = (Function, fn(&App));
    // wgpu panics on a failed poll.
    fn poll(app: &App, kind: wgpu::PollType) {
        let poll = std::panic::AssertUnwindSafe(|| app.gpu.device.poll(kind));
        assert!(!matches!(std::panic::catch_unwind(poll), Ok(Ok(_))));
    }
    let cases: [Case; 5] = [
        (Function::QueueSubmit, |app| app.gpu.submit()),
        (Function::AcquireNextImageKHR, |app| {
            drop(app.window.acquire())
        }),
        (Function::QueuePresentKHR, |app| app.window.draw()),
        (Function::GetSemaphoreCounterValue, |app| {
            poll(app, wgpu::PollType::Poll)
        }),
        (Function::WaitSemaphores, |app| {
            poll(app, wgpu::PollType::wait_indefinitely())
        }),
    ];
    isolated(losing(Options::new(machine(Backend::Software))), || {
        for (function, call) in cases {
            println!("{} fails", function.name());
            let app = App::open();
            let _errors = app.gpu.count_errors();
            app.frame();
            eventually("it is reported", || app.latency.reports().len() == 1);
            let memory = VkResult::ERROR_OUT_OF_DEVICE_MEMORY;
            let this_thread = std::thread::current();
            let fault = Fault::fail(function, memory).on_threads(this_thread.name().unwrap());
            assert_ends(app.latency.clone(), || {
                Layer::get().inject(fault.times(1));
                call(&app);
            });
        }
    });
}

#[test]
fn a_destroyed_device_turns_inert_at_once_where_wgpu_lets_that_be_seen() {
    isolated(
        leaving_a_sleep(Options::new(machine(Backend::Nvidia))),
        || {
            let app = App::open();
            app.frame();
            if MAJOR >= 31 {
                assert_ends(app.latency.clone(), || {
                    app.gpu.device.destroy();
                    app.latency.status();
                });
            } else {
                app.gpu.device.destroy();
                drop(app.latency.begin_frame());
                assert_eq!(app.latency.status().backend, Some(Backend::Nvidia));
            }
        },
    );
}

//! The exported function through which the rig reaches the layer.

use std::ffi::c_void;
use std::mem::take;

use latency_test_protocol::{Reply, Request};
use serde_json::to_vec;

use crate::base::faults::FAULTS;
use crate::base::journal::{COUNTS, EVENTS, FLIPS, TOTALS, VIOLATIONS};
use crate::base::settings::{SETTINGS, config};
use crate::device::Device;
use crate::window::swapchain::Swapchain;

/// See [`latency_test_protocol::Control`].
///
/// # Safety
/// `json` points to `length` bytes, and `reply` may be called with `context`.
#[unsafe(no_mangle)]
unsafe extern "C" fn latency_layer_control(
    json: *const u8,
    length: usize,
    reply: Reply,
    context: *mut c_void,
) {
    // SAFETY: the caller's promise.
    let json = unsafe { std::slice::from_raw_parts(json, length) };
    let answer = serde_json::from_slice(json)
        .and_then(answer)
        .expect("the rig and the test layer were built from different sources");
    // SAFETY: the caller's promise; `answer` outlives the call.
    unsafe { reply(context, answer.as_ptr(), answer.len()) };
}

fn answer(request: Request) -> serde_json::Result<Vec<u8>> {
    match request {
        Request::SetConfig(config) => {
            let mut settings = SETTINGS.write();
            settings.gpu_time = config.modelled_gpu.unwrap_or(settings.gpu_time);
            settings.config = config;
        }
        Request::SetQuirks(quirks) => SETTINGS.write().quirks = quirks,
        Request::SetGpuTime(time) => SETTINGS.write().gpu_time = time,
        Request::Inject(fault) => FAULTS.lock().push(fault),
        Request::ClearFaults => FAULTS.lock().clear(),
        Request::LoseDevices => Device::lose_all(),
        Request::Config => return to_vec(&config()),
        Request::Events => return to_vec(&snapshot(&EVENTS)),
        Request::TakeEvents => {
            let events = take(&mut *EVENTS.lock());
            return to_vec(&events);
        }
        Request::Violations => return to_vec(&snapshot(&VIOLATIONS)),
        Request::TakeViolations => return to_vec(&take(&mut *VIOLATIONS.lock())),
        Request::TakeFlips => {
            Swapchain::all()
                .iter()
                .for_each(|swapchain| swapchain.display.catch_up());
            let mut flips = Vec::from(take(&mut *FLIPS.lock()));
            flips.sort_by_key(|flip| flip.presented);
            return to_vec(&flips);
        }
        Request::Counts => return to_vec(&*COUNTS.lock()),
        Request::Totals => return to_vec(&*TOTALS.lock()),
    }
    to_vec(&())
}

/// A copy, so that the application is not held up while it is serialised.
fn snapshot<T: Clone>(list: &parking_lot::Mutex<Vec<T>>) -> Vec<T> {
    list.lock().clone()
}

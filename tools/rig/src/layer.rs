//! Controls the layer from inside a process that runs under it.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::Duration;

use latency_test_protocol::{
    CONTROL_SYMBOL, Config, Control, Counts, Event, Fault, Flip, LAYER_NAME, Quirks, Request,
    Totals, Violation,
};
use serde::de::DeserializeOwned;

use crate::files::LIBRARY_VARIABLE;

/// The layer in this process. It may be used before any Vulkan instance exists, and after.
#[derive(Clone, Copy, Debug)]
pub struct Layer(Control);

fn is_listed(layer: &str) -> bool {
    std::env::var("VK_INSTANCE_LAYERS")
        .is_ok_and(|layers| layers.split(':').any(|name| name == layer))
}

impl Layer {
    /// Whether this process was started under the layer.
    pub fn is_active() -> bool {
        is_listed(LAYER_NAME) && std::env::var_os(LIBRARY_VARIABLE).is_some()
    }

    /// The handle.
    ///
    /// # Panics
    /// If this process was not started under the layer.
    pub fn get() -> Self {
        static LAYER: OnceLock<Layer> = OnceLock::new();
        *LAYER.get_or_init(|| {
            assert!(
                Self::is_active(),
                "this process is not under the test layer: use `isolated` or `Launch`"
            );
            let path = std::env::var_os(LIBRARY_VARIABLE).unwrap_or_default();
            // SAFETY: the library is the test layer, which runs nothing on loading and exports the
            // symbol with this type. It is leaked, so the function stays valid.
            unsafe {
                let library = libloading::Library::new(path).expect("the test layer loads");
                let library = Box::leak(Box::new(library));
                Self(
                    *library
                        .get(CONTROL_SYMBOL.as_bytes())
                        .expect("the library is the test layer"),
                )
            }
        })
    }

    fn ask<T: DeserializeOwned>(self, request: Request) -> T {
        unsafe extern "C" fn keep(context: *mut c_void, json: *const u8, length: usize) {
            // SAFETY: `context` is the vector below, and the layer passes `length` bytes.
            unsafe {
                (*context.cast::<Vec<u8>>()).extend(std::slice::from_raw_parts(json, length))
            };
        }
        let json = serde_json::to_vec(&request).expect("requests serialise");
        let mut reply = Vec::<u8>::new();
        // SAFETY: both buffers outlive the call, and `keep` expects this context.
        unsafe { (self.0)(json.as_ptr(), json.len(), keep, (&raw mut reply).cast()) };
        serde_json::from_slice(&reply)
            .expect("the rig and the test layer come from the same source")
    }

    /// The current settings.
    pub fn config(self) -> Config {
        self.ask(Request::Config)
    }

    /// Replaces the settings, for adapters, devices and swapchains that come afterwards.
    ///
    /// # Panics
    /// If functions are to be missing under Khronos validation, which would supply its own.
    pub fn set_config(self, config: Config) {
        assert!(
            config.missing_functions.is_empty() || !is_listed(crate::validation::NAME),
            "Khronos validation hides missing functions: turn it off for this test",
        );
        self.ask(Request::SetConfig(config))
    }

    /// Replaces the quirks, at once.
    pub fn set_quirks(self, quirks: Quirks) {
        self.ask(Request::SetQuirks(quirks))
    }

    /// Sets how long each later submit takes on devices that have a modelled GPU.
    pub fn set_gpu_time(self, time: Duration) {
        self.ask(Request::SetGpuTime(time))
    }

    /// Adds a fault to those in force.
    pub fn inject(self, fault: Fault) {
        self.ask(Request::Inject(fault))
    }

    /// Removes all faults. Lost devices stay lost.
    pub fn clear_faults(self) {
        self.ask(Request::ClearFaults)
    }

    /// Loses every device that exists, ending the waits in progress. Later devices work.
    pub fn lose_devices(self) {
        self.ask(Request::LoseDevices)
    }

    /// The calls that have returned, in that order.
    pub fn events(self) -> Vec<Event> {
        self.ask(Request::Events)
    }

    /// As [`Self::events`], and empties the log.
    pub fn take_events(self) -> Vec<Event> {
        self.ask(Request::TakeEvents)
    }

    /// The rules that have been broken.
    pub fn violations(self) -> Vec<Violation> {
        self.ask(Request::Violations)
    }

    /// As [`Self::violations`], and forgets them, so that they do not fail the test.
    pub fn take_violations(self) -> Vec<Violation> {
        self.ask(Request::TakeViolations)
    }

    /// The presents that have been shown or dropped since the last call, in the order they were
    /// made. The latest 8,192 are kept, whether or not the log is on.
    pub fn take_flips(self) -> Vec<Flip> {
        self.ask(Request::TakeFlips)
    }

    /// The application's live Vulkan objects.
    pub fn counts(self) -> Counts {
        self.ask(Request::Counts)
    }

    /// Running totals, among them how many calls faults have hit.
    pub fn totals(self) -> Totals {
        self.ask(Request::Totals)
    }
}

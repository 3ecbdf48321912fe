//! What every watched call goes through: faults on the way in, the log on the way out.

use std::ffi::CStr;

use ash::vk;
use latency_test_protocol::{Call, Effect, Event, Function, Timestamp};

use crate::base::{faults, journal};
use crate::device::Device;

/// A call in progress.
pub struct Witness<'a> {
    function: Function,
    device: Option<&'a Device>,
    began: Timestamp,
    injected: Option<vk::Result>,
}

impl<'a> Witness<'a> {
    /// Applies the faults that hit this call. Give the device if its loss should fail the call.
    pub fn begin(function: Function, device: Option<&'a Device>) -> Self {
        let began = Timestamp::now();
        let mut injected = None;
        for effect in faults::effects_on(function) {
            match effect {
                Effect::Return(result) => injected = Some(result.into()),
                Effect::Delay(time) => std::thread::sleep(time),
                Effect::LoseDevice => match device {
                    Some(device) => device.lose(),
                    None => Device::lose_all(),
                },
            }
        }
        Self {
            function,
            device,
            began,
            injected,
        }
    }

    /// The result that the call must return instead of doing its work.
    pub fn refusal(&self) -> Option<vk::Result> {
        if self.device.is_some_and(Device::is_lost) {
            return Some(vk::Result::ERROR_DEVICE_LOST);
        }
        self.injected
            .filter(|&result| result != vk::Result::SUBOPTIMAL_KHR)
    }

    /// Does the call's work unless it is refused. A suboptimal call still does its work.
    pub fn run(&self, work: impl FnOnce() -> vk::Result) -> vk::Result {
        match self.refusal().unwrap_or_else(work) {
            vk::Result::SUCCESS => self.injected.unwrap_or(vk::Result::SUCCESS),
            vk::Result::ERROR_DEVICE_LOST => {
                if let Some(device) = self.device.filter(|device| device.is_lost()) {
                    // The caller may now destroy what the driver is still using.
                    device.lose();
                }
                vk::Result::ERROR_DEVICE_LOST
            }
            other => other,
        }
    }

    /// Logs the call, and hands its result back.
    pub fn end(&self, result: vk::Result, call: impl FnOnce() -> Call) -> vk::Result {
        if journal::is_listening() {
            journal::event(Event {
                thread: journal::this_thread(),
                began: self.began,
                ended: Timestamp::now(),
                result: result.into(),
                call: call(),
            });
        }
        result
    }

    /// Logs a call that returns nothing.
    pub fn end_void(&self, call: impl FnOnce() -> Call) {
        let _ = self.end(vk::Result::SUCCESS, call);
    }

    /// Records a violation unless the application enabled `extension`.
    pub fn require_extension(&self, device: &Device, extension: &CStr) {
        self.require(
            device.has(extension),
            format_args!("{} is used and not enabled", extension.to_string_lossy()),
        );
    }

    /// Records a violation unless `rule_kept`.
    pub fn require(&self, rule_kept: bool, otherwise: impl std::fmt::Display) {
        if !rule_kept {
            journal::violation(self.function, otherwise);
        }
    }
}

//! Compares the logs of two runs.

use std::collections::HashMap;

use latency_test_protocol::{Call, Event, Handle};
use serde_json::Value;

/// One line for each event, without its times and thread, and with handles numbered in order of
/// appearance. A handle that the driver reuses for a new object gets a new number.
pub fn normalised(events: &[Event]) -> Vec<String> {
    let mut names = Names::default();
    let line = |event: &Event| {
        if let Some(handle) = created(&event.call) {
            names.numbers.remove(&String::from(handle));
        }
        let mut call = serde_json::to_value(&event.call).expect("calls serialise");
        names.replace(&mut call);
        format!("{call} -> {:?}", event.result)
    };
    events.iter().map(line).collect()
}

/// Describes the first place where two logs differ once [`normalised`].
pub fn first_difference(left: &[Event], right: &[Event]) -> Option<String> {
    let (left, right) = (normalised(left), normalised(right));
    let index =
        (0..left.len().max(right.len())).find(|&index| left.get(index) != right.get(index))?;
    let [left, right] =
        [&left, &right].map(|log| log.get(index).map_or("the end of the log", String::as_str));
    Some(format!(
        "call {index} differs:\n  left:  {left}\n  right: {right}"
    ))
}

fn created(call: &Call) -> Option<Handle> {
    match call {
        Call::CreateDevice { device, .. } => Some(*device),
        Call::CreateSemaphore { semaphore, .. } => Some(*semaphore),
        Call::CreateFence { fence } => Some(*fence),
        Call::CreateSwapchain(creation) => Some(creation.swapchain),
        _ => None,
    }
}

#[derive(Default)]
struct Names {
    numbers: HashMap<String, usize>,
    issued: usize,
}

impl Names {
    fn replace(&mut self, value: &mut Value) {
        match value {
            Value::String(text) if text.starts_with("0x") && text != "0x0" => {
                let number = self.numbers.entry(text.clone()).or_insert_with(|| {
                    self.issued += 1;
                    self.issued
                });
                *text = format!("#{number}");
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.replace(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.replace(field)),
            _ => {}
        }
    }
}

//! The Khronos validation layer: how to load it, and how to read what it prints.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use latency_test_protocol::{ANNOUNCE_SIGNALS_VARIABLE, LOSS_NOTICE};
use serde_json::Value;

use crate::{files, system};

pub(crate) const NAME: &str = "VK_LAYER_KHRONOS_validation";
/// The first Vulkan header with VK_NV_low_latency2.
const FIRST_WITH_LOW_LATENCY: [u32; 3] = [1, 3, 266];

/// Handles are left unwrapped so that the test layer logs the ones that the application holds.
const SETTINGS: &str = "\
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG
khronos_validation.log_filename = stdout
khronos_validation.report_flags = error,warn
khronos_validation.enable_message_limit = false
khronos_validation.duplicate_message_limit = 0
";
const KEEP_HANDLES: &str = "khronos_validation.unique_handles = false\n";
const KEEP_HANDLES_OLD: &str =
    "khronos_validation.disables = VK_VALIDATION_FEATURE_DISABLE_UNIQUE_HANDLES_EXT\n";
/// The first release that has dropped the `disables` setting in favour of one for each feature.
const FIRST_WITH_NAMED_SETTINGS: [u32; 3] = [1, 3, 275];

pub(crate) struct Validation {
    manifest: Value,
}

impl Validation {
    pub fn find() -> Result<Self> {
        let path = system::validation_manifest()?;
        let mut manifest: Value = serde_json::from_slice(&std::fs::read(&path)?)
            .with_context(|| format!("cannot read {}", path.display()))?;
        // conda-forge's manifest gives a bare file name, which would find the system's library.
        let library = &mut manifest["layer"]["library_path"];
        let own = path
            .ancestors()
            .nth(4)
            .zip(library.as_str())
            .map(|(prefix, name)| prefix.join("lib").join(name));
        if let Some(own) = own.filter(|own| own.exists()) {
            *library = own.to_string_lossy().into();
        }
        Ok(Self { manifest })
    }

    pub fn version(&self) -> &str {
        self.manifest["layer"]["api_version"]
            .as_str()
            .unwrap_or_default()
    }

    fn is_at_least(&self, version: [u32; 3]) -> bool {
        self.version()
            .split('.')
            .map(|part| part.parse().unwrap_or(0))
            .ge(version)
    }

    pub fn knows_low_latency(&self) -> bool {
        self.is_at_least(FIRST_WITH_LOW_LATENCY)
    }

    /// Makes the layer print to `command`'s standard output, and returns its manifest's folder.
    pub fn configure(&self, command: &mut Command) -> Result<PathBuf> {
        let handles = if self.is_at_least(FIRST_WITH_NAMED_SETTINGS) {
            KEEP_HANDLES
        } else {
            KEEP_HANDLES_OLD
        };
        let name = "vk_layer_settings.txt";
        command.env(
            "VK_LAYER_SETTINGS_PATH",
            files::publish(name, [SETTINGS, handles].concat())?.join(name),
        );
        match self.knows_low_latency() {
            true => command.env_remove(ANNOUNCE_SIGNALS_VARIABLE),
            false => command.env(ANNOUNCE_SIGNALS_VARIABLE, "1"),
        };
        files::publish("validation.json", self.manifest.to_string())
    }

    /// The errors and warnings in a program's output, less those that are the validator's mistake.
    pub fn messages(&self, output: &str) -> Vec<String> {
        let is_start = |line: &str| {
            line.contains("Validation Error: [") || line.contains("Validation Warning: [")
        };
        let (mut messages, mut lost) = (Vec::new(), false);
        let mut lines = output.lines().peekable();
        while let Some(line) = lines.next() {
            lost |= line.contains(LOSS_NOTICE);
            if !is_start(line) {
                continue;
            }
            // Newer layers put the explanation on the line after the message's name.
            let explanation = lines.peek().filter(|line| !is_start(line)).unwrap_or(&"");
            let message = format!("{line}\n{explanation}");
            let is_mistake = is_about_sharing_a_swapchain(&message)
                || (lost && is_about_unfinished_work(&message))
                || (!self.knows_low_latency() && is_from_ignorance(&message));
            if !is_mistake {
                messages.push(message);
            }
        }
        messages
    }
}

/// Latency calls and present wait may overlap acquire and present. The validation layer reports
/// that, and names only one of the two calls, so the test layer checks swapchains' threads instead.
fn is_about_sharing_a_swapchain(message: &str) -> bool {
    message.contains("object of type VkSwapchainKHR is simultaneously used")
}

/// Vulkan counts a lost device's work as finished. The validation layer does not.
fn is_about_unfinished_work(message: &str) -> bool {
    ["is in use", "currently in use"]
        .iter()
        .any(|phrase| message.contains(phrase))
}

/// Whether an old layer says only that it has not heard of the extension or one of its structures.
fn is_from_ignorance(message: &str) -> bool {
    // The structures that go in chains: submit tag, swapchain opt-in and surface capabilities.
    const STRUCTURES: [u32; 3] = [1_000_505_005, 1_000_505_007, 1_000_505_008];
    message.contains("Device Extension VK_NV_low_latency2 is not supported by this layer")
        || STRUCTURES
            .iter()
            .any(|kind| message.contains(&format!("unknown VkStructureType ({kind})")))
}

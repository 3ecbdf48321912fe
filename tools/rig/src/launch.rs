//! Puts a process under the layer.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use latency_test_protocol::{CONFIG_VARIABLE, Config, LAYER_NAME, LOG_VARIABLE};

use crate::validation::{self, Validation};
use crate::{Layer, files, system};

/// Which Vulkan driver a process gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Driver {
    /// Only lavapipe.
    #[default]
    Lavapipe,
    /// Whatever the machine has.
    AtHand,
}

/// How to run a process under the layer. The default is lavapipe with no validation.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The layer's first settings.
    pub config: Config,
    /// The driver beneath it.
    pub driver: Driver,
    /// Puts Khronos validation above it, printing to standard output. Without this, the process
    /// cannot find that layer even if it asks for it.
    pub validation: bool,
    /// A folder in which each process writes its log as JSON lines.
    pub log_folder: Option<PathBuf>,
}

impl Launch {
    /// Sets up `command`'s environment, building the layer first if need be.
    pub fn apply(&self, command: &mut Command) -> Result<()> {
        let library = files::layer_library()?;
        let mut layers = vec![(LAYER_NAME, files::manifest_folder(&library)?)];
        if self.validation {
            layers.insert(
                0,
                (validation::NAME, Validation::find()?.configure(command)?),
            );
        }
        let (names, folders): (Vec<_>, Vec<_>) = layers.into_iter().unzip();
        command
            .env("VK_INSTANCE_LAYERS", names.join(":"))
            .env("VK_LAYER_PATH", std::env::join_paths(folders)?)
            .env_remove("VK_LOADER_LAYERS_DISABLE")
            .env(files::LIBRARY_VARIABLE, library)
            .env(CONFIG_VARIABLE, serde_json::to_string(&self.config)?)
            // Mesa's device chooser would open the window system on its own account.
            .env("NODEVICE_SELECT", "1");
        if self.driver == Driver::Lavapipe {
            let manifest = system::lavapipe_manifest()?;
            command
                .env("VK_DRIVER_FILES", &manifest)
                .env("VK_ICD_FILENAMES", &manifest);
        }
        match &self.log_folder {
            Some(folder) => command.env(LOG_VARIABLE, folder),
            None => command.env_remove(LOG_VARIABLE),
        };
        Ok(())
    }

    /// Starts this program again under the layer, with the same arguments, and never returns. In
    /// a program that is already under the layer, it applies `config` and returns the handle.
    ///
    /// Call it early in `main`: whatever comes before it runs twice.
    pub fn reexec(&self) -> Result<Layer> {
        if Layer::is_active() {
            let layer = Layer::get();
            layer.set_config(self.config.clone());
            return Ok(layer);
        }
        Err(self.restart(&[]))
    }

    /// Replaces this process with the same program under the layer, with `more` arguments after
    /// its own. It returns only if that fails.
    pub fn restart(&self, more: &[&str]) -> anyhow::Error {
        let prepare = || {
            let mut command = Command::new(std::env::current_exe()?);
            self.apply(command.args(std::env::args_os().skip(1)).args(more))?;
            anyhow::Ok(command)
        };
        (prepare().map_or_else(|error| error, |mut command| command.exec().into()))
            .context("cannot start this program again under the test layer")
    }
}

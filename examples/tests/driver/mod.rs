//! Drives a windowed program from outside, with real X input. The Bevy plugin's tests use it too.

pub mod checks;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::time::{Duration, Instant};

use latency_rig::{Config, Display, Event, Launch, Record, Running, Xvfb, system};
use tempfile::TempDir;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A program that runs under the test layer, on an X server of its own.
pub struct Program {
    child: Running,
    xvfb: Xvfb,
    folder: TempDir,
    log: Option<BufReader<File>>,
    unfinished_line: String,
    /// The layer's log so far.
    pub events: Vec<Event>,
}

/// The layer as `verify` sets it up: real swapchains, and Reflex's calls emulated.
pub fn launch() -> Launch {
    Launch {
        config: Config {
            display: Display::PassThrough,
            log: false,
            ..Config::default()
        },
        ..Launch::default()
    }
}

impl Program {
    pub fn start(mut command: Command, mut launch: Launch) -> Self {
        system::Task::Tests.check().unwrap();
        let (folder, xvfb) = (TempDir::new().unwrap(), Xvfb::start().unwrap());
        let logs = launch.log_folder.insert(folder.path().join("layer"));
        fs::create_dir(logs).unwrap();
        for (name, _) in std::env::vars_os() {
            let is_given = command.get_envs().any(|given| given.0 == name);
            if name.to_string_lossy().starts_with("WGPU_") && !is_given {
                command.env_remove(name);
            }
        }
        launch.apply(&mut command).unwrap();
        xvfb.apply(&mut command);
        let output = File::create(folder.path().join("output")).unwrap();
        command.stdout(output.try_clone().unwrap()).stderr(output);
        Self {
            child: Running::start(&mut command).unwrap(),
            xvfb,
            folder,
            log: None,
            unfinished_line: String::new(),
            events: Vec::new(),
        }
    }

    /// Runs xdotool, which returns once the server has taken its input.
    pub fn xdotool(&self, arguments: &str) {
        let mut command = Command::new("xdotool");
        self.xvfb.apply(command.args(arguments.split(' ')));
        assert!(command.status().unwrap().success(), "xdotool {arguments}");
    }

    /// Runs an xdotool command on the program's window.
    pub fn on_window(&self, command: &str) {
        self.xdotool(&format!("search --onlyvisible --name . {command}"));
    }

    /// Waits until `look` finds something in the layer's log.
    pub fn wait_for<T>(&mut self, what: &str, mut look: impl FnMut(&[Event]) -> Option<T>) -> T {
        self.poll(what, |this| {
            let ended = this.child.status();
            this.read_log();
            let found = look(&this.events);
            assert!(found.is_some() || ended.is_none(), "it ended before {what}");
            found
        })
    }

    /// Waits for a clean exit, and returns what the program printed.
    pub fn wait_for_exit(&mut self) -> String {
        let status = self.poll("its exit", |this| this.child.status());
        assert!(status.success(), "it ended with {status}");
        self.read_log();
        self.output()
    }

    fn poll<T>(&mut self, what: &str, mut look: impl FnMut(&mut Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = look(self) {
                return found;
            }
            assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn read_log(&mut self) {
        if self.log.is_none() {
            let file = self.folder.path().join("layer").read_dir().unwrap().next();
            self.log = file.map(|file| BufReader::new(File::open(file.unwrap().path()).unwrap()));
        }
        let Some(log) = &mut self.log else { return };
        // Only what is there now, since a fast program writes for as long as this reads.
        let length = log.get_ref().metadata().unwrap().len();
        while std::io::Seek::stream_position(log).unwrap() < length {
            log.read_line(&mut self.unfinished_line).unwrap();
            if self.unfinished_line.ends_with('\n') {
                match serde_json::from_str(&std::mem::take(&mut self.unfinished_line)).unwrap() {
                    Record::Event(event) => self.events.push(event),
                    Record::Violation(violation) => panic!("{violation}"),
                }
            }
        }
    }

    fn output(&self) -> String {
        let bytes = fs::read(self.folder.path().join("output")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // The test runner shows this after a failure.
        println!("The program printed:\n{}", self.output());
    }
}

//! Running other programs.

use std::{env, process::Command};

use anyhow::{Context, Result, bail, ensure};

/// The cargo that runs this program.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Ways to run a [`Command`] in which the wrong outcome is an error.
pub trait Run {
    /// Runs it with its output on the terminal. It must succeed.
    fn shown(&mut self) -> Result<()>;
    /// Returns its stdout followed by its stderr. It must succeed.
    fn succeeds(&mut self) -> Result<String>;
    /// Returns its stdout followed by its stderr. It must fail, and print each of `phrases`.
    fn fails_with(&mut self, phrases: &[&str]) -> Result<String>;
}

impl Run for Command {
    fn shown(&mut self) -> Result<()> {
        let status = self
            .status()
            .with_context(|| format!("starting `{}`", line(self)))?;
        ensure!(status.success(), "`{}` failed ({status})", line(self));
        Ok(())
    }

    fn succeeds(&mut self) -> Result<String> {
        let (success, text) = capture(self)?;
        ensure!(success, "`{}` failed:\n{text}", line(self));
        Ok(text)
    }

    fn fails_with(&mut self, phrases: &[&str]) -> Result<String> {
        let (success, text) = capture(self)?;
        ensure!(!success, "`{}` should have failed:\n{text}", line(self));
        if let Some(missing) = phrases.iter().find(|phrase| !text.contains(**phrase)) {
            bail!(
                "`{}` failed without saying `{missing}`:\n{text}",
                line(self)
            );
        }
        Ok(text)
    }
}

fn capture(command: &mut Command) -> Result<(bool, String)> {
    command.env("CARGO_TERM_COLOR", "never");
    let output = command
        .output()
        .with_context(|| format!("starting `{}`", line(command)))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok((output.status.success(), text))
}

fn line(command: &Command) -> String {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    words
        .map(|word| word.to_string_lossy())
        .collect::<Vec<_>>()
        .join(" ")
}

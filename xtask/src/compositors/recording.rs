//! Joins the lines that a program prints for its frames with the witness's flips.
//!
//! A program's line is `input TIME`, and then any of `render TIME`, `delta SECONDS`, `display TIME`
//! and `resumed`. `docs/testing.md` describes them, and `fixtures/witness.c` its own.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

/// One of the program's frames. Its moments count from 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    /// When it read its input.
    pub input: Duration,
    /// When its drawing began.
    pub render: Duration,
    /// The step that the library gave it.
    pub delta: Option<Duration>,
    /// When the library expected it on screen.
    pub expected: Option<Duration>,
    /// Whether it is the first after a wait for input.
    pub has_idled: bool,
    /// When it called present, if it did.
    pub presented: Option<Duration>,
    /// When the compositor showed it, if it did.
    pub shown: Option<Duration>,
}

pub struct Recording {
    /// In order, up to the last that the compositor has answered for.
    pub frames: Vec<Frame>,
    /// How many the last swapchain had.
    pub images: u32,
}

impl Recording {
    pub fn parse(output: &str, witness: &str) -> Result<Self> {
        let mut frames = Vec::new();
        for line in whole_lines(output).filter(|line| line.starts_with("input ")) {
            frames.push(frame(line).with_context(|| format!("in the program's line {line:?}"))?);
        }
        ensure!(
            !frames.is_empty(),
            "the program printed no line `input TIME`: see docs/testing.md"
        );
        frames.sort_by_key(|frame| frame.render);

        let mut images = 0;
        for line in whole_lines(witness) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["images", count] => images = count.parse()?,
                ["present", called] => credit(&mut frames, seconds(called)?, None),
                ["present", called, shown] => {
                    credit(&mut frames, seconds(called)?, Some(seconds(shown)?));
                }
                _ => bail!("the witness wrote {line:?}"),
            }
        }
        let last = frames.iter().rposition(|frame| frame.shown.is_some());
        frames.truncate(1 + last.context("the compositor showed none of the program's frames")?);
        let Frame { input, shown, .. } = frames[frames.len() - 1];
        ensure!(
            shown < Some(input + Duration::from_secs(3600)),
            "the program's times must be seconds since 1970, and its last is {input:?}"
        );
        Ok(Self { frames, images })
    }
}

/// A program that is killed may stop in mid-line.
fn whole_lines(text: &str) -> impl Iterator<Item = &str> {
    text[..text.rfind('\n').unwrap_or(0)].lines()
}

fn seconds(word: &str) -> Result<Duration> {
    let number = word.parse().ok();
    (number.and_then(|number| Duration::try_from_secs_f64(number).ok()))
        .with_context(|| format!("{word:?} is no number of seconds"))
}

fn frame(line: &str) -> Result<Frame> {
    let (mut frame, mut words) = (Frame::default(), line.split_whitespace());
    while let Some(name) = words.next() {
        let mut value = || seconds(words.next().unwrap_or_default());
        match name {
            "input" => frame.input = value()?,
            "render" => frame.render = value()?,
            "delta" => frame.delta = Some(value()?),
            "display" => frame.expected = Some(value()?),
            "resumed" => frame.has_idled = true,
            _ => bail!("{name:?} is none of render, delta, display and resumed"),
        }
    }
    frame.render = frame.render.max(frame.input);
    Ok(frame)
}

/// A present belongs to the last frame whose drawing began before it.
fn credit(frames: &mut [Frame], called: Duration, shown: Option<Duration>) {
    let begun = frames.partition_point(|frame| frame.render <= called);
    if let Some(frame) = frames[..begun].last_mut() {
        frame.presented = Some(called);
        frame.shown = frame.shown.or(shown);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flips(output: &str, witness: &str) -> Vec<Option<u64>> {
        let frames = Recording::parse(output, witness).unwrap().frames;
        Vec::from_iter(frames.iter().map(|frame| Some(frame.shown?.as_secs())))
    }

    #[test]
    fn a_frame_that_drew_nothing_or_was_dropped_takes_no_other_frames_flip() {
        let output = "hello\ninput 10\ninput 20\ninput 30\ninput 40\ninput 50\ninput 6";
        let witness = "images 3\npresent 5 7\npresent 31\npresent 11 35\npresent 41 55\n";
        assert_eq!(flips(output, witness), [Some(35), None, None, Some(55)]);
    }

    #[test]
    fn a_pipelined_frame_is_presented_after_the_next_has_read_its_input() {
        let output = "input 10 render 19\ninput 20 render 29\n";
        let witness = "present 25 40\npresent 35 50\n";
        assert_eq!(flips(output, witness), [Some(40), Some(50)]);
    }

    #[test]
    fn a_wrong_line_is_named() {
        let witness = "present 1800000001 1800000002\n";
        for (output, cause) in [
            ("ready\n", "printed no line"),
            ("input 1,5\n", "\"1,5\" is no number"),
            ("input 1 step 2\n", "\"step\" is none of"),
            ("input 12.5\n", "since 1970"),
        ] {
            let error = Recording::parse(output, witness).err().unwrap();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
        }
    }
}

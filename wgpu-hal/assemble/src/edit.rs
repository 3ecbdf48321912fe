//! What an edit is, and how a table of them is applied.

use std::ops::RangeInclusive;

use crate::error::{EditFailure, Problem};
use crate::{Major, Tree};

/// One change to upstream's source.
///
/// ```text
/// edit("queue state", "vulkan/mod.rs").after("pub struct Queue {", "\n    fork: fork::Queue,"),
/// edit("old submit", "vulkan/mod.rs").only(29..=30).replace("anchor", "our text"),
/// edit("glue", "vulkan/fork.rs").create(include_str!("../glue/vulkan.rs")),
/// ```
///
/// An anchor must occur exactly once in upstream's unedited file, so edits do not depend on each
/// other. Text is inserted as written. Insertions at one place come out in the table's order.
pub(crate) struct Edit {
    target: Target,
    action: Action,
    text: &'static str,
}

/// An edit that does not yet say what it does.
pub(crate) struct Target {
    name: &'static str,
    file: &'static str,
    majors: RangeInclusive<u32>,
}

#[derive(Clone, Copy)]
enum Action {
    Before(&'static str),
    After(&'static str),
    Replace(&'static str),
    Create,
}

/// Starts an edit of `file`, a path under upstream's `src/`, for every major.
pub(crate) const fn edit(name: &'static str, file: &'static str) -> Target {
    Target {
        name,
        file,
        majors: 0..=u32::MAX,
    }
}

impl Target {
    /// Limits the edit to these majors.
    pub(crate) const fn only(self, majors: RangeInclusive<u32>) -> Self {
        Self { majors, ..self }
    }

    /// Limits the edit to this major and later ones.
    pub(crate) const fn since(self, major: u32) -> Self {
        self.only(major..=u32::MAX)
    }

    /// Limits the edit to this major and earlier ones.
    pub(crate) const fn until(self, major: u32) -> Self {
        self.only(0..=major)
    }

    /// Puts `text` directly before `anchor`.
    pub(crate) const fn before(self, anchor: &'static str, text: &'static str) -> Edit {
        self.with(Action::Before(anchor), text)
    }

    /// Puts `text` directly after `anchor`.
    pub(crate) const fn after(self, anchor: &'static str, text: &'static str) -> Edit {
        self.with(Action::After(anchor), text)
    }

    /// Puts `text` in place of `anchor`.
    pub(crate) const fn replace(self, anchor: &'static str, text: &'static str) -> Edit {
        self.with(Action::Replace(anchor), text)
    }

    /// Adds a file that upstream does not have.
    pub(crate) const fn create(self, text: &'static str) -> Edit {
        self.with(Action::Create, text)
    }

    const fn with(self, action: Action, text: &'static str) -> Edit {
        Edit {
            target: self,
            action,
            text,
        }
    }
}

/// The bytes of a file that an edit's text takes the place of.
struct Splice<'a> {
    edit: &'a Edit,
    start: usize,
    end: usize,
}

impl Edit {
    fn path(&self) -> String {
        format!("src/{}", self.target.file)
    }

    fn failure(&self, problem: Problem) -> EditFailure {
        EditFailure {
            name: self.target.name,
            file: self.target.file,
            problem,
        }
    }

    fn locate(&self, upstream: &Tree) -> Result<Splice<'_>, Problem> {
        let source = upstream.text(&self.path());
        let find = |anchor: &'static str| {
            let found: Vec<_> = source
                .ok_or(Problem::NoFile)?
                .match_indices(anchor)
                .collect();
            match found[..] {
                [(start, _)] => Ok((start, start + anchor.len())),
                _ => Err(Problem::Matches {
                    anchor,
                    count: found.len(),
                }),
            }
        };
        let (start, end) = match self.action {
            Action::Before(anchor) => find(anchor).map(|(start, _)| (start, start))?,
            Action::After(anchor) => find(anchor).map(|(_, end)| (end, end))?,
            Action::Replace(anchor) => find(anchor)?,
            Action::Create if source.is_some() => return Err(Problem::FileExists),
            Action::Create => (0, 0),
        };
        Ok(Splice {
            edit: self,
            start,
            end,
        })
    }
}

/// Upstream's files with those of `edits` applied that are for `major`, or every edit that does not fit.
pub(crate) fn apply<'a>(
    edits: impl IntoIterator<Item = &'a Edit>,
    upstream: &Tree,
    major: Major,
) -> Result<Tree, Vec<EditFailure>> {
    let mut failures = Vec::new();
    let mut splices = Vec::new();
    for edit in edits
        .into_iter()
        .filter(|edit| edit.target.majors.contains(&major.0))
    {
        match edit.locate(upstream) {
            Ok(splice) => splices.push(splice),
            Err(problem) => failures.push(edit.failure(problem)),
        }
    }
    splices.sort_by_key(|splice| (splice.edit.target.file, splice.start, splice.end));

    let mut fork = upstream.clone();
    for in_file in splices.chunk_by(|a, b| a.edit.target.file == b.edit.target.file) {
        let path = in_file[0].edit.path();
        let source = upstream.text(&path).unwrap_or_default();
        let mut edited = String::new();
        let (mut copied, mut previous) = (0, "");
        for Splice { edit, start, end } in in_file {
            if *start < copied {
                failures.push(edit.failure(Problem::Overlaps(previous)));
                continue;
            }
            edited += &source[copied..*start];
            // rustc turns a checkout's CRLF into LF in literals, but not in `include_str!`.
            edited += &edit.text.replace("\r\n", "\n");
            (copied, previous) = (*end, edit.target.name);
        }
        fork.insert(path, edited + &source[copied..]);
    }
    if failures.is_empty() {
        Ok(fork)
    } else {
        Err(failures)
    }
}

#[cfg(test)]
mod tests;

//! Assembles the fork from upstream's crate and our edits.

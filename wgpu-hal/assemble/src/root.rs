//! Makes upstream's crate root fit for `include!`, which accepts no inner attributes.

/// Upstream's `lib.rs` in two parts.
pub(crate) struct Root {
    /// The crate's documentation, as Markdown.
    pub(crate) docs: String,
    /// The items, on the lines that they have upstream.
    pub(crate) items: String,
}

impl Root {
    /// Splits off the leading `//!` comments and drops the leading `#![...]` attributes. The fork's
    /// own root repeats `no_std`; the others only set lint levels and docs.rs options.
    pub(crate) fn split(source: &str) -> Self {
        let mut root = Self {
            docs: String::new(),
            items: String::new(),
        };
        let mut lines = source.split_inclusive('\n').peekable();
        let mut in_attribute = false;
        while let Some(line) = lines.next_if(|line| {
            in_attribute
                || line.trim().is_empty()
                || line.starts_with("//!")
                || line.starts_with("#![")
        }) {
            if let Some(doc) = line.strip_prefix("//!") {
                root.docs += doc.strip_prefix(' ').unwrap_or(doc);
            } else if !line.trim().is_empty() && !line.trim_start().starts_with("//") {
                in_attribute = !line.trim_end().ends_with(']');
            }
            root.items.push('\n');
        }
        root.items.extend(lines);
        root
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_keep_their_line_numbers() {
        let root = Root::split(
            "//! A\n//!\n//! B\n\n#![no_std]\n#![allow(\n    // see [this]\n    x\n)]\n/// C\nmod c;\n",
        );
        assert_eq!(root.docs, "A\n\nB\n");
        assert_eq!(root.items, "\n".repeat(9) + "/// C\nmod c;\n");
    }
}

//! Numbers as spreadsheets write them: with a decimal point or comma, and perhaps grouped digits.

use anyhow::{Context, Result, bail};

const UNKNOWN: [&str; 4] = ["", "NA", "N/A", "#N/A"];

/// A file's decimal mark, if any of its numbers shows which it is.
#[derive(Clone, Copy)]
pub struct Notation(Option<char>);

impl Notation {
    /// Goes by the cells that can be read in only one way, and by the majority, so that the error
    /// for a stray cell names that cell.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let (mut points, mut commas) = (0, 0);
        for cell in cells {
            match (read(cell, '.'), read(cell, ',')) {
                (Some(_), None) => points += 1,
                (None, Some(_)) => commas += 1,
                _ => {}
            }
        }
        Self((points + commas > 0).then_some(if commas > points { ',' } else { '.' }))
    }

    /// `None` for a timing that was not measured.
    pub fn parse(self, cell: &str) -> Result<Option<f64>> {
        if UNKNOWN.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
            return Ok(None);
        }
        let mark = self.0.unwrap_or('.');
        let number = read(cell, mark).with_context(|| {
            format!(
                "expected NA or a number from 0 up, written like this file's others: 16{mark}67"
            )
        })?;
        if self.0.is_none() && read(cell, ',') != Some(number) {
            bail!("that may mark decimals or thousands; save the log with four decimals");
        }
        Ok(Some(number))
    }
}

fn read(cell: &str, mark: char) -> Option<f64> {
    // Ten years in milliseconds. More is damage, and would overflow the sums.
    const LARGEST: f64 = 3.2e11;
    let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
    let is_separator = |c: char| matches!(c, '.' | ',' | '\'' | '’') || c.is_whitespace();
    let mut groups = whole.split(is_separator);
    let first = groups.next()?;
    let can_lead = (1..=3).contains(&first.len()) && !first.starts_with('0');
    if !groups.all(|group| can_lead && group.len() == 3) {
        return None;
    }
    let mut plain = whole.replace(is_separator, "");
    if !fraction.is_empty() {
        plain.extend([".", fraction]);
    }
    let number = plain.parse().ok()?;
    (0.0..=LARGEST).contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(cell: &str, neighbour: &str) -> Option<f64> {
        let notation = Notation::of([neighbour, neighbour, cell].into_iter());
        notation.parse(cell).ok().flatten()
    }

    #[test]
    fn the_other_cells_say_what_a_mark_means() {
        assert_eq!(parse("1,234", "0.5"), Some(1234.0));
        assert_eq!(parse("1,234", "0,5"), Some(1.234));
        assert_eq!(parse("1.234", "0,125"), Some(1234.0));
        assert_eq!(parse("1,234", "7"), None);
        assert_eq!(parse("1.234", "7"), None);
        assert_eq!(parse("16.67", "0,5"), None);
    }

    #[test]
    fn grouping_and_exponents_are_read() {
        for cell in [
            "1,234.5",
            "1.234,5",
            "1\u{a0}234,5",
            "1'234.5",
            "1,2345E+03",
        ] {
            assert_eq!(parse(cell, "7"), Some(1234.5), "{cell}");
        }
    }

    #[test]
    fn what_is_no_duration_is_refused() {
        for cell in ["-1", "inf", "NaN", "1e300", "12,34.5", "1.2.3", "5 ms", "."] {
            assert!(Notation(Some('.')).parse(cell).is_err(), "{cell}");
        }
    }
}

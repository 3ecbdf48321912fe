//! Numbers as spreadsheets write them: with a decimal point or comma, and perhaps grouped digits.

use anyhow::{Context, Result, bail};

const UNKNOWN: [&str; 4] = ["", "NA", "N/A", "#N/A"];
/// Ten years in milliseconds. More is damage, and would overflow the sums.
const LARGEST: f64 = 3.2e11;

/// A file's decimal mark, if any of its numbers shows which it is.
#[derive(Clone, Copy)]
pub struct Notation(Option<char>);

impl Notation {
    /// Goes by the cells that can be read in only one way, and by the majority, so that the error
    /// for a stray cell names that cell.
    ///
    /// With three decimals throughout there is no such cell. A mark that every time has is then
    /// the decimal one, or each would be over a second. So is a point between commas.
    pub fn of<'a>(times: impl Iterator<Item = &'a str>, delimiter: u8) -> Self {
        let times = Vec::from_iter(times.filter(|cell| !is_unknown(cell)));
        let needing = |mark, other| {
            let needs = |cell: &&&str| read(cell, mark).is_some() && read(cell, other).is_none();
            times.iter().filter(needs).count()
        };
        let having = |mark| times.iter().filter(|cell| cell.contains(mark)).count();
        Self(match (needing('.', ','), needing(',', '.')) {
            (0, 0) if having('.') == times.len() => Some('.'),
            (0, 0) if having(',') == times.len() => Some(','),
            (0, 0) => (delimiter == b',' && having(',') == 0).then_some('.'),
            (points, commas) => Some(if commas > points { ',' } else { '.' }),
        })
    }

    /// Whether `cell` is far too large, as an unsigned difference is that should have been negative.
    pub fn has_wrapped(self, cell: &str) -> bool {
        read(cell, self.0.unwrap_or('.')).is_some_and(|number| number > LARGEST)
    }

    /// `None` for a timing that was not measured.
    pub fn parse(self, cell: &str) -> Result<Option<f64>> {
        if is_unknown(cell) {
            return Ok(None);
        }
        let mark = self.0.unwrap_or('.');
        let number = read(cell, mark).filter(|&number| number <= LARGEST);
        let number = number.with_context(|| {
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

fn is_unknown(cell: &str) -> bool {
    UNKNOWN.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

fn read(cell: &str, mark: char) -> Option<f64> {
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
    (0.0..f64::INFINITY).contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(cell: &str, neighbour: &str) -> Option<f64> {
        let notation = Notation::of([neighbour, neighbour, cell].into_iter(), b';');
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

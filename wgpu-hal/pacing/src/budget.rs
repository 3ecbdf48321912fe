//! How much frame rate the user will give for lower latency.

use std::fmt;
use std::str::FromStr;

/// The share of the frame rate that pacing may cost: 3% unless you set it.
///
/// It is a cap. A steady load costs next to nothing whatever the budget. On an uneven load, a small
/// budget keeps the frame rate and a large one gives the least latency.
///
/// It is read from text such as `1`, `0.5%` or `0,5`, and prints as `0.5%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Budget {
    /// In hundredths of a percent.
    points: u16,
}

/// A budget that is no number from 0 to 50.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BudgetError;

impl Budget {
    pub(crate) const NONE: Self = Self { points: 0 };

    /// Whether it is so small that its user wants no visible cost at all.
    pub(crate) fn is_cautious(self) -> bool {
        self.percent() <= 0.5
    }

    /// That many percent, from 0 to 50, rounded to a hundredth.
    pub fn from_percent(percent: f64) -> Result<Self, BudgetError> {
        let points = (percent * 100.0).round() as u16;
        (0.0..=50.0)
            .contains(&percent)
            .then_some(Self { points })
            .ok_or(BudgetError)
    }

    /// The budget in percent.
    pub fn percent(self) -> f64 {
        f64::from(self.points) / 100.0
    }

    /// The budget as a share: 0.03 for 3%.
    pub fn share(self) -> f64 {
        self.percent() / 100.0
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self { points: 300 }
    }
}

impl FromStr for Budget {
    type Err = BudgetError;

    fn from_str(text: &str) -> Result<Self, BudgetError> {
        let number = text.trim().trim_end_matches('%').trim().replace(',', ".");
        Self::from_percent(number.parse().map_err(|_| BudgetError)?)
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}%", self.percent()))
    }
}

impl BudgetError {
    pub(crate) const ACCEPTED: &str = "a percentage from 0 to 50, such as 3 or 0.5%";
}

impl fmt::Display for BudgetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the budget must be {}", Self::ACCEPTED)
    }
}

impl std::error::Error for BudgetError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_read_as_people_type_it_and_prints_back() {
        for text in ["0.5", "0.5%", " 0,5 % ", ".5"] {
            assert_eq!(text.parse::<Budget>().unwrap().to_string(), "0.5%");
        }
        for percent in [0.0, 0.07, 3.0, 50.0] {
            let budget = Budget::from_percent(percent).unwrap();
            assert_eq!(budget.to_string().parse(), Ok(budget));
            assert_eq!(budget.percent(), percent);
        }
    }

    #[test]
    fn anything_else_is_refused_with_the_range() {
        for text in ["-1", "50.1", "nan", "inf", "", "%", "low"] {
            let message = text.parse::<Budget>().unwrap_err().to_string();
            assert!(message.contains("from 0 to 50"), "{text}: {message}");
        }
    }
}

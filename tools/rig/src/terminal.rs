//! Messages for whoever runs the tests.

use std::io::Write;

/// Writes past the test runner's capture, so that the user sees it.
pub(crate) fn say(message: &str) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

//! Runs programs and tests under the test layer.

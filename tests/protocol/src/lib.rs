//! The test layer's settings and log records.

//! The demo, the benchmark and the small examples.

//! The latency benchmark.

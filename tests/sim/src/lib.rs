//! The benchmark's loads, and a simulator that runs the pacer through them.

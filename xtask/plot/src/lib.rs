//! Reads frame logs and draws them.

//! One small example for each kind of integration.

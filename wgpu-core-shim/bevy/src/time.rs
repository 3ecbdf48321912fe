//! Steps Bevy's virtual time by the frames' own steps.

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::{TimeSystems, TimeUpdateStrategy, time_system, update_virtual_time};

use crate::LowLatencyState;

/// What `Time<Virtual>` follows, and with it `Time` and `FixedUpdate`. Insert this resource to
/// change it. `Time<Real>` is always Bevy's own clock.
///
/// A game that sets a `TimeUpdateStrategy` of its own keeps that, whatever this says.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_low_latency::TimeSource;
///
/// App::new().insert_resource(TimeSource::Clock);
/// ```
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Resource, Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum TimeSource {
    /// The times at which frames are shown, as far as they can be foreseen.
    #[default]
    Display,
    /// The clock, as in stock Bevy.
    Clock,
}

pub(crate) fn install(app: &mut App) {
    let system = follow_the_display.run_if(is_wanted);
    app.add_systems(First, system.in_set(TimeSystems).after(time_system));
}

fn is_wanted(source: Res<TimeSource>, strategy: Option<Res<TimeUpdateStrategy>>) -> bool {
    let is_automatic = matches!(strategy.as_deref(), Some(TimeUpdateStrategy::Automatic));
    is_automatic && *source == TimeSource::Display
}

/// Bevy has just advanced the virtual time by the clock. This takes that back and has Bevy advance
/// it by the step, so that its own rules for pause, speed and `max_delta` hold.
fn follow_the_display(
    state: Res<LowLatencyState>,
    mut current: ResMut<Time>,
    mut virtual_time: ResMut<Time<Virtual>>,
) {
    if let Some(step) = state.step() {
        *virtual_time = before_its_last_delta(&virtual_time);
        update_virtual_time(&mut current, &mut virtual_time, &clock_with_delta(step));
    }
}

fn before_its_last_delta(time: &Time<Virtual>) -> Time<Virtual> {
    let mut earlier = Time::new_with(*time.context());
    earlier.set_wrap_period(time.wrap_period());
    earlier.advance_to(time.elapsed() - time.delta());
    earlier
}

fn clock_with_delta(delta: Duration) -> Time<Real> {
    let mut clock = Time::<Real>::default();
    clock.advance_by(delta);
    clock
}

//! Steps Bevy's `Time` by the frames' own steps.

use bevy::platform::time::Instant;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;

use crate::LowLatencyState;

/// What Bevy's `Time` follows. Insert this resource to change it.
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
    /// The times at which frames are shown. Under vsync each step is a whole number of refreshes.
    #[default]
    Display,
    /// The clock, as in stock Bevy.
    Clock,
}

/// `ours` is the time that this last gave Bevy.
pub(crate) fn follow_the_display(
    source: Res<TimeSource>,
    state: Res<LowLatencyState>,
    time: Option<Res<Time<Real>>>,
    strategy: Option<ResMut<TimeUpdateStrategy>>,
    mut ours: Local<Option<Instant>>,
) {
    let Some((time, mut strategy)) = time.zip(strategy) else {
        return;
    };
    match *strategy {
        TimeUpdateStrategy::Automatic => {}
        TimeUpdateStrategy::ManualInstant(instant) if Some(instant) == *ours => {}
        _ => return,
    }
    let frame = (state.frame.as_ref()).filter(|_| *source == TimeSource::Display);
    *ours = frame
        .zip(time.last_update())
        .map(|(frame, last)| last + frame.delta());
    *strategy = ours.map_or(
        TimeUpdateStrategy::Automatic,
        TimeUpdateStrategy::ManualInstant,
    );
}

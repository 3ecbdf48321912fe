//! Checks one device's frames: their sleeps, their markers and their ids.
//!
//! A call that is made while there is no swapchain goes nowhere. So a missing call is excused if a
//! swapchain came or went in the stretch of the log where it would have been.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use latency_rig::{Call, Event, FrameId, Handle, Marker, SleepMode};

use super::{Mistake, Report};

/// How many frames an engine may have under way at once. A new swapchain can cut that many short.
pub const PIPELINE_DEPTH: usize = 3;

/// The markers that every presented frame has, in order.
const REQUIRED: [Marker; 6] = [
    Marker::SIMULATION_START,
    Marker::SIMULATION_END,
    Marker::RENDERSUBMIT_START,
    Marker::RENDERSUBMIT_END,
    Marker::PRESENT_START,
    Marker::PRESENT_END,
];

/// An index into the device's log.
type Position = usize;

fn stage(marker: Marker) -> Option<usize> {
    REQUIRED.iter().position(|&required| required == marker)
}

/// Orders the markers of a frame. Out-of-band markers have no place in it.
fn rank(marker: Marker) -> Option<usize> {
    match marker {
        Marker::INPUT_SAMPLE | Marker::TRIGGER_FLASH => Some(1),
        _ => stage(marker).map(|stage| stage * 2),
    }
}

struct Frame {
    span: Range<Position>,
    /// Where each of the required markers is.
    stages: [Option<Position>; REQUIRED.len()],
    furthest: Marker,
}

/// Where swapchains were created and destroyed.
struct Changes(Vec<Position>);

impl Changes {
    fn within(&self, range: Range<Position>) -> bool {
        let first = self.0.partition_point(|&change| change < range.start);
        self.0
            .get(first)
            .is_some_and(|change| range.contains(change))
    }
}

pub(super) fn check(log: &[&Event], report: &mut Report) {
    let is_change = |&at: &Position| {
        matches!(
            log[at].call,
            Call::CreateSwapchain(_) | Call::DestroySwapchain { .. }
        )
    };
    let changes = Changes((0..log.len()).filter(is_change).collect());
    let frames = collect_frames(log, report);
    check_sleeps(log, &frames, &changes, report);
    check_ids(&frames, &changes, report);
    check_completeness(&frames, &changes, report);
    report.frames += frames.len();
}

/// A sleep whose frame has not started yet.
struct Sleep {
    thread: i32,
    semaphore: Handle,
    awaited: bool,
}

/// Whether the driver's sleep has anything to do. Boost needs none.
fn needs_sleep(mode: SleepMode) -> bool {
    mode.low_latency || !mode.minimum_interval.is_zero()
}

/// Whether a frame shortly before `frame` presented nothing. The sleep belongs between two presents.
fn follows_no_present(frames: &[(FrameId, Frame)], frame: FrameId) -> bool {
    let earlier = &frames[..frames.partition_point(|&(id, _)| id < frame)];
    let mut recent = earlier.iter().rev().take(PIPELINE_DEPTH);
    recent.any(|(_, frame)| rank(frame.furthest) < rank(Marker::PRESENT_START))
}

/// Whether the swapchain's mode stops needing a sleep before another frame starts. A hand-over that
/// is decided on another thread can reach the driver that late.
fn is_turned_off_next(rest: &[&Event], on: Handle) -> bool {
    let next = rest.iter().find_map(|event| match event.call {
        Call::SetSleepMode { swapchain, mode } if swapchain == on => {
            Some(!mode.is_some_and(needs_sleep))
        }
        Call::Marker {
            marker: Marker::SIMULATION_START,
            ..
        } => Some(false),
        _ => None,
    });
    next.unwrap_or(false)
}

/// A program may pace itself and only send markers, as ours does after a hand-over. So a frame needs
/// a sleep only if the driver's mode has asked for one ever since the frame before.
fn check_sleeps(
    log: &[&Event],
    frames: &[(FrameId, Frame)],
    changes: &Changes,
    report: &mut Report,
) {
    // Since when each swapchain's mode has needed a sleep.
    let mut needed_since: HashMap<Handle, Position> = HashMap::new();
    let mut sleeps: Vec<Sleep> = Vec::new();
    let (mut last_start, mut last_frame) = (0, None);
    for (at, event) in log.iter().enumerate() {
        let mut saw_wait = |on| {
            sleeps
                .iter_mut()
                .for_each(|sleep| sleep.awaited |= sleep.semaphore == on)
        };
        match event.call {
            Call::WaitSemaphores { ref semaphores, .. } => {
                semaphores.iter().for_each(|wait| saw_wait(wait.semaphore))
            }
            Call::GetSemaphoreCounterValue { semaphore } => saw_wait(semaphore),
            Call::SetSleepMode { swapchain, mode } if event.result.0 >= 0 => {
                if mode.is_some_and(needs_sleep) {
                    needed_since.entry(swapchain).or_insert(at);
                } else {
                    needed_since.remove(&swapchain);
                }
            }
            Call::Sleep { semaphore, .. } => {
                report.sleeps += 1;
                // There is nothing to wait for after a sleep that failed.
                sleeps.push(Sleep {
                    thread: event.thread.id,
                    semaphore,
                    awaited: event.result.0 < 0,
                });
            }
            Call::Marker {
                frame,
                marker: Marker::SIMULATION_START,
                swapchain,
            } => {
                let is_needed = needed_since
                    .get(&swapchain)
                    .is_some_and(|&since| since <= last_start)
                    && !follows_no_present(frames, frame)
                    && !is_turned_off_next(&log[at + 1..], swapchain);
                let mistake = match &sleeps[..] {
                    _ if changes.within(last_start..at) => None,
                    [] => is_needed.then_some(Mistake::NoSleep),
                    [sleep] => (!sleep.awaited).then_some(Mistake::SleepNotAwaited),
                    _ => Some(Mistake::ExtraSleep),
                };
                if let Some(mistake) = mistake {
                    report.note(mistake, Some(frame));
                }
                if last_frame > Some(frame) {
                    report.note(Mistake::IdBackwards, Some(frame));
                }
                sleeps.clear();
                (last_start, last_frame) = (at, Some(frame));
            }
            // Other threads may go on with earlier frames while one sleeps.
            Call::Marker { frame, .. }
                if last_frame == Some(frame) && !changes.within(last_start..at) =>
            {
                for sleep in sleeps
                    .iter_mut()
                    .filter(|sleep| sleep.thread == event.thread.id)
                {
                    report.note(Mistake::MisplacedSleep, Some(frame));
                    // No thread has this id, so the sleep is reported once.
                    sleep.thread = 0;
                }
            }
            _ => {}
        }
    }
}

/// Gathers the markers by frame, and checks their order on the way.
fn collect_frames(log: &[&Event], report: &mut Report) -> Vec<(FrameId, Frame)> {
    let mut frames = BTreeMap::new();
    for (at, event) in log.iter().enumerate() {
        let Call::Marker {
            frame: id, marker, ..
        } = event.call
        else {
            continue;
        };
        if rank(marker).is_none() {
            continue;
        }
        let frame = frames.entry(id).or_insert(Frame {
            span: at..at,
            stages: Default::default(),
            furthest: marker,
        });
        frame.span.end = at;
        if stage(marker).is_some_and(|stage| frame.stages[stage].replace(at).is_some()) {
            report.note(Mistake::RepeatedMarker(marker), Some(id));
        } else if rank(marker) < rank(frame.furthest) {
            report.note(
                Mistake::MarkerOutOfOrder {
                    marker,
                    after: frame.furthest,
                },
                Some(id),
            );
        } else {
            frame.furthest = marker;
        }
    }
    frames.into_iter().collect()
}

fn check_ids(frames: &[(FrameId, Frame)], changes: &Changes, report: &mut Report) {
    // A device that replaces a lost one may carry on counting.
    if let Some(&(first, _)) = frames.first()
        && first != FrameId(1)
        && report.frames == 0
    {
        report.note(Mistake::FirstIdNotOne, Some(first));
    }
    for [(before, earlier), (id, later)] in frames.array_windows() {
        if id.0 != before.0 + 1 && !changes.within(earlier.span.start..later.span.start) {
            report.note(Mistake::IdGap, Some(*id));
        }
    }
}

/// A frame may stop short of presenting, but it may not skip a stage or leave a present open.
fn check_completeness(frames: &[(FrameId, Frame)], changes: &Changes, report: &mut Report) {
    let mut last_start = 0;
    for (index, (id, frame)) in frames.iter().enumerate() {
        let too_long_ago = index
            .checked_sub(PIPELINE_DEPTH)
            .map_or(0, |index| frames[index].1.span.start);
        let mut since = too_long_ago.max(last_start);
        for (stage, &marker) in REQUIRED.iter().enumerate() {
            if let Some(at) = frame.stages[stage] {
                since = at;
                continue;
            }
            let due_before = match marker {
                Marker::PRESENT_END if frame.furthest == Marker::PRESENT_START => frames
                    [index + 1..]
                    .iter()
                    .find_map(|(_, later)| later.stages[stage - 1]),
                _ => frame.stages[stage..].iter().find_map(|&at| at),
            };
            if due_before.is_some_and(|until| !changes.within(since..until)) {
                report.note(Mistake::MissingMarker(marker), Some(*id));
            }
        }
        last_start = frame.stages[0].unwrap_or(last_start);
    }
}

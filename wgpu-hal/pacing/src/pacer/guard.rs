//! Stops pacing that does gross harm, whatever the law believes.
//!
//! It judges by when frames start and flip, how long they slept, and how long they were busy.
//! The law's estimates only make its probes gentle, or make it stricter.
//! Where sleeping could be costing frames, it lets some run unpaced, and compares.
//!
//! ```text
//!                        could be harm          queues are full           harm, twice
//! Draining --> Watching --------------> Easing ----------------> Probing ------------> Resting
//!    ^                                     |                        |                     |
//!    '-------------------------------------'------------------------'---------------------'
//! ```

use super::plan::slew;
use super::stats::Mean;
use crate::activity::Harm;
use crate::budget::Budget;
use crate::time::{Span, Time};

/// Harm is gross if it is this share of the frame rate beyond the budget, and mild from this share.
const GROSS: f64 = 0.03;
const MILD: f64 = 0.005;
/// A load may be this share lighter in a probe than before it, and this share in two running.
const LOAD_SWING: f64 = 0.25;
const REPEATED_SWING: f64 = 0.04;
/// Where sleeps could cost this share, a probe that differs by this share goes on for up to this long.
const MUCH_TO_LOSE: f64 = 0.22;
const SWUNG: f64 = 0.1;
const LONGEST_PROBE: Span = Span::millis(2000);
/// So does any on a largely idle loop, while earlier ones have sleeps cut by this share of an interval.
const GROSS_CUT: f64 = 0.5;
/// A GPU that is idle for under this share of a probe sets the rate. Its idle time is good to this share.
const SATURATED: f64 = 0.05;
const IDLE_SWING: f64 = 0.06;
/// A spell is compared once it has so many frames, and has lasted this long.
const SPELL_FRAMES: f64 = 16.0;
const SPELL_TIME: Span = Span::millis(200);
/// The paced spell remembers about this long.
const MEMORY: Span = Span::millis(3000);
/// Queues count as full once starts have gained so many intervals, or so many frames have gained none.
const MOST_GAINED: f64 = 5.0;
const HELD_FRAMES: u32 = 3;
/// A swapchain takes so many frames or this long to drain evenly, unless a probe has shown it deeper.
const DRAIN_FRAMES: f64 = 64.0;
const DRAIN_TIME: Span = Span::millis(1000);
/// If starts gain this share of an interval and flips under half of that, no display is faster.
const HELD_BY_DISPLAY: f64 = 0.6;
/// Easing ends after this long, and a probe that still has no result after twice as long.
const LONGEST_EASING: Span = Span::millis(7000);
/// The waits between probes that find nothing, and the rests, grow by this factor.
const GROWTH: f64 = 3.0;
const FIRST_WAIT: Span = Span::millis(2000);
const LONGEST_WAIT: Span = Span::millis(27_000);
/// Each is longer by a share of this that never repeats, so that probes keep no time with a load.
const STAGGER: Span = Span::millis(2000);
const GOLDEN: f64 = 0.618_034;
/// A display that nobody has told of may become faster at any time. A loop that is idle for this
/// share of the time may be held to a fraction of its rate, which a probe in a heavy stretch misses.
const LONGEST_WAIT_UNTOLD: Span = Span::millis(9000);
const LARGELY_IDLE: f64 = 0.35;
const FIRST_REST: Span = Span::millis(8000);
const LONGEST_REST: Span = Span::millis(120_000);
/// Sleeps are cut by this much more than a probe found lost. A probe that finds under half of the
/// budget lost gives back this share of it, and so does a frame that leaves no idle time, of the cut.
const OVERCUT: f64 = 1.25;
const UNCUT: f64 = 0.4;
const UNCUT_EACH_FRAME: f64 = 0.02;
/// A frame that comes so many intervals late, and this long, ends a pause or a wait for input.
const BREAK: f64 = 4.0;
const SHORTEST_BREAK: Span = Span::millis(50);
/// So much of a break brings the next probe nearer, or short bursts would wait minutes for one.
const COUNTED_BREAK: Span = Span::millis(100);
/// A hitch is a frame shown so many intervals after the last. Those within this time of it are part of it.
const HITCH: f64 = 1.45;
const ONE_HITCH: Span = Span::millis(250);
/// Work explains a hitch once it has put the loop so many intervals behind, which is more than a wait
/// for a missed refresh can seem to. Where it is only worked out, or the display does not hold the
/// loop back, so does a GPU that is busy for this share of it.
const BEHIND: f64 = 1.25;
const HEAVY_LOAD: f64 = 0.4;
/// A display's full queue would have hidden all but so many intervals of its depth.
const NEVER_HIDDEN: f64 = 2.0;
/// The loop counts as no more than so many intervals further behind than explains a hitch.
const FURTHER_BEHIND: f64 = 0.75;
/// Two frames that take three times as long as the one before them, within this share of it, have
/// skipped a refresh if that one took the usual interval, within this share.
const EXACTLY: f64 = 0.03;
const ABOUT: f64 = 0.06;
/// Even this share of the time asleep can cause hitches.
const LEAST_SLEEP: f64 = 0.0001;
/// A storm is so many hitches beyond one in this time, and beyond those of unpaced frames.
const STORM: f64 = 5.0;
const CALM: Span = Span::millis(9000);
/// It is not over while so many are left.
const BREWING: f64 = 2.0;
/// Unpaced frames excuse no more than one in this time. Under more, a storm could not be seen.
const ROUGH: Span = Span::millis(3000);
/// But a game that is too slow for its display is always rough. Timed flips excuse so many times theirs.
const AS_ROUGH: f64 = 1.25;
/// With no flip times, a loop that is slower than it could be may skip a refresh in each such time.
const UNSEEN_SKIP: Span = Span::millis(6500);

/// What the guard is told of a frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seen {
    /// From the start of the frame before, and from its flip if both were timed.
    pub interval: Span,
    pub shown: Option<Span>,
    /// From the flip before, as the law has worked out. It can only add hitches, or lengthen a probe.
    pub shown_at_least: Span,
    /// How long it slept, and how much of that was a late wake-up.
    pub slept: Span,
    pub overslept: Span,
    /// The main thread's work, the render thread's, and the GPU's stamped time.
    pub busy: [Span; 3],
    /// The limit, or the period that the driver has told. No loop is faster.
    pub shortest: Span,
    /// The period that the application has told, which may be wrong.
    pub hint: Option<Span>,
    /// The period that the law believes, and how many frames its queues hold. They only keep a
    /// probe's starts even, or add hitches.
    pub period: Option<Span>,
    pub depth: f64,
    /// Whether there is a display, and whether that may hold it back, so that starts must stay even.
    pub has_display: bool,
    pub on_display: bool,
    /// Whether calls seem to wait for refreshes that the law knows nothing of.
    pub waits_unseen: bool,
    /// Whether any has lately seemed to. A late frame may then be a hitch.
    pub has_waited_for_refresh: bool,
    /// Whether the driver slept for it, which takes the place of such waits.
    pub by_driver: bool,
}

impl Seen {
    fn may_have_display(&self) -> bool {
        self.has_display || self.has_waited_for_refresh || self.by_driver
    }

    fn since_last_end(&self) -> Span {
        self.shown.unwrap_or(self.shown_at_least)
    }
}

/// Sums over a run of frames.
#[derive(Clone, Copy, Default)]
struct Spell {
    frames: f64,
    time: Span,
    /// The same between their ends, which emptying or filling a queue does not change.
    between_ends: Span,
    slept: Span,
    /// The time that neither work nor a known limit accounts for.
    idle: Span,
}

impl Spell {
    fn add(&mut self, frame: &Seen, busiest: Span) {
        let is_full = self.time > MEMORY && self.is_long_enough();
        let kept = if is_full {
            1.0 - 1.0 / self.frames
        } else {
            1.0
        };
        let interval = frame.shown.unwrap_or(frame.interval);
        self.frames = self.frames * kept + 1.0;
        self.time = self.time * kept + interval;
        self.between_ends = self.between_ends * kept + frame.since_last_end();
        self.slept = self.slept * kept + frame.slept;
        self.idle = self.idle * kept + interval - busiest.max(frame.shortest);
    }

    fn is_long_enough(&self) -> bool {
        self.frames >= SPELL_FRAMES && self.time >= SPELL_TIME
    }

    fn mean(&self, sum: Span) -> Span {
        sum * (1.0 / self.frames.max(1.0))
    }

    fn interval(&self) -> Span {
        self.mean(self.time)
    }

    /// The largest share of the rate that its sleeps can have cost.
    fn could_lose(&self) -> f64 {
        self.idle.min(self.slept) / self.time
    }

    /// By what share of its interval this is slower than `unpaced`, and idler.
    fn against(&self, unpaced: &Self) -> [f64; 2] {
        let slower = self.interval() - unpaced.interval();
        let idler = self.mean(self.idle) - unpaced.mean(unpaced.idle);
        [slower, idler].map(|time| time / self.interval())
    }
}

/// The loss that one probe shows, if paced frames were `slower` and `idler` by those shares.
fn lost_by_one_probe(slower: f64, idler: f64) -> f64 {
    slower.min(idler).max(slower - LOAD_SWING)
}

/// Counts the hitches that no frame's own work explains.
#[derive(Default)]
struct Storm {
    /// Between the ends of the last three frames, newest first.
    ends: [Span; 3],
    since_late: Span,
    /// Whether the last frame was late. A run of such frames is a slower rate.
    was_late: bool,
    /// How far work has put the loop behind its usual rate.
    behind: Span,
    /// Paced hitches beyond those that were to be expected.
    excess: f64,
    /// The unpaced ones of about the longest rest, and the time that they came in.
    unpaced: f64,
    unpaced_time: Span,
}

impl Storm {
    /// Whether a display or the driver sets a frame's pace. A busy GPU then does not excuse its being late.
    fn is_held_back(&self, frame: &Seen) -> bool {
        frame.on_display || (frame.by_driver && self.behind == Span::ZERO)
    }

    /// Nor does it if timed flips slip by exactly an interval, or the stamped ends on a GPU that waits
    /// for an unmeasured display.
    fn has_skipped(&self, frame: &Seen, usual: Span) -> bool {
        let ([last, before, regular], [.., gpu]) = (self.ends, frame.busy);
        let is_exact = frame.shown.is_some() || (frame.period.is_none() && gpu > Span::ZERO);
        let slip = last + before - regular * 2.0;
        is_exact && regular.is_near(usual, ABOUT) && slip.is_near(regular, EXACTLY)
    }

    fn add(&mut self, frame: &Seen, usual: Span, gpu: Span, is_paced: bool) {
        // A start that only waited for the work before it says nothing of the flips.
        let seen = frame.shown.unwrap_or(frame.interval - self.behind);
        let shown = match frame.may_have_display() {
            true => frame.shown.unwrap_or(seen.max(frame.shown_at_least)),
            // Unstamped GPU work may have made it late, so only our own sleep's lateness counts.
            false => frame.interval.min(usual + frame.overslept),
        };
        let busiest = frame.busy.into_iter().fold(Span::ZERO, Span::max);
        let hidden = (frame.depth - NEVER_HIDDEN) * f64::from(frame.on_display);
        let excuse = usual * hidden.max(BEHIND);
        let most_behind = excuse + usual * FURTHER_BEHIND;
        self.behind = (self.behind + busiest - usual).clamp(Span::ZERO, most_behind);
        let (is_late, is_behind) = (shown > usual * HITCH, self.behind > excuse);
        self.ends = [frame.since_last_end(), self.ends[0], self.ends[1]];
        let is_sure =
            self.has_skipped(frame, usual) || (self.is_held_back(frame) && seen > usual * HITCH);
        let is_long = busiest > usual + excuse;
        let is_slower = std::mem::replace(&mut self.was_late, is_late);
        let is_explained = is_slower || is_behind || (!is_sure && gpu > shown * HEAVY_LOAD);
        let hitches = match is_late && !is_explained && self.since_late > ONE_HITCH {
            true if is_sure => 1.0,
            // With no flip times, a frame that is late by part of an interval has missed one that often.
            true => (shown / usual - 1.0).min(1.0),
            false => 0.0,
        };
        self.since_late = match hitches > 0.0 || (is_late && is_explained) || is_long {
            true => Span::ZERO,
            false => self.since_late + shown,
        };
        if is_paced {
            // One alone may have been chance.
            let as_unpaced =
                (self.unpaced - 1.0).max(0.0) * (shown / self.unpaced_time.max(FIRST_REST));
            let as_unpaced = match frame.shown.is_some() && !frame.on_display {
                true => as_unpaced * AS_ROUGH,
                false => as_unpaced.min(shown / ROUGH),
            };
            self.excess = (self.excess + hitches - shown / CALM - as_unpaced).max(0.0);
        } else {
            let kept = (1.0 - shown / LONGEST_REST).max(0.0);
            self.unpaced = self.unpaced * kept + hitches;
            self.unpaced_time = self.unpaced_time * kept + shown;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    /// Sleeps empty the queues, which lengthens intervals and costs nothing.
    #[default]
    Draining,
    Watching,
    /// Starts move earlier until the queues are full, which shortens intervals and gains nothing.
    Easing(Easing),
    Probing,
    Resting(Harm),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Easing {
    /// Whether starts move by too little to be seen.
    is_gentle: bool,
    /// How far starts and flips have come ahead of the paced rate, and the furthest that flips were.
    starts: Span,
    flips: Span,
    furthest_flips: Span,
    /// Frames that did not sleep, and still came no sooner.
    held: u32,
}

#[derive(Default)]
pub(super) struct Guard {
    phase: Phase,
    /// The time since pacing last stopped or began. Breaks hardly count.
    age: Span,
    last_interval: Span,
    /// The interval at which starts look even.
    even: Span,
    /// How far the last probe has let the loop run ahead.
    refilled: Span,
    /// How far the ends of frames ran ahead of the paced rate while it eased.
    outrun: Span,
    /// Means that are short enough to follow the load, and long enough to span a cycle of work.
    busy: [Mean<6>; 3],
    paced: Spell,
    unpaced: Spell,
    storm: Storm,
    /// From a probe to the next, and the length of the latest rest.
    wait: Span,
    rest: Span,
    probes: u32,
    /// What the last three probes found, newest first.
    lost: [f64; 3],
    /// How much slower the paced frames were in the last one.
    slower: f64,
    /// Its unpaced interval, and whether unknown refreshes set that. Each lost frame is then a hitch.
    unpaced_before: Span,
    is_held_unseen: bool,
    /// How much shorter sleeps are than the law would have them, for a cost that it cannot see.
    pub cut: Span,
}

impl Guard {
    /// The latest that a frame may wake if the one before it did at `last`. `None` leaves it to the law.
    pub fn latest_wake(&self, last: Time) -> Option<Time> {
        match self.phase {
            Phase::Draining | Phase::Watching => None,
            Phase::Easing(easing) if easing.is_gentle => Some(last + self.even - slew(self.even)),
            _ => Some(Time::LONG_AGO),
        }
    }

    fn allows_sleep(&self) -> bool {
        match self.phase {
            Phase::Draining | Phase::Watching => true,
            Phase::Easing(easing) => easing.is_gentle,
            Phase::Probing | Phase::Resting(_) => false,
        }
    }

    pub fn is_probing(&self) -> bool {
        matches!(self.phase, Phase::Easing(_) | Phase::Probing)
    }

    /// Why pacing is paused, if it is.
    pub fn harm(&self) -> Option<Harm> {
        match self.phase {
            Phase::Resting(harm) => Some(harm),
            _ => None,
        }
    }

    /// The share of the frame rate that the last probe found lost, and one of the two before it too.
    /// A load that swings can hide it from any one.
    pub fn cost(&self) -> f64 {
        self.lost[0].min(self.lost[1].max(self.lost[2])).max(0.0)
    }

    pub fn learn(&mut self, frame: &Seen, budget: Budget) {
        let budget = match self.is_held_unseen {
            true => Budget::NONE,
            false => budget,
        };
        let usual = self.paced.interval();
        let before = std::mem::replace(&mut self.last_interval, frame.interval);
        let gap = frame.interval.max(frame.shown.unwrap_or_default()) - frame.slept;
        // A hitch or a wait shows in one frame's work, and in the next one's interval.
        let gap = frame.busy.into_iter().fold(gap, Span::max);
        if gap > (usual.max(before) * BREAK).max(SHORTEST_BREAK) {
            match self.phase {
                Phase::Easing(_) | Phase::Probing => self.phase = Phase::Easing(Easing::default()),
                Phase::Draining | Phase::Watching => self.age += gap.min(COUNTED_BREAK),
                Phase::Resting(_) => {}
            }
            return;
        }
        self.age += frame.interval;
        // An interval holds the work of the frame before.
        let busiest = self.busy.iter().map(Mean::get).max().unwrap_or_default();
        (self.busy.iter_mut().zip(frame.busy)).for_each(|(mean, busy)| mean.add(busy));
        if self.paced.is_long_enough() {
            let sleeps = self.paced.slept > self.paced.time * LEAST_SLEEP;
            // With no flip times, it takes a probe to show the refreshes that paced frames have skipped.
            let shows_skips = self.is_probing() && frame.on_display && frame.shown.is_none();
            let is_paced = sleeps && (self.allows_sleep() || shows_skips);
            let [.., gpu] = self.busy;
            self.storm.add(frame, usual, gpu.get(), is_paced);
        }
        if self.is_probing() {
            self.refilled += usual - frame.interval;
        }
        match self.phase {
            _ if self.storm.excess > STORM => {
                self.storm.excess = STORM / 2.0;
                self.pause(Harm::Hitches);
            }
            Phase::Draining => self.drain(frame),
            Phase::Watching => {
                self.paced.add(frame, busiest);
                self.watch(frame, budget);
            }
            Phase::Resting(_) if self.age > self.rest => self.enter(Phase::Draining),
            Phase::Resting(_) => {}
            _ if self.age > LONGEST_EASING * 2.0 => self.conclude(0.0, frame, budget),
            Phase::Easing(easing) => self.ease(easing, frame, budget),
            Phase::Probing => {
                self.unpaced.add(frame, busiest);
                if self.unpaced.is_long_enough() && !self.has_load_swung(frame, budget) {
                    let lost = self.compare(frame);
                    self.conclude(lost, frame, budget);
                }
            }
        }
    }

    fn enter(&mut self, phase: Phase) {
        (self.phase, self.unpaced) = (phase, Spell::default());
        (self.age, self.outrun) = (Span::ZERO, Span::ZERO);
    }

    fn drain(&mut self, frame: &Seen) {
        let interval = frame.interval;
        let time = if frame.on_display {
            let undoing_probe = interval * (self.refilled / slew(interval));
            let usual = (interval * DRAIN_FRAMES).min(DRAIN_TIME);
            undoing_probe.min(LONGEST_EASING).max(usual)
        } else {
            (interval * (MOST_GAINED + 1.0)).min(DRAIN_TIME)
        };
        if self.age > time {
            (self.phase, self.paced) = (Phase::Watching, Spell::default());
            self.refilled = Span::ZERO;
        }
    }

    fn watch(&mut self, frame: &Seen, budget: Budget) {
        let gross = budget.share() + GROSS;
        let is_suspicious = self.lost[0] > gross;
        let wait = self.wait.max(FIRST_WAIT) + STAGGER * (f64::from(self.probes) * GOLDEN).fract();
        // A loss that a large cut had ended returns as the cut shrinks.
        let has_relapsed = self.cut > self.paced.interval() * SWUNG
            && self.paced.interval() > self.unpaced_before * (1.0 + gross + REPEATED_SWING);
        let is_due = is_suspicious || self.age > if has_relapsed { FIRST_WAIT } else { wait };
        if !is_due || !self.paced.is_long_enough() {
            return;
        }
        let could_harm = match (frame.on_display || self.is_held_unseen) && frame.shown.is_none() {
            true => gross.min(self.paced.interval() / UNSEEN_SKIP),
            false => gross,
        };
        if self.paced.could_lose() > could_harm {
            let is_gentle = frame.on_display && !is_suspicious;
            // A lead that has moved puts the paced interval off by about as much as a start may move.
            let paced = self.paced.interval();
            let period = frame.period.filter(|period| period.is_near(paced, GROSS));
            self.even = period.unwrap_or(paced);
            self.enter(Phase::Easing(Easing {
                is_gentle,
                ..Easing::default()
            }));
        } else if self.age > FIRST_WAIT {
            (self.lost, self.cut) = ([0.0; 3], self.cut * (1.0 - UNCUT_EACH_FRAME));
        }
    }

    fn ease(&mut self, mut easing: Easing, frame: &Seen, budget: Budget) {
        let paced = self.paced.interval();
        easing.starts += paced - frame.interval;
        easing.flips += paced - frame.shown.unwrap_or_default();
        let sooner = self.paced.mean(self.paced.between_ends) - frame.since_last_end();
        self.outrun = (self.outrun + sooner).or_zero();
        easing.furthest_flips = easing.furthest_flips.max(easing.flips);
        let is_held = frame.slept == Span::ZERO && frame.interval > paced * (1.0 - GROSS);
        easing.held += u32::from(is_held);
        let is_display_faster = frame.shown.is_some() && easing.flips > paced * HITCH;
        let most_gained = paced * MOST_GAINED.min(frame.depth + 1.0);
        let is_slow = self.age > LONGEST_EASING || easing.starts > most_gained;
        if easing.is_gentle && (is_slow || is_display_faster) {
            easing = Easing::default();
        }
        self.phase = Phase::Easing(easing);

        let enough = paced * HELD_BY_DISPLAY;
        // A hint and the flip times may both be another monitor's, so the first probe tests them in full.
        let may_end = easing.is_gentle && (frame.hint.is_none() || self.probes > 0);
        if may_end && easing.starts > enough && easing.furthest_flips < enough * 0.5 {
            self.conclude(0.0, frame, budget);
        } else if easing.held >= HELD_FRAMES || easing.starts > paced * MOST_GAINED {
            self.phase = Phase::Probing;
        }
    }

    /// Whether the application's hint explains the paced rate.
    fn is_told(&self, frame: &Seen) -> bool {
        (frame.hint).is_some_and(|hint| hint.is_near(self.paced.interval(), GROSS))
    }

    /// Whether a display may be holding the loop to a fraction of its rate.
    fn is_largely_idle(&self, frame: &Seen) -> bool {
        frame.has_display && self.paced.idle > self.paced.time * LARGELY_IDLE
    }

    /// Whether a probe should go on, because a change of load could be hiding gross harm from it.
    fn has_load_swung(&self, frame: &Seen, budget: Budget) -> bool {
        let [slower, idler] = self.paced.against(&self.unpaced);
        let is_found = lost_by_one_probe(slower, idler) > budget.share() + GROSS;
        let (is_idler, is_told) = (idler > SWUNG, self.is_told(frame));
        // Unpaced, a main thread's wait for its render thread may look like work, which hides idle time.
        let [main, render, _] = self.busy.map(|busy| busy.get());
        let may_wait = render > Span::ZERO && main > render;
        let differs = slower.abs() > SWUNG || (is_idler && !is_told && !may_wait);
        // Easing ends when frames are held, so it passes over a light stretch and ends in a heavy one.
        let was_faster = self.outrun > self.paced.interval() && !is_told;
        // Stamps or a display would account for idle time that comes and goes.
        let [.., gpu] = frame.busy;
        let is_unexplained = is_idler && gpu == Span::ZERO && !frame.has_display;
        // A loss that large does not go by itself.
        let is_hidden = self.is_largely_idle(frame) && self.cut > self.paced.interval() * GROSS_CUT;
        let has_swung = match self.paced.could_lose() {
            share if share > MUCH_TO_LOSE => was_faster || differs || is_hidden,
            share => share > SWUNG && (was_faster || is_unexplained),
        };
        has_swung && !is_found && self.unpaced.time < LONGEST_PROBE
    }

    /// The share of the rate that pacing has lost. A lighter load shortens only the unpaced interval,
    /// and a wait that looks like work only the idle time. So both must be shorter, unless the
    /// interval is by more than a load swings, or the GPU's stamps leave no room for such a wait.
    fn compare(&mut self, frame: &Seen) -> f64 {
        let [slower, idler] = self.paced.against(&self.unpaced);
        let before = std::mem::replace(&mut self.unpaced_before, self.unpaced.interval());
        self.is_held_unseen = frame.waits_unseen && before.is_near(self.unpaced_before, MILD);
        let twice = slower.min(std::mem::replace(&mut self.slower, slower));
        let [main, render, gpu] = self.busy.map(|busy| busy.get());
        let lost = lost_by_one_probe(slower, idler).max(twice - REPEATED_SWING);
        match gpu > main.max(render) && self.unpaced.idle.abs() < self.unpaced.time * SATURATED {
            true => lost.max(idler - IDLE_SWING),
            false => lost,
        }
    }

    /// A probe has found that share of the frame rate `lost`.
    fn conclude(&mut self, lost: f64, frame: &Seen, budget: Budget) {
        let (budget, interval) = (budget.share(), self.paced.interval());
        self.probes = self.probes.wrapping_add(1);
        self.lost = [lost, self.lost[0], self.lost[1]];
        if lost > budget + GROSS {
            self.refilled = Span::ZERO;
        }
        if lost > budget + MILD {
            self.cut += interval * ((lost - budget / 2.0) * OVERCUT);
            self.wait = FIRST_WAIT;
        } else if self.lost[1] <= budget + GROSS {
            if lost < budget / 2.0 {
                self.cut = (self.cut - interval * ((budget + MILD) * UNCUT)).or_zero();
            }
            let may_be_held = frame.on_display || self.is_largely_idle(frame);
            let longest = match may_be_held && !self.is_told(frame) {
                true => LONGEST_WAIT_UNTOLD,
                false => LONGEST_WAIT,
            };
            self.wait = (self.wait.max(FIRST_WAIT) * GROWTH).min(longest);
            // A rate that is kept says nothing of hitches.
            if !(frame.on_display && self.storm.excess > BREWING) {
                self.rest = self.rest * (1.0 / GROWTH);
            }
        }
        match self.cost() > budget + GROSS {
            true => self.pause(Harm::FrameRate),
            false => self.enter(Phase::Draining),
        }
    }

    fn pause(&mut self, harm: Harm) {
        self.rest = (self.rest * GROWTH).clamp(FIRST_REST, LONGEST_REST);
        self.enter(Phase::Resting(harm));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORK: Span = Span::millis(2);
    const REFRESH: Span = Span::millis(10);

    /// A loop with a display that holds it to `REFRESH`, and no queue, under a law that keeps `paced`.
    struct Game {
        guard: Guard,
        now: Time,
        told: Seen,
    }

    impl Game {
        fn new(told: Seen) -> Self {
            let (guard, now) = (Guard::default(), Time::START);
            Self { guard, now, told }
        }

        fn frame(&mut self, paced: Span) -> Span {
            let law = self.now + paced;
            let wake = self
                .guard
                .latest_wake(self.now)
                .map_or(law, |latest| latest.min(law));
            let interval = (wake - self.now).max(REFRESH);
            let was_held = wake < self.now + REFRESH;
            let frame = Seen {
                interval,
                shown_at_least: interval,
                slept: if was_held {
                    Span::ZERO
                } else {
                    interval - WORK
                },
                busy: [WORK; 3],
                ..self.told
            };
            self.guard.learn(&frame, Budget::default());
            self.now = self.now + interval;
            interval
        }

        /// The whole seconds at which probes and rests begin, with `paced` giving each frame's interval.
        fn run(&mut self, seconds: i64, paced: impl Fn(usize) -> Span) -> [Vec<i64>; 2] {
            let (mut begun, mut was) = ([Vec::new(), Vec::new()], [false; 2]);
            for frame in 0.. {
                self.frame(paced(frame));
                let second = ((self.now - Time::START) / Span::millis(1000)) as i64;
                let is = [self.guard.is_probing(), self.guard.harm().is_some()];
                for kind in (0..2).filter(|&kind| is[kind] && !was[kind]) {
                    begun[kind].push(second);
                }
                was = is;
                if second >= seconds {
                    break;
                }
            }
            begun
        }
    }

    fn on_display() -> Seen {
        Seen {
            has_display: true,
            on_display: true,
            depth: 4.0,
            ..Seen::default()
        }
    }

    #[test]
    fn a_game_that_reaches_its_limit_or_the_drivers_rate_is_never_probed() {
        let mut game = Game::new(Seen {
            shortest: REFRESH,
            ..on_display()
        });
        assert_eq!(game.run(120, |_| REFRESH), [[], []]);
    }

    #[test]
    fn probes_that_find_nothing_become_rarer_and_a_hint_only_makes_them_rarer_still() {
        let probes = |hint| {
            Game::new(Seen {
                hint,
                ..on_display()
            })
            .run(60, |_| REFRESH)
        };
        assert_eq!(probes(None), [vec![2, 9, 19, 30, 40, 49], vec![]]);
        assert_eq!(probes(Some(REFRESH)), [vec![2, 9, 28, 57], vec![]]);
    }

    #[test]
    fn a_law_that_halves_the_rate_is_stopped_for_longer_and_longer_even_if_the_hint_agrees() {
        let half_rate = REFRESH * 2.0;
        let mut game = Game::new(Seen {
            hint: Some(half_rate),
            ..on_display()
        });
        let [_, rests] = game.run(240, |_| half_rate);
        assert_eq!(rests, [6, 15, 41, 115, 236]);
        assert_eq!(
            (game.guard.harm(), game.guard.cost()),
            (Some(Harm::FrameRate), 0.5)
        );
    }

    #[test]
    fn a_probe_on_a_display_moves_starts_by_under_a_millisecond_while_a_queue_could_fill() {
        let mut game = Game::new(on_display());
        let (paced, mut gained) = (Span::millis(20), Span::ZERO);
        while gained < paced * MOST_GAINED {
            let moved = paced - game.frame(paced);
            assert!(moved < Span::millis(1));
            gained += moved;
        }
    }

    #[test]
    fn a_mild_cost_shortens_the_sleep_and_pauses_nothing() {
        let mut game = Game::new(Seen::default());
        let [probes, rests] = game.run(6, |_| REFRESH * 1.05);
        assert_eq!((probes.len(), rests.len()), (1, 0));
        assert!(game.guard.cut.is_near(REFRESH * 0.04, 0.1));
    }

    #[test]
    fn with_no_known_display_late_frames_are_a_storm_once_a_call_has_waited_for_a_refresh() {
        let harm = |has_waited_for_refresh| {
            let mut game = Game::new(Seen {
                shortest: REFRESH,
                has_waited_for_refresh,
                ..Seen::default()
            });
            game.run(30, |frame| REFRESH * (1.0 + f64::from(frame % 100 == 0)));
            game.guard.harm()
        };
        assert_eq!([true, false].map(harm), [Some(Harm::Hitches), None]);
    }

    #[test]
    fn probes_that_find_the_rate_kept_do_not_shorten_the_rests_of_a_storm() {
        let mut game = Game::new(on_display());
        let late = |frame: usize| REFRESH * (1.0 + f64::from(frame.is_multiple_of(250)));
        let [probes, rests] = game.run(200, late);
        assert_eq!((probes, rests), (vec![2, 9, 35], vec![17, 37, 70, 150]));
    }

    #[test]
    fn a_storm_of_hitches_pauses_pacing_and_a_few_do_not() {
        let rests = |every: usize| {
            let mut game = Game::new(Seen {
                shortest: REFRESH,
                ..on_display()
            });
            let late = |frame: usize| {
                if frame.is_multiple_of(every) {
                    2.0
                } else {
                    1.0
                }
            };
            (
                game.run(30, |frame| REFRESH * late(frame))[1].len(),
                game.guard.harm(),
            )
        };
        assert_eq!(
            [rests(100), rests(1000)],
            [(2, Some(Harm::Hitches)), (0, None)]
        );
        assert_ne!(rests(20).0, 0, "late frames without end are not one hitch");
    }
}

//! Draws a game, a machine and a display from the whole space that players have.

mod chance;
mod game;
mod machine;

use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use wgpu_hal_pacing::{Budget, PresentMode};

use crate::host::{Acquires, DisplayChange, FlipTimes, Hint, Host};
use crate::load::{HandOver, Load, Screen, Work, ms};
use chance::{between, one_of, scaled};
use game::{Interruptions, Times};
use machine::{display, host, limit, refresh_rate};

/// Seconds of play before a change, and after the last one.
const BEFORE: f64 = 6.0;
const AFTER: f64 = 135.0;

/// What changes while the game runs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Nothing,
    Load,
    Limit,
    Window,
    Display,
    /// A loading screen.
    Loading,
    /// The window is throttled for a while.
    SlowSpell,
    /// The panel goes to and fro between two rates.
    Panel,
}

/// One set-up of the sweep. `load` has the display and the limit that it starts with.
pub struct SetUp {
    /// The game.
    pub load: Load,
    /// The machine.
    pub host: Host,
    /// The frame from which nothing changes.
    pub settled_from: usize,
    /// What the load was drawn from: the CPU's times, the GPU's, and what else happens.
    drawn: Option<(Times, Times, Change, Interruptions)>,
}

impl SetUp {
    /// A set-up that was not drawn. It is judged from the last of the host's changes on.
    pub fn new(load: Load, host: Host) -> Self {
        let changes = host.display_changes.iter().map(|change| change.frame);
        let changes = changes.chain(host.limit_change.map(|change| change.0));
        Self {
            settled_from: changes.chain(host.resize).max().unwrap_or(0),
            load,
            host,
            drawn: None,
        }
    }

    /// The set-up of that seed.
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed).fork();
        let ((nominal, hz), present_wait) = (refresh_rate(rng), rng.u32(..3) > 0);
        let screen = match rng.u32(..4) {
            0 => Screen::Offscreen,
            1 => Screen::Variable { hz, present_wait },
            _ => Screen::Fixed { hz, present_wait },
        };
        let mut host = host(rng, seed);
        if screen != Screen::Offscreen {
            display(rng, &mut host, hz);
        }
        let change = match (rng.u32(..18), screen) {
            (0, _) => Change::Load,
            (1, _) => Change::Limit,
            (2, _) => Change::Window,
            (3, _) => Change::Loading,
            (_, Screen::Offscreen) => Change::Nothing,
            (4, _) => Change::Display,
            (5, _) => Change::SlowSpell,
            (6, _) => Change::Panel,
            _ => Change::Nothing,
        };
        let [cpu, gpu, first_cpu, first_gpu] = [(); 4].map(|()| Times::draw(rng));
        let mut series = [cpu, gpu, first_cpu, first_gpu].map(|times| times.series(rng));
        let (simulating, submits) = (
            between(rng, 0.1, 0.8),
            one_of(rng, [1, 1, 2, 2, 3, 4, 5, 6]),
        );
        let limits = [(); 2].map(|()| limit(rng, nominal));

        // No frame takes less, so there are enough of them.
        let busiest = gpu.usual.max(cpu.usual * simulating.max(1.0 - simulating));
        let frames_in = |seconds: f64, hz: Option<f64>, limit: Option<Duration>| {
            let period = hz.filter(|_| screen != Screen::Offscreen);
            let held = period.map_or(0.0, |hz| 1.0 / hz);
            let held = held.max(limit.unwrap_or_default().as_secs_f64());
            (seconds / held.max(busiest / 1e3)).ceil() as usize
        };
        let changed = frames_in(BEFORE, Some(hz), limits[0]);
        let other_hz = [hz * 2.0, hz / 2.0, refresh_rate(rng).1];
        let other_hz = one_of(rng, other_hz).clamp(20.0, 500.0);
        let mut settled_from = changed;
        match change {
            Change::Nothing => settled_from = 0,
            Change::Load => {}
            Change::Loading => settled_from += rng.usize(5..40),
            Change::Limit => host.limit_change = Some((changed, limits[1])),
            Change::Window => host.resize = Some(changed),
            Change::Display => {
                host.display_changes = vec![DisplayChange::switch(changed, other_hz)]
            }
            Change::SlowSpell => {
                let slow = between(rng, 20.0, 40.0).min(hz);
                settled_from += frames_in(scaled(rng, 0.5, 15.0), Some(slow), limits[0]);
                let spell = [(changed, slow), (settled_from, hz)];
                host.display_changes =
                    Vec::from(spell.map(|(at, hz)| DisplayChange::throttle(at, hz)));
            }
            Change::Panel => {
                let mut at = changed;
                for hz in [other_hz, hz].into_iter().cycle().take(rng.usize(2..=5)) {
                    host.display_changes.push(DisplayChange::switch(at, hz));
                    settled_from = at;
                    at += frames_in(scaled(rng, 0.5, 8.0), Some(hz), limits[0]);
                }
            }
        }
        let last_hz = host.display_changes.last().map_or(hz, |change| change.hz);
        let last_limit = host.limit_change.map_or(limits[0], |change| change.1);
        let loading = between(rng, 50.0, 200.0);
        let count = settled_from + frames_in(AFTER, Some(last_hz), last_limit);
        let mut load = Load::new(count, |frame| {
            let first = 2 * usize::from(change == Change::Load && frame < changed);
            let (cpu, gpu) = match change {
                Change::Loading if (changed..settled_from).contains(&frame) => (loading, 1.0),
                _ => (series[first](frame), series[first + 1](frame)),
            };
            Work {
                submits,
                ..Work::new(cpu * simulating, cpu * (1.0 - simulating), gpu)
            }
        });
        let interruptions = Interruptions::draw(rng, change == Change::Nothing, host.automatic);
        let interval = 60.0 / frames_in(60.0, Some(last_hz), last_limit) as f64;
        interruptions.apply(rng, &mut load.frames, Duration::from_secs_f64(interval));
        if rng.u32(..8) == 0 {
            host.submit_delay += ms(rng.f64() * cpu.usual.max(gpu.usual));
        }
        use HandOver::{Marked, Queued, Unmarked};
        load.hand_over = one_of(
            rng,
            [
                HandOver::None,
                HandOver::None,
                HandOver::None,
                Marked,
                Marked,
                Queued,
                Unmarked,
            ],
        );
        (load.screen, load.limit) = (screen, limits[0]);
        load.budget =
            Budget::from_percent(one_of(rng, [3.0, 3.0, 3.0, 3.0, 0.5, 10.0])).unwrap_or_default();
        let rendering = cpu.usual * (1.0 - simulating);
        let mut sometimes = |low, high| ms(scaled(rng, low, high) * f64::from(rng.u32(..4) == 0));
        host.present_takes = sometimes(0.1, 2.0);
        host.clean_up = sometimes(rendering * 0.02, rendering * 0.3);
        host.extraction = sometimes(rendering * 0.05, rendering * 0.4);
        host.present_varies = sometimes(0.1, 2.0);
        host.acquire_varies = sometimes(0.1, 1.5);
        use Acquires::{BeforeRendering, First, Last};
        host.acquires = one_of(rng, [First, BeforeRendering, BeforeRendering, Last]);
        Self {
            load,
            host,
            settled_from,
            drawn: Some((cpu, gpu, change, interruptions)),
        }
    }

    /// The load with the display and the limit that it ends with.
    pub(crate) fn final_load(&self) -> Load {
        let (mut load, host) = (self.load.clone(), &self.host);
        let last = host.display_changes.last();
        load.screen = last.map_or(load.screen, |change| load.screen.at(change.hz));
        load.limit = host.limit_change.map_or(load.limit, |(_, limit)| limit);
        load
    }
}

impl fmt::Display for SetUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (load, host) = (self.final_load(), &self.host);
        write!(f, "seed {}", host.seed)?;
        if let Some((cpu, gpu, change, interruptions)) = self.drawn {
            write!(
                f,
                ": CPU {:.2} ms {:.2?}, GPU {:.2} ms {:.2?}",
                cpu.usual, cpu.shape, gpu.usual, gpu.shape
            )?;
            if interruptions != Interruptions::None {
                write!(f, ", {interruptions:.1?}")?;
            }
            if change != Change::Nothing {
                write!(f, ", {change:?} changes until frame {}", self.settled_from)?;
            }
        }
        write!(
            f,
            ", {} submits, hand-over {:?}, {:.2?}",
            load.frames[0].submits, load.hand_over, load.screen
        )?;
        write!(
            f,
            ", {} images acquired {:?}, blocks in {:?}, budget {}",
            host.images, host.acquires, host.blocking, load.budget
        )?;
        let named = |name, time: Duration| (!time.is_zero()).then(|| format!("{name} {time:.2?}"));
        let extras = [
            load.limit
                .map(|limit| format!("limit {:.2}", 1.0 / limit.as_secs_f64())),
            (!host.timestamps).then(|| "no timestamps".into()),
            named("present", host.present_takes),
            named("present varies by", host.present_varies),
            named("acquire", host.acquire_takes),
            named("switch varies by", host.switch_varies),
            (host.frame_callback).map(|callback| format!("frame callback {callback:?}")),
            named("acquire varies by", host.acquire_varies),
            named("clean-up", host.clean_up),
            named("extraction", host.extraction),
            (host.late.share > 0.0).then(|| format!("{:.2?}", host.late)),
            host.other_work.map(|work| format!("{work:.2?}")),
            host.second_window.map(|window| format!("{window:.2?}")),
            host.worker.map(|worker| format!("{worker:.2?}")),
            named("submit delay", host.submit_delay).filter(|_| host.submit_delay > ms(0.05)),
            named("compositor", host.compositor),
            named("latch", host.latch),
            (host.flip_times != FlipTimes::PresentWait && load.screen.has_present_wait())
                .then(|| format!("{:.2?}", host.flip_times)),
            (host.hint != Hint::None).then(|| format!("hint {:.2?}", host.hint)),
            (host.present_mode != PresentMode::Fifo)
                .then(|| format!("{:?} x{}", host.present_mode, host.frames_per_refresh)),
            host.images_told
                .map(|images| format!("told {images} images")),
            host.reflex.map(|sleep| format!("Reflex {sleep:?}")),
            host.tags_submits.then(|| "tags".into()),
            host.automatic.then(|| "automatic".into()),
            host.timer_slack.then(|| "timer slack".into()),
        ];
        extras
            .iter()
            .flatten()
            .try_for_each(|extra| write!(f, ", {extra}"))
    }
}

//! Takes a modelled game's threads through their steps, and tells the machine of each.

use std::collections::VecDeque;
use std::time::Duration;

use wgpu_hal_pacing::{
    Caller, Capabilities, FlipClock, FrameId, LONGEST_SLEEP, Machine, Mode, PresentId, PresentMode,
    PresentPlan, Reason, Serial, Settings, Stage, SubmitPlan, SurfaceId, SwapchainId, Ticket, Time,
    Wake, timer_step,
};

use crate::hardware::{Gpu, Swapchain};
use crate::host::{Blocking, FlipTimes, Hint, Host};
use crate::load::{Load, Screen};
use crate::measure::Sample;
use crate::observers::{Observers, off_clock, on_clock};
use crate::reflex::Reflex;
use crate::script::{self, Pacing, Role, Step};

/// A call that a thread is inside of.
#[derive(Clone, Copy)]
enum Call {
    /// With whether it ends before its deadline.
    DriverSleep(Ticket, bool),
    Sleep(Ticket),
    Submit(SubmitPlan),
    Present(PresentPlan),
    Other,
}

struct Thread {
    role: Role,
    /// The frames that it has taken up. The script is for the last of them.
    frames: usize,
    script: VecDeque<Step>,
    /// Set once the script's first step has begun.
    call: Option<Call>,
    since: Duration,
    /// When it goes on. `None` while it waits for another thread, or has ended.
    resumes: Option<Duration>,
    /// When the GPU finishes its last submit.
    drawn: Duration,
}

impl Thread {
    fn caller(&self) -> Caller {
        Caller(self.role as u64)
    }
}

struct Window {
    /// What the machine knows of it.
    known: wgpu_hal_pacing::Swapchain,
    swapchain: Swapchain,
    /// When the GPU finishes what was last submitted for it.
    drawn: Duration,
    /// When the image that was last acquired is free, unless a submit has waited for it since.
    image_free: Option<Duration>,
}

struct Game<'a> {
    load: &'a Load,
    host: &'a Host,
    pacing: Pacing,
    machine: Machine,
    observers: Observers<'a>,
    gpu: Gpu,
    reflex: Option<Reflex>,
    /// The refresh period of the first window's monitor.
    monitor: Option<Duration>,
    windows: Vec<Window>,
    now: Duration,
    /// When the newest frame was given its step.
    stepped: Duration,
    samples: Vec<Sample>,
    /// When the GPU finishes each frame that has been submitted to it.
    drawn: Vec<Duration>,
    /// GPU work that waits for the next frame's start.
    held_back: Vec<(usize, Serial, Duration)>,
    given: usize,
    taken: usize,
}

/// Runs `load` to its end and returns each frame's timestamps.
///
/// # Panics
/// If the pacer sleeps for longer than it promises, or the loop stalls.
pub fn simulate(load: &Load, host: &Host, pacing: Pacing) -> Vec<Sample> {
    watch(load, host, pacing, |_, _| {})
}

/// As [`simulate`], and shows `look` the machine as each frame begins, with that frame's index.
pub fn watch(
    load: &Load,
    host: &Host,
    pacing: Pacing,
    mut look: impl FnMut(&Machine, usize),
) -> Vec<Sample> {
    let mut game = Game::new(load, host, pacing);
    let roles = [Role::Main, Role::Renderer, Role::SecondWindow, Role::Worker];
    let mut threads = roles.map(|role| Thread {
        role,
        frames: 0,
        script: VecDeque::new(),
        call: None,
        since: Duration::ZERO,
        resumes: Some(Duration::ZERO),
        drawn: Duration::ZERO,
    });
    let mut seen = 0;
    loop {
        game.settle(&mut threads);
        // A hand-over lets the other thread go on, so look round until nobody has made one.
        let mut hand_overs = None;
        while hand_overs.replace((game.given, game.taken)) != Some((game.given, game.taken)) {
            threads.iter_mut().for_each(|thread| game.run(thread));
        }
        game.settle(&mut threads);
        (seen..game.samples.len()).for_each(|frame| look(&game.machine, frame));
        seen = game.samples.len();
        if threads[..2].iter().all(|thread| thread.script.is_empty()) {
            break;
        }
        let next = threads.iter().map(|thread| thread.resumes);
        let next = next.chain([game.observers.next_step()]).flatten().min();
        game.now = next.expect("the loop has stalled");
    }
    game.release_gpu_work();
    if load.screen == Screen::Offscreen {
        for (sample, &drawn) in game.samples.iter_mut().zip(&game.drawn) {
            sample.delivered = drawn;
        }
    }
    game.samples
}

impl<'a> Game<'a> {
    fn new(load: &'a Load, host: &'a Host, pacing: Pacing) -> Self {
        let mut support = Capabilities::none(Reason::NoExtension);
        support.software_pacer = Ok(());
        support.flip_timing = load.screen.has_present_wait();
        support.gpu_timestamps = host.timestamps;
        if host.reflex.is_some() {
            support.reflex = Ok(3);
        }
        let mut settings = Settings::default();
        settings.explicit_attribution = host.tags_submits;
        if let Pacing::Through(backend) = pacing {
            settings.backend = Some(backend);
        }
        (settings.frame_limit, settings.budget) = (load.limit, load.budget);
        if pacing != Pacing::Off {
            settings.mode = Mode::On;
        }
        let mut machine = Machine::new(support, settings, host.automatic, Time::START);
        let second = host.second_window.map(|window| Screen::Fixed {
            hz: window.hz,
            present_wait: load.screen.has_present_wait(),
        });
        let open = |screen| {
            let known = wgpu_hal_pacing::Swapchain {
                id: SwapchainId::fresh(),
                surface: SurfaceId::fresh(),
                mode: if screen == Screen::Offscreen {
                    PresentMode::Immediate
                } else {
                    host.present_mode
                },
                opted_in: host.reflex.is_some(),
                refused: false,
                images: host.images_told.unwrap_or(host.images) as u32,
                clock: match host.flip_times {
                    _ if !load.screen.has_present_wait() => FlipClock::BlockedCalls,
                    FlipTimes::PresentTiming => FlipClock::PresentTiming,
                    _ => FlipClock::PresentWait,
                },
            };
            machine.add_swapchain(known);
            let swapchain = Swapchain {
                screen,
                images: host.images,
                flips: Vec::new(),
            };
            Window {
                known,
                swapchain,
                drawn: Duration::ZERO,
                image_free: None,
            }
        };
        let windows = [load.screen].into_iter().chain(second).map(open).collect();
        Self {
            load,
            host,
            pacing,
            machine,
            observers: Observers::new(host),
            gpu: Gpu {
                free: Duration::ZERO,
                other_work: host.other_work,
            },
            reflex: host.reflex.map(|sleep| Reflex::new(sleep, load.screen)),
            monitor: (load.screen.period()).map(|period| period * host.frames_per_refresh),
            windows,
            now: Duration::ZERO,
            stepped: Duration::ZERO,
            samples: Vec::with_capacity(load.frames.len()),
            drawn: Vec::with_capacity(load.frames.len()),
            held_back: Vec::new(),
            given: 0,
            taken: 0,
        }
    }

    /// What the observers and the engine do after an event.
    fn settle(&mut self, threads: &mut [Thread]) {
        self.observers.step(&mut self.machine, self.now);
        while self.machine.take_report().is_some() {}
        let woken = self.now + self.host.observer_delay;
        for thread in threads {
            if matches!(thread.call, Some(Call::Sleep(_)))
                && thread.resumes > Some(woken)
                && self.host.sabotage.is_none()
                && self.machine.should_wake_sleepers()
            {
                thread.resumes = thread.resumes.min(Some(woken + self.lateness(thread)));
            }
        }
    }

    /// A frame has the same luck wherever it waits, so that the modes can be compared.
    fn lateness(&self, thread: &Thread) -> Duration {
        self.host.lateness(thread.frames, thread.role as u8)
    }

    /// Takes all the steps that `thread` can take now.
    fn run(&mut self, thread: &mut Thread) {
        while thread.resumes.is_none_or(|time| time <= self.now) {
            let Some(step) = self.next_step(thread) else {
                return thread.resumes = None;
            };
            if thread.call.is_none() {
                thread.since = self.now;
                thread.resumes = self.begin(thread, step);
                if thread.resumes.is_none() {
                    return;
                }
            } else if self.end(thread, step) {
                thread.script.pop_front();
                thread.call = None;
            }
        }
    }

    fn next_step(&self, thread: &mut Thread) -> Option<Step> {
        if thread.script.is_empty() {
            match thread.role {
                Role::SecondWindow => {
                    (thread.script).extend(script::second_window(self.host.second_window?));
                }
                Role::Worker => thread.script.extend(script::worker(self.host.worker?)),
                role => {
                    let (work, hand_over) =
                        (*self.load.frames.get(thread.frames)?, self.load.hand_over);
                    let script = &mut thread.script;
                    script::frame(role, work, hand_over, self.host, self.pacing, script);
                }
            }
            thread.frames += 1;
        }
        thread.script.front().copied()
    }

    /// Enters a step, and returns when it will be over. `None` if another thread must go first.
    fn begin(&mut self, thread: &mut Thread, step: Step) -> Option<Duration> {
        let (frame, caller, now) = (thread.frames - 1, thread.caller(), on_clock(self.now));
        let index = usize::from(thread.role == Role::SecondWindow);
        let (blocking, mut call) = (self.host.blocking, Call::Other);
        let blocked_until = match step {
            Step::Give if self.taken < frame => return None,
            Step::Given if self.taken <= frame => return None,
            Step::Take if self.given <= frame => return None,
            Step::Work(time) => {
                thread.call = Some(call);
                return Some(self.now + time);
            }
            Step::Throttle => self.throttle(frame),
            Step::AwaitCallback => {
                let flip = self.windows[0].swapchain.last_flip();
                Some(flip.saturating_sub(self.host.latch))
            }
            Step::Acquire => {
                if index == 0 && self.host.resize == Some(frame) {
                    let known = &mut self.windows[0].known;
                    self.machine.remove_swapchain(known.id);
                    known.id = SwapchainId::fresh();
                    self.machine.add_swapchain(*known);
                }
                let free = Some(self.windows[index].swapchain.image_free());
                match blocking {
                    _ if index > 0 => free,
                    Blocking::SubmitForImage | Blocking::Gpu => {
                        self.windows[0].image_free = free;
                        self.throttle(frame)
                    }
                    _ => self.throttle(frame).max(free),
                }
            }
            Step::AwaitGpu => Some(thread.drawn),
            Step::Sleep => {
                if let Some((_, limit)) = self.host.limit_change.filter(|change| change.0 == frame)
                {
                    self.machine
                        .configure(|settings| settings.frame_limit = limit);
                }
                let hz = self.monitor.map(|period| 1.0 / period.as_secs_f64());
                self.machine.set_refresh_rate(match self.host.hint {
                    Hint::None => None,
                    Hint::Right => hz,
                    Hint::Rounded => hz.map(f64::round),
                    Hint::Wrong(hz) => Some(hz),
                });
                if let Some(ended) = self.machine.swap_automatic_frame(None) {
                    self.machine.advance(ended, Stage::Ended, caller, now);
                }
                let ticket = self.machine.request(caller, now);
                call = Call::Sleep(ticket);
                let reflex = self.reflex.as_mut();
                let due = reflex.and_then(|reflex| reflex.sleep(&mut self.machine, self.now));
                due.map(|due| {
                    let deadline = off_clock(self.machine.driver_deadline(ticket));
                    call = Call::DriverSleep(ticket, due <= deadline);
                    due.min(deadline)
                })
            }
            Step::Submit(work) => {
                let (plan, earlier) = (self.machine.plan_submit(None, caller, now), self.gpu.free);
                call = Call::Submit(plan);
                if let Some(reflex) = &mut self.reflex {
                    reflex.submitted(&plan, self.now);
                }
                let image_free = self.submit(thread, plan.serial, work);
                match blocking {
                    Blocking::Submit | Blocking::Everything => Some(earlier),
                    Blocking::SubmitForImage => image_free,
                    _ => None,
                }
            }
            Step::Present => {
                call = Call::Present(self.machine.plan_present(
                    self.windows[index].known.id,
                    caller,
                    now,
                ));
                self.present(index, frame);
                match blocking {
                    Blocking::Present => Some(self.windows[index].swapchain.image_free()),
                    Blocking::Everything => Some(self.windows[index].drawn),
                    _ => None,
                }
            }
            _ => None,
        };
        thread.call = Some(call);
        let blocked_until = blocked_until.filter(|&time| time > self.now);
        let works = match step {
            Step::Acquire => self.host.acquire_work(frame),
            Step::Present => self.host.present_work(frame),
            _ => Duration::ZERO,
        };
        Some(blocked_until.map_or(self.now, |time| time + self.lateness(thread)) + works)
    }

    /// When few enough frames are on the GPU for `frame` to start.
    fn throttle(&self, frame: usize) -> Option<Duration> {
        let earlier = frame.checked_sub(self.host.images)?;
        self.drawn.get(earlier).copied()
    }

    /// Leaves a step, unless it is a sleep that goes on.
    fn end(&mut self, thread: &mut Thread, step: Step) -> bool {
        let (id, now) = (FrameId::from(thread.frames as u64), on_clock(self.now));
        let caller = thread.caller();
        match (step, thread.call) {
            (_, Some(Call::DriverSleep(ticket, in_time))) => {
                if let Err(reason) = self.machine.driver_slept(ticket, in_time) {
                    self.machine.driver_failed(reason);
                }
                thread.call = Some(Call::Sleep(ticket));
                return false;
            }
            (_, Some(Call::Sleep(ticket))) => return self.wake(thread, ticket),
            (_, Some(Call::Submit(plan))) => self.machine.submitted(&plan, now),
            (_, Some(Call::Present(plan))) => {
                self.machine
                    .presented(&plan, Some(PresentId(id.get())), now);
                let known = self.windows[0].known;
                if known.clock == FlipClock::PresentTiming && thread.role != Role::SecondWindow {
                    (self.machine).refresh_told(known.id, self.monitor.map(Into::into));
                    (self.observers).fetch_flips(&mut self.machine, known.id, self.now);
                }
            }
            (Step::Resume, _) => {
                self.machine.resume(id, now);
                self.stepped = self.now;
            }
            (Step::Input, _) => {
                let timing = self.machine.timing(id).filter(|_| !self.host.automatic);
                self.samples.push(Sample {
                    input: self.now,
                    stepped: self.stepped,
                    delta: timing.map(|timing| timing.delta),
                    expected: timing.map(|timing| off_clock(timing.display_time)),
                    ..Sample::default()
                });
                self.release_gpu_work();
            }
            (Step::Acquire, _) => {
                let window = &self.windows[usize::from(thread.role == Role::SecondWindow)];
                (self.machine).acquired(window.known.id, caller, on_clock(thread.since), now);
            }
            (Step::Advance(stage), _) => drop(self.machine.advance(id, stage, caller, now)),
            (Step::EndPrevious, _) => {
                (self.machine).advance((id.get() - 1).into(), Stage::Ended, caller, now);
            }
            (Step::Give, _) => self.given += 1,
            (Step::Take, _) => self.taken += 1,
            _ => {}
        }
        true
    }

    fn wake(&mut self, thread: &mut Thread, ticket: Ticket) -> bool {
        let frame = thread.frames - 1;
        let wrong = self.host.sabotage.map(|law| {
            let work = self.load.frames[frame.saturating_sub(1)];
            let times = [self.stepped, off_clock(ticket.called)];
            on_clock(law.earliest(
                frame,
                times,
                work,
                self.windows[0].swapchain.screen.period(),
            ))
        });
        let law = |wake: Time| wrong.map_or(wake, |wrong| wake.max(wrong));
        match self.machine.wake_by(ticket, on_clock(self.now), law) {
            Wake::At(time) => {
                let bound = LONGEST_SLEEP.max(
                    self.machine
                        .settings()
                        .frame_limit
                        .unwrap_or_default()
                        .into(),
                );
                assert!(
                    time - ticket.called <= bound,
                    "frame {frame} sleeps past its bound"
                );
                let step = timer_step(time - on_clock(self.now)).duration();
                let step = step.filter(|step| self.host.timer_slack && !step.is_zero());
                thread.resumes = Some(match step {
                    Some(step) => self.now + step + step / 8,
                    None => off_clock(time) + self.lateness(thread),
                });
                false
            }
            Wake::Now(id, _) => {
                assert_eq!(id.get(), thread.frames as u64);
                self.machine.swap_automatic_frame(Some(id));
                self.stepped = self.now;
                true
            }
        }
    }

    /// Returns when its image is free, if the submit has to wait for one.
    fn submit(&mut self, thread: &mut Thread, serial: Serial, work: Duration) -> Option<Duration> {
        if matches!(thread.role, Role::SecondWindow | Role::Worker) {
            thread.drawn = self.draw(self.samples.len(), serial, work);
            if thread.role == Role::SecondWindow {
                self.windows[1].drawn = thread.drawn;
            }
            return None;
        }
        let image_free = self.windows[0].image_free.take();
        self.gpu.free = self.gpu.free.max(image_free.unwrap_or_default());
        self.held_back.push((thread.frames - 1, serial, work));
        if !self.host.gpu_waits_for_next_frame {
            self.release_gpu_work();
        }
        image_free
    }

    fn release_gpu_work(&mut self) {
        for index in 0..self.held_back.len() {
            let (frame, serial, work) = self.held_back[index];
            self.windows[0].drawn = self.draw(frame, serial, work);
            self.drawn.resize(frame, Duration::ZERO);
            self.drawn.push(self.windows[0].drawn);
        }
        self.held_back.clear();
    }

    fn draw(&mut self, frame: usize, serial: Serial, work: Duration) -> Duration {
        let delay = match self.host.submit_delay_change {
            Some((from, delay)) if frame >= from => delay,
            _ => self.host.submit_delay,
        };
        self.gpu.free += self.host.switch(frame);
        let ran = self.gpu.run(self.now + delay, work);
        self.observers.expect_end(frame, serial, ran.clone());
        ran.end
    }

    fn present(&mut self, index: usize, frame: usize) {
        let Window {
            swapchain, drawn, ..
        } = &mut self.windows[index];
        if index > 0 {
            swapchain.present(*drawn);
            return;
        }
        let mut changes = self.host.display_changes.iter();
        if let Some(change) = changes.find(|change| change.frame == frame) {
            swapchain.screen = swapchain.screen.at(change.hz);
            if !change.throttled {
                let period = swapchain.screen.period();
                self.monitor = period.map(|period| period * self.host.frames_per_refresh);
            }
            if let Some(reflex) = &mut self.reflex {
                reflex.show_on(swapchain.screen);
            }
        }
        if let Some(reflex) = &mut self.reflex {
            reflex.presented(*drawn, self.now);
        }
        if !self.host.compositor.is_zero() {
            self.gpu.run(self.now, self.host.compositor);
        }
        let ready = match self.host.blocking {
            Blocking::Everything => self.now.max(*drawn) + self.host.present_work(frame),
            _ => (self.now + self.host.present_work(frame)).max(*drawn),
        };
        if let Some(flip) = swapchain.present(ready + self.host.latch) {
            self.observers.expect_flip(frame, ready, flip);
            self.samples[frame].delivered = flip;
        }
    }
}

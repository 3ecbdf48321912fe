//! The steps that a modelled game's threads take for each frame.

use std::time::Duration;

use wgpu_hal_pacing::{Backend, Stage};

use crate::host::{Acquires, FrameCallback, Host, SecondWindow, Worker};
use crate::load::{HandOver, Work};

/// How the game uses the pacer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pacing {
    /// The mode is off. A frame limit still applies.
    Off,
    /// The mode is on.
    On,
    /// It is on, and a single-threaded game lets go of each frame only after it has got the next.
    OnHoldingFrames,
    /// It is on, with a back end that the user has chosen.
    Through(Backend),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Main,
    Renderer,
    SecondWindow,
    Worker,
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// Waits until few enough frames are on the GPU.
    Throttle,
    Sleep,
    /// Waits until the compositor has taken the frame before.
    AwaitCallback,
    /// Says that the frame has only waited so far.
    Resume,
    /// Reads the input and the clock.
    Input,
    Work(Duration),
    Advance(Stage),
    EndPrevious,
    Give,
    /// Waits until the render thread has taken the frame.
    Given,
    Take,
    Acquire,
    Submit(Duration),
    /// Waits until the GPU has finished the thread's last submit.
    AwaitGpu,
    Present,
}

/// Adds one frame's steps for the main or the render thread.
pub(crate) fn frame(
    role: Role,
    work: Work,
    hand_over: HandOver,
    host: &Host,
    pacing: Pacing,
    script: &mut impl Extend<Step>,
) {
    use Step::{Advance, Give, Given, Input, Sleep, Throttle};
    // A game that begins no frames tells the fork nothing, and is throttled in its acquires.
    let by_hand = |step| (!host.automatic).then_some(step);
    let holds = pacing == Pacing::OnHoldingFrames && hand_over == HandOver::None;
    let [simulate, extract] = [work.simulation, host.extraction].map(Step::Work);
    let acquires = match host.acquires {
        Acquires::First if hand_over != HandOver::None => Acquires::BeforeRendering,
        acquires => acquires,
    };
    let acquire = |now| (acquires == now).then_some(Step::Acquire);
    let callback = host.frame_callback.filter(|_| hand_over == HandOver::None);
    let resumes = !work.idle.is_zero() || callback == Some(FrameCallback::Told);
    let before_input = [
        by_hand(Sleep),
        (!work.idle.is_zero()).then_some(Step::Work(work.idle)),
        callback.map(|_| Step::AwaitCallback),
        by_hand(Step::Resume).filter(|_| resumes),
    ];
    let input = before_input.into_iter().flatten().chain([Input]);
    match (role, hand_over) {
        (Role::Main, HandOver::None) => {
            script.extend(by_hand(Throttle).into_iter().chain(input));
            script.extend(by_hand(Step::EndPrevious).filter(|_| holds));
            script.extend(acquire(Acquires::First).filter(|_| work.draws()));
            script.extend([simulate]);
        }
        (Role::Main, _) => {
            script.extend(input.chain([simulate]));
            let simulated = by_hand(Advance(Stage::Simulated));
            script.extend(simulated.filter(|_| hand_over == HandOver::Marked));
            script.extend([Give]);
            if hand_over != HandOver::Queued {
                script.extend([Given, extract]);
            }
            return;
        }
        (_, HandOver::None) => return,
        _ => script.extend(by_hand(Throttle).into_iter().chain([Step::Take])),
    }
    if !work.draws() {
        return script.extend([Advance(Stage::Ended)]);
    }
    script.extend(by_hand(Advance(Stage::Rendering)));
    script.extend(acquire(Acquires::BeforeRendering));
    for part in 1..=work.submits {
        script.extend([Step::Work(work.render / work.submits)]);
        script.extend(acquire(Acquires::Last).filter(|_| part == work.submits));
        script.extend([Step::Submit(work.gpu / work.submits)]);
    }
    script.extend([Step::Present]);
    script.extend(host.automatic.then_some(Sleep));
    script.extend([Step::Work(host.clean_up)]);
    script.extend(by_hand(Advance(Stage::Ended)).filter(|_| !holds));
}

pub(crate) fn worker(worker: Worker) -> [Step; 3] {
    [
        Step::Submit(worker.gpu),
        Step::AwaitGpu,
        Step::Work(worker.rests),
    ]
}

pub(crate) fn second_window(window: SecondWindow) -> [Step; 4] {
    [
        Step::Acquire,
        Step::Work(window.cpu),
        Step::Submit(window.gpu),
        Step::Present,
    ]
}

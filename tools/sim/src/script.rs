//! The steps that a modelled game's threads take for each frame.

use std::time::Duration;

use wgpu_hal_pacing::Stage;

use crate::host::{Acquires, Host, SecondWindow};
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Main,
    Renderer,
    SecondWindow,
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// Waits until few enough frames are on the GPU.
    Throttle,
    Sleep,
    Work(Duration),
    Advance(Stage),
    EndPrevious,
    Give,
    /// Waits until the render thread has taken the frame.
    Given,
    Take,
    Acquire,
    Submit(Duration),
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
    use Step::{Advance, Give, Given, Sleep, Throttle};
    let holds = pacing == Pacing::OnHoldingFrames && hand_over == HandOver::None;
    let [simulate, extract] = [work.simulation, host.extraction].map(Step::Work);
    let acquires = match host.acquires {
        Acquires::First if hand_over != HandOver::None => Acquires::BeforeRendering,
        acquires => acquires,
    };
    let acquire = |now| (acquires == now).then_some(Step::Acquire);
    match (role, hand_over) {
        (Role::Main, HandOver::None) => {
            script.extend([Throttle, Sleep]);
            script.extend(holds.then_some(Step::EndPrevious));
            script.extend(acquire(Acquires::First));
            script.extend([simulate]);
        }
        (Role::Main, HandOver::Marked) => {
            let simulated = Advance(Stage::Simulated);
            return script.extend([Sleep, simulate, simulated, Give, Given, extract]);
        }
        (Role::Main, HandOver::Unmarked) => {
            return script.extend([Sleep, simulate, Give, Given, extract]);
        }
        (Role::Main, HandOver::Queued) => return script.extend([Sleep, simulate, Give]),
        (_, HandOver::None) => return,
        _ => script.extend([Throttle, Step::Take]),
    }
    script.extend([Advance(Stage::Rendering)]);
    script.extend(acquire(Acquires::BeforeRendering));
    for part in 1..=work.submits {
        script.extend([Step::Work(work.render / work.submits)]);
        script.extend(acquire(Acquires::Last).filter(|_| part == work.submits));
        script.extend([Step::Submit(work.gpu / work.submits)]);
    }
    script.extend([Step::Present, Step::Work(host.clean_up)]);
    script.extend((!holds).then_some(Advance(Stage::Ended)));
}

pub(crate) fn second_window(window: SecondWindow) -> [Step; 4] {
    [
        Step::Acquire,
        Step::Work(window.cpu),
        Step::Submit(window.gpu),
        Step::Present,
    ]
}

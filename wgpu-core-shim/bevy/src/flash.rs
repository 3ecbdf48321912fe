//! Which input sends the flash marker.

use bevy::input::keyboard::KeyboardInput;
use bevy::input::mouse::MouseButtonInput;
use bevy::prelude::*;

use crate::LowLatencyState;

/// The press that sends the flash marker for NVIDIA's latency analyser. The default is the left
/// mouse button.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FlashTrigger {
    /// A mouse button.
    Mouse(MouseButton),
    /// A key.
    Key(KeyCode),
    /// None. The game calls [`LowLatencyState::trigger_flash`] itself, such as for a gamepad.
    Manual,
}

impl Default for FlashTrigger {
    fn default() -> Self {
        Self::Mouse(MouseButton::Left)
    }
}

pub(crate) fn on_press(
    trigger: Res<FlashTrigger>,
    mut buttons: MessageReader<MouseButtonInput>,
    mut keys: MessageReader<KeyboardInput>,
    mut state: ResMut<LowLatencyState>,
) {
    let buttons = buttons.read().filter(|input| input.state.is_pressed());
    let keys = (keys.read()).filter(|input| input.state.is_pressed() && !input.repeat);
    let presses = (buttons.map(|input| FlashTrigger::Mouse(input.button)))
        .chain(keys.map(|input| FlashTrigger::Key(input.key_code)));
    for _ in presses.filter(|press| *press == *trigger) {
        state.trigger_flash();
    }
}

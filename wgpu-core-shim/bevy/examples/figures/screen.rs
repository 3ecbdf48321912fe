//! Text, a crosshair and a flash square in one full-screen pass. A game would use Bevy's UI; this
//! spares the example the minutes that it takes to build.

use bevy::asset::{load_internal_asset, uuid_handle};
use bevy::core_pipeline::fullscreen_material::{FullscreenMaterial, FullscreenMaterialPlugin};
use bevy::core_pipeline::{Core2d, Core2dSystems};
use bevy::ecs::schedule::{ScheduleConfigs, ScheduleLabel};
use bevy::ecs::system::BoxedSystem;
use bevy::prelude::*;
use bevy::render::extract_component::ExtractComponent;
use bevy::render::render_resource::ShaderType;
use bevy::shader::ShaderRef;
use font8x8::legacy::BASIC_LEGACY;

// These two are in the shader as well.
const COLUMNS: usize = 48;
const ROWS: usize = 16;

const SHADER: Handle<Shader> = uuid_handle!("5d0c7a3e-41b6-4f0a-9c57-be2f6a81d394");

#[derive(Component, ExtractComponent, ShaderType, Clone, Copy)]
pub struct Screen {
    /// Each character's 8 × 8 pixels, as two words.
    glyphs: [UVec4; COLUMNS * ROWS / 2],
    pointer: Vec2,
    flash: f32,
}

impl Screen {
    /// Replaces the text. What does not fit is cut off.
    pub fn print(&mut self, lines: &[String]) {
        self.glyphs.fill(UVec4::ZERO);
        for (row, line) in lines.iter().take(ROWS).enumerate() {
            for (column, character) in line.chars().take(COLUMNS).enumerate() {
                let glyph = BASIC_LEGACY.get(character as usize).copied();
                let pixels = u64::from_le_bytes(glyph.unwrap_or_default());
                let cell = row * COLUMNS + column;
                let words = &mut self.glyphs[cell / 2];
                words[cell % 2 * 2] = pixels as u32;
                words[cell % 2 * 2 + 1] = (pixels >> 32) as u32;
            }
        }
    }
}

impl Default for Screen {
    fn default() -> Self {
        Self {
            glyphs: [UVec4::ZERO; _],
            pointer: Vec2::NEG_ONE * 100.0,
            flash: 0.0,
        }
    }
}

impl FullscreenMaterial for Screen {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn schedule() -> impl ScheduleLabel + Clone {
        Core2d
    }

    fn schedule_configs(system: ScheduleConfigs<BoxedSystem>) -> ScheduleConfigs<BoxedSystem> {
        system.in_set(Core2dSystems::PostProcess)
    }
}

pub fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "screen.wgsl", Shader::from_wgsl);
    app.add_plugins(FullscreenMaterialPlugin::<Screen>::default())
        .add_systems(Startup, |mut commands: Commands| {
            commands.spawn((Camera2d, Msaa::Off, Screen::default()));
        })
        .add_systems(Update, follow_mouse);
}

fn follow_mouse(
    window: Single<&Window>,
    buttons: Res<ButtonInput<MouseButton>>,
    mut screen: Single<&mut Screen>,
) {
    screen.pointer = window.physical_cursor_position().unwrap_or(screen.pointer);
    let clicked = buttons.pressed(MouseButton::Left) || buttons.just_pressed(MouseButton::Left);
    screen.flash = f32::from(clicked);
}

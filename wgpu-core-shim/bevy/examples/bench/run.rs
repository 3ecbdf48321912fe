//! One run of the scene, in an application and on a device of its own.

use std::collections::HashSet;
use std::sync::mpsc;

use bevy::app::PluginsState;
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::renderer::RenderAdapterInfo;
use bevy::render::settings::{Backends, WgpuSettings};
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;
use bevy_low_latency::{LowLatencyPlugin, LowLatencySettings, Mode};

use crate::figures::Figures;
use crate::scene::{Scene, Target};
use crate::stopwatch;

/// How many updates the shaders get to load, and a screenshot to arrive.
const PATIENCE: usize = 2000;

pub struct Run {
    pub scene: Scene,
    pub pipelined: bool,
    pub mode: Mode,
    pub frames: usize,
}

impl Run {
    /// Returns the figures, and the name of what they ran on.
    pub fn measure(&self) -> Result<(Figures, String)> {
        let mut app = self.app();
        let finished = stopwatch::install(&mut app)?;
        app.cleanup();
        let adapter = app.world().resource::<RenderAdapterInfo>();
        let device = format!("{} (driver {})", adapter.name, adapter.driver_info);

        let warm_up = 4 + self.frames / 5;
        let mut frames = Vec::new();
        for _ in 0..PATIENCE + warm_up + self.frames {
            app.update();
            for times in finished.try_iter() {
                frames.push(times);
                if times.compiling {
                    frames.clear();
                }
            }
            if let Some(measured) = frames.get(warm_up..=warm_up + self.frames) {
                check_picture(&mut app)?;
                return Ok((Figures::new(measured), device));
            }
        }
        Err("the scene's shaders never finished compiling".into())
    }

    fn app(&self) -> App {
        let wgpu = WgpuSettings {
            backends: Some(Backends::VULKAN),
            ..default()
        };
        let mut plugins = (DefaultPlugins.build())
            .disable::<WinitPlugin>()
            .disable::<LogPlugin>()
            .set(WindowPlugin {
                primary_window: None,
                exit_condition: ExitCondition::DontExit,
                ..default()
            })
            .set(RenderPlugin {
                render_creation: wgpu.into(),
                synchronous_pipeline_compilation: true,
                ..default()
            });
        if !self.pipelined {
            plugins = plugins.disable::<PipelinedRenderingPlugin>();
        }
        let mut settings = LowLatencySettings::default();
        settings.mode = self.mode;
        let mut app = App::new();
        app.add_plugins((plugins, LowLatencyPlugin::new(settings), self.scene));
        while app.plugins_state() == PluginsState::Adding {
            bevy::tasks::tick_global_task_pools_on_main_thread();
        }
        app.finish();
        app
    }
}

/// Fails if the frames that were timed were blank.
fn check_picture(app: &mut App) -> Result {
    let (send, colours) = mpsc::channel();
    let target = app.world().resource::<Target>().0.clone();
    let count = move |shot: On<ScreenshotCaptured>| {
        let pixels = shot.image.data.as_deref().unwrap_or_default().chunks(4);
        let _ = send.send(HashSet::<&[u8]>::from_iter(pixels.step_by(7)).len());
    };
    app.world_mut()
        .spawn(Screenshot::image(target))
        .observe(count);
    let colours = (0..PATIENCE).find_map(|_| {
        app.update();
        colours.try_recv().ok()
    });
    match colours {
        Some(50..) => Ok(()),
        _ => Err("the scene was not drawn".into()),
    }
}

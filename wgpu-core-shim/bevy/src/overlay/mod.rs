//! The latency graph, over the primary window.

mod draw;

use bevy::camera::{NormalizedRenderTarget, RenderTarget};
use bevy::prelude::*;
use bevy::render::renderer::{RenderGraph, RenderGraphSystems};
use bevy::render::{Extract, ExtractSchedule, RenderApp};
use bevy::window::{PrimaryWindow, WindowRef};
use wgpu_core_shim::Overlay;

use crate::LowLatencyState;

/// Draws the frame rate, the 1% low, the latency and a graph of the last 120 frames over the
/// primary window. It needs [`LowLatencyPlugin`](crate::LowLatencyPlugin) and a camera, and nothing from Bevy's UI.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LowLatencyOverlayPlugin {}

/// Whether and where [`LowLatencyOverlayPlugin`] draws.
#[derive(Resource, Clone, Debug, PartialEq, Reflect)]
#[reflect(Resource, Default)]
#[non_exhaustive]
pub struct LowLatencyOverlay {
    /// The default is `true`. A hidden overlay does no work.
    pub visible: bool,
    /// Its top left corner, in logical pixels from the window's.
    pub position: Vec2,
}

impl Default for LowLatencyOverlay {
    fn default() -> Self {
        Self {
            visible: true,
            position: Vec2::splat(10.0),
        }
    }
}

/// What the render world draws in this frame.
#[derive(Resource, Default)]
struct NextPicture(Option<Picture>);

struct Picture {
    overlay: Overlay,
    window: NormalizedRenderTarget,
    /// The window's, in pixels.
    size: Vec2,
}

impl Plugin for LowLatencyOverlayPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<LowLatencyOverlay>()
            .register_type::<LowLatencyOverlay>();
    }

    fn finish(&self, app: &mut App) {
        assert!(
            app.world().contains_resource::<LowLatencyState>(),
            "LowLatencyOverlayPlugin needs LowLatencyPlugin"
        );
        if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
            let draw = draw::draw.in_set(RenderGraphSystems::Finish);
            render_app
                .init_resource::<NextPicture>()
                .add_systems(ExtractSchedule, lay_out)
                .add_systems(RenderGraph, draw);
        }
    }
}

fn lay_out(
    choice: Extract<Res<LowLatencyOverlay>>,
    state: Extract<Res<LowLatencyState>>,
    windows: Extract<Query<(Entity, &Window), With<PrimaryWindow>>>,
    mut next: ResMut<NextPicture>,
) {
    let shown = windows.single().ok().filter(|_| choice.visible);
    next.0 = shown.and_then(|(entity, window)| {
        let scale = window.scale_factor().round().max(1.0);
        let corner = (choice.position * window.scale_factor() / scale).round();
        let mut overlay = Overlay::new(scale);
        overlay.graph(corner.into(), state.latency()?);
        Some(Picture {
            overlay,
            window: RenderTarget::Window(WindowRef::Primary).normalize(Some(entity))?,
            size: window.physical_size().as_vec2(),
        })
    });
}

//! What is drawn: a turning field of lit shapes, with no asset files.

use std::fmt;

use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::DirectionalLightShadowMap;
use bevy::light::cluster::{ClusterConfig, GlobalClusterSettings};
use bevy::prelude::*;
use bevy::render::batching::NoAutomaticBatching;
use bevy::render::render_resource::TextureFormat;
use bevy::render::view::NoIndirectDrawing;

const LIGHTS: u32 = 24;
const FIELD: f32 = 20.0;

/// What limits the frame rate.
#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    /// Few shapes on many pixels, with shadows.
    Gpu,
    /// Many shapes on few pixels, with a draw call for each.
    RenderThread,
}

#[derive(Resource, Clone, Copy, PartialEq)]
pub struct Scene {
    bound: Bound,
    /// The picture's width and height.
    pixels: u32,
    /// How many shapes lie along one side of the field.
    rows: u32,
}

/// The image that the camera draws to.
#[derive(Resource)]
pub struct Target(pub Handle<Image>);

impl Scene {
    pub fn new(bound: Bound) -> Self {
        let (pixels, rows) = match bound {
            Bound::Gpu => (128, 12),
            Bound::RenderThread => (64, 24),
        };
        Self {
            bound,
            pixels,
            rows,
        }
    }

    /// The scene with `factor` times the work for its bottleneck.
    pub fn scaled(mut self, factor: f64) -> Self {
        let scale = |side: u32| (f64::from(side) * factor.sqrt()) as u32;
        match self.bound {
            Bound::Gpu => self.pixels = scale(self.pixels).clamp(64, 8192),
            Bound::RenderThread => self.rows = scale(self.rows).clamp(8, 400),
        }
        self
    }
}

impl fmt::Display for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.bound {
            Bound::Gpu => "GPU-bound",
            Bound::RenderThread => "Render-thread-bound",
        };
        let (shapes, pixels) = (self.rows.pow(2), self.pixels);
        write!(f, "{name}: {shapes} shapes at {pixels} x {pixels}")
    }
}

impl Plugin for Scene {
    fn build(&self, app: &mut App) {
        app.insert_resource(*self)
            .add_systems(Startup, (spawn_camera, spawn_lights, spawn_shapes))
            .add_systems(Update, turn);
    }
}

fn spawn_camera(scene: Res<Scene>, mut images: ResMut<Assets<Image>>, mut commands: Commands) {
    let format = TextureFormat::Rgba8UnormSrgb;
    let image = images.add(Image::new_target_texture(
        scene.pixels,
        scene.pixels,
        format,
        None,
    ));
    commands.insert_resource(Target(image.clone()));
    let mut camera = commands.spawn((
        Camera3d::default(),
        RenderTarget::Image(image.into()),
        Msaa::Off,
        ClusterConfig::Single,
        Tonemapping::AcesFitted,
        Transform::from_xyz(0.0, FIELD * 1.2, FIELD * 0.3).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    if scene.bound == Bound::RenderThread {
        camera.insert(NoIndirectDrawing);
    }
}

fn spawn_lights(
    scene: Res<Scene>,
    mut clusters: ResMut<GlobalClusterSettings>,
    mut commands: Commands,
) {
    // Neither may give the GPU a fixed cost that a slow one cannot scale down.
    clusters.gpu_clustering = None;
    let size = (scene.pixels as usize / 4).next_power_of_two();
    commands.insert_resource(DirectionalLightShadowMap { size });

    let sun = DirectionalLight {
        illuminance: 2000.0,
        shadow_maps_enabled: scene.bound == Bound::Gpu,
        ..default()
    };
    commands.spawn((
        sun,
        Transform::default().looking_to(vec3(1.0, -2.0, -1.0), Vec3::Y),
    ));
    for light in 0..LIGHTS {
        let degrees = 360.0 * light as f32 / LIGHTS as f32;
        let place = Vec2::from_angle(degrees.to_radians()) * FIELD / 3.0;
        let light = PointLight {
            color: Color::hsl(degrees, 0.8, 0.6),
            intensity: 200_000.0,
            range: FIELD,
            ..default()
        };
        commands.spawn((light, Transform::from_xyz(place.x, 3.0, place.y)));
    }
}

#[derive(Component)]
struct Turning;

fn spawn_shapes(
    scene: Res<Scene>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut commands: Commands,
) {
    let materials = [0.2, 0.4, 0.6, 0.8].map(|perceptual_roughness| {
        MeshMaterial3d(materials.add(StandardMaterial {
            perceptual_roughness,
            metallic: 1.0 - perceptual_roughness,
            ..default()
        }))
    });
    let floor = Plane3d::new(Vec3::Y, Vec2::splat(FIELD * 2.0));
    commands.spawn((Mesh3d(meshes.add(floor)), materials[3].clone()));

    let step = FIELD / scene.rows as f32;
    let cube = Mesh3d(meshes.add(Cuboid::from_length(step * 0.6)));
    for index in 0..scene.rows.pow(2) {
        let cell = uvec2(index % scene.rows, index / scene.rows).as_vec2();
        let place = (cell + 0.5) * step - FIELD / 2.0;
        let mut shape = commands.spawn((
            cube.clone(),
            materials[index as usize % materials.len()].clone(),
            Transform::from_xyz(place.x, step / 2.0, place.y),
        ));
        if scene.bound == Bound::RenderThread {
            shape.insert(NoAutomaticBatching);
        }
        if index < 256 {
            shape.insert(Turning);
        }
    }
}

fn turn(mut shapes: Query<&mut Transform, With<Turning>>) {
    for mut shape in &mut shapes {
        shape.rotate_y(0.02);
    }
}

struct Scene {
    size: vec2<f32>,
    time: f32,
    samples: f32,
}

@group(0) @binding(0) var<uniform> scene: Scene;

fn corner(index: u32) -> vec2<f32> {
    return vec2<f32>(f32(index & 1u), f32(index >> 1u));
}

@vertex
fn scene_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4<f32>(corner(index) * 2.0 - 1.0, 0.0, 1.0);
}

// Marches one ray through a lattice of spheres, with no early exit, so that its cost is steady.
fn trace(pixel: vec2<f32>) -> vec3<f32> {
    let eye: vec3<f32> = vec3<f32>(0.4 * sin(scene.time * 0.4), 0.3 * cos(scene.time * 0.3), scene.time);
    let ray: vec3<f32> = normalize(vec3<f32>((pixel - scene.size * 0.5) / scene.size.y + vec2<f32>(0.15, 0.1), 0.9));
    var travelled: f32 = 0.0;
    var offset: vec3<f32>;
    for (var step: i32 = 0; step < 28; step++) {
        offset = fract((eye + ray * travelled) / 2.0) * 2.0 - 1.0;
        travelled += length(offset) - 0.45;
    }
    let cell: vec3<f32> = floor((eye + ray * travelled) / 2.0);
    let paint: vec3<f32> = 0.5 + 0.45 * cos(dot(cell, vec3<f32>(1.3, 2.1, 0.7)) + vec3<f32>(0.0, 2.0, 4.0));
    let light: f32 = 0.08 + max(dot(normalize(offset), vec3<f32>(0.45, -0.65, -0.6)), 0.0);
    return mix(vec3<f32>(0.01, 0.015, 0.04), paint * light, exp(-0.012 * travelled * travelled));
}

@fragment
fn scene_fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    var sum: vec3<f32>;
    for (var sample: f32 = 0.0; sample < scene.samples; sample += 1.0) {
        sum += trace(position.xy + fract(sample * vec2<f32>(0.7549, 0.5698)) - 0.5);
    }
    return vec4<f32>(sum / scene.samples, 1.0);
}

struct Painted {
    @builtin(position) position: vec4<f32>,
    @location(0) colour: vec4<f32>,
}

@vertex
fn hud_vertex(
    @builtin(vertex_index) index: u32,
    @location(0) place: vec4<f32>,
    @location(1) colour: vec4<f32>,
) -> Painted {
    let point: vec2<f32> = (place.xy + place.zw * corner(index)) / scene.size * 2.0 - 1.0;
    return Painted(vec4<f32>(point.x, -point.y, 0.0, 1.0), colour);
}

@fragment
fn hud_fragment(painted: Painted) -> @location(0) vec4<f32> {
    return painted.colour;
}

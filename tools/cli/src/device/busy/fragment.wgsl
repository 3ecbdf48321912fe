// Takes time in proportion to the instance's number. It reads what the pass before it drew, so that
// the GPU cannot run the two side by side.

@group(0) @binding(0) var before: texture_2d<f32>;

struct Corner {
    @builtin(position) position: vec4<f32>,
    @location(0) @interpolate(flat, either) rows: u32,
}

@vertex
fn cover(@builtin(vertex_index) corner: u32, @builtin(instance_index) rows: u32) -> Corner {
    let place: vec2<f32> = vec2<f32>(f32(corner & 1u), f32(corner >> 1u)) * 4.0 - 1.0;
    return Corner(vec4<f32>(place, 0.0, 1.0), rows);
}

@fragment
fn work(pixel: Corner) -> @location(0) vec4<f32> {
    var value: f32 = textureLoad(before, vec2<i32>(pixel.position.xy), 0).r;
    for (var row: u32 = 0u; row < pixel.rows; row++) {
        for (var step: u32 = 0u; step < 32u; step++) {
            value = fract(sin(value * 1.7 + 0.3) * 3.1);
        }
    }
    return vec4<f32>(value);
}

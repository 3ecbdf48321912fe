struct Corner {
    @builtin(position) position: vec4<f32>,
    @location(0) colour: vec4<f32>,
}

// `place` is left, top, width and height, as shares of the window.
@vertex
fn vertex(
    @builtin(vertex_index) index: u32,
    @location(0) place: vec4<f32>,
    @location(1) colour: vec4<f32>,
) -> Corner {
    let share: vec2<f32> = place.xy + place.zw * vec2(f32(index % 2u), f32(index / 2u));
    return Corner(vec4(share.x * 2.0 - 1.0, 1.0 - share.y * 2.0, 0.0, 1.0), colour);
}

@fragment
fn fragment(corner: Corner) -> @location(0) vec4<f32> {
    return corner.colour;
}

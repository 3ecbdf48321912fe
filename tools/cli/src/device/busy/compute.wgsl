// Takes time in proportion to the dispatch's height. Only its first row works, so the GPU stays
// far from its power limit and its clocks hold still.

@group(0) @binding(0) var<storage, read_write> results: array<f32>;

@compute @workgroup_size(32)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) size: vec3<u32>) {
    if id.y != 0u {
        return;
    }
    var value: f32 = results[id.x];
    for (var step: u32 = 0u; step < size.y * 32u; step++) {
        value = fract(sin(value * 1.7 + 0.3) * 3.1);
    }
    results[id.x] = value;
}

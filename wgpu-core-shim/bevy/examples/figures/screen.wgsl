const COLUMNS = 48u;
const ROWS = 16u;
// In the font's pixels, each of which is two of the window's.
const CELL = vec2(8u, 13u);
const MARGIN = 24.0;

struct Screen {
    glyphs: array<vec4<u32>, 384>,
    pointer: vec2<f32>,
    flash: f32,
}

@group(0) @binding(2) var<uniform> screen: Screen;

fn is_text(position: vec2<f32>) -> bool {
    let pixel = vec2<u32>((position - MARGIN) / 2.0);
    let cell = pixel / CELL;
    let inside = pixel % CELL;
    if any(position < vec2(MARGIN)) || cell.x >= COLUMNS || cell.y >= ROWS || inside.y >= 8u {
        return false;
    }
    let index = cell.y * COLUMNS + cell.x;
    let word = screen.glyphs[index / 2u][index % 2u * 2u + inside.y / 4u];
    return extractBits(word, inside.y % 4u * 8u + inside.x, 1u) == 1u;
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let offset = abs(position.xy - screen.pointer);
    if min(offset.x, offset.y) < 1.5 && max(offset.x, offset.y) < 20.0 {
        return vec4(1.0, 0.45, 0.05, 1.0);
    }
    if all(abs(position.xy - vec2(720.0, 180.0)) < vec2(48.0)) {
        return vec4(vec3(screen.flash), 1.0);
    }
    return select(vec4(0.012, 0.016, 0.028, 1.0), vec4(0.8, 0.84, 0.88, 1.0), is_text(position.xy));
}

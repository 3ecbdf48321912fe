//! The manual's fixed time step with interpolation.

use std::time::Duration;

use wgpu_core_shim::LowLatency;

const TICK: Duration = Duration::from_millis(10);
const LONGEST_STEP: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Default)]
struct World {
    ticks: u32,
    position: f32,
}

impl World {
    /// It moves by one unit a second.
    fn tick(&mut self, time: Duration) {
        self.ticks += 1;
        self.position += time.as_secs_f32();
    }
}

#[derive(Default)]
struct Game {
    previous: World,
    current: World,
    unspent: Duration,
}

impl Game {
    /// Runs the ticks that are due, and returns the position to draw.
    fn advance(&mut self, step: Duration) -> f32 {
        self.unspent += step.min(LONGEST_STEP);
        while self.unspent >= TICK {
            self.previous = self.current;
            self.current.tick(TICK);
            self.unspent -= TICK;
        }
        let share = self.unspent.div_duration_f32(TICK);
        self.previous.position + (self.current.position - self.previous.position) * share
    }
}

#[expect(dead_code, reason = "it is here to be compiled")]
fn frame(latency: &LowLatency, game: &mut Game, read_input: fn(), draw_and_present: fn(f32)) {
    let frame = latency.begin_frame();
    read_input();
    let position = game.advance(frame.delta());
    let _render = frame.begin_render();
    draw_and_present(position);
}

#[test]
fn the_picture_is_one_tick_behind_the_steps_however_many_ticks_a_frame_has() {
    for rate in [30.0, 59.94, 100.0, 144.0] {
        let (mut game, mut time) = (Game::default(), Duration::ZERO);
        for frame in 1..=100 {
            let refreshes = if frame % 7 == 0 { 2.0 } else { 1.0 };
            let step = Duration::from_secs_f64(refreshes / rate);
            time += step;
            let drawn = game.advance(step);
            let expected = time.saturating_sub(TICK).as_secs_f32();
            assert!((drawn - expected).abs() < 1e-4, "{drawn} for {expected}");
        }
        assert_eq!(game.current.ticks, time.div_duration_f64(TICK) as u32);
    }
}

#[test]
fn a_pause_costs_a_bounded_number_of_ticks_and_leaves_none_owing() {
    let mut game = Game::default();
    game.advance(Duration::from_secs(60));
    assert_eq!(game.current.ticks, 25);
    game.advance(TICK);
    assert_eq!(game.current.ticks, 26);
}

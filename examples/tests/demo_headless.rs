//! The demo on a machine with no display. Its figures are not judged here.

#![cfg(target_os = "linux")]

use std::process::Command;

#[test]
fn with_no_display_it_prints_off_and_on_side_by_side() {
    let mut demo = Command::new(env!("CARGO_BIN_EXE_demo"));
    let output = demo
        .env_remove("DISPLAY")
        .env_remove("WAYLAND_DISPLAY")
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");

    let text = String::from_utf8_lossy(&output.stdout);
    for name in ["latency, mean (ms)", "frame rate (fps)"] {
        let row = text.lines().find_map(|line| line.strip_prefix(name));
        let figures = row.unwrap_or_default().split_whitespace();
        let figures = figures.filter(|figure| figure.parse().is_ok_and(f64::is_normal));
        assert_eq!(figures.count(), 2, "{name} in\n{text}");
    }
    assert!(
        text.contains("software pacer") && text.contains("up to frame 600"),
        "{text}"
    );
}

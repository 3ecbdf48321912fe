//! The doctor's report has every row, wherever it runs. Its figures are not judged here.

#![cfg(all(target_os = "linux", feature = "gpu"))]

use std::process::Command;

use latency_rig::{Launch, Weston, Xvfb};

fn report(prepare: impl FnOnce(&mut Command)) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_wgpu-latency"));
    command.args(["doctor", "--frames", "20"]);
    for name in [
        "DISPLAY",
        "WAYLAND_DISPLAY",
        "XDG_SESSION_TYPE",
        "WGPU_BACKEND",
    ] {
        command.env_remove(name);
    }
    prepare(command.current_dir(&folder));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(!report.contains('/'), "a path in {report}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    report
}

/// The strategies that have figures in that present mode.
fn measured<'a>(report: &'a str, mode: &str) -> Vec<&'a str> {
    let rows = report
        .lines()
        .map(|line| Vec::from_iter(line.split('|').map(str::trim)));
    let rows = rows.filter(|cells| cells.len() == 14 && cells[1].starts_with(mode));
    let rows = rows.filter(|cells| cells[1] != "FifoRelaxed" && cells[5].parse::<f64>().is_ok());
    rows.map(|cells| cells[2]).collect()
}

const WITHOUT_REFLEX: [&str; 3] = ["off", "software pacer", "automatic"];

#[test]
fn under_x11_it_measures_each_present_mode() {
    let xvfb = Xvfb::start().unwrap();
    let report = report(|command| xvfb.apply(command));
    assert!(report.contains("| Window system | X11, "), "{report}");
    for mode in ["Fifo", "Immediate"] {
        assert_eq!(measured(&report, mode), WITHOUT_REFLEX, "{report}");
    }
    assert!(report.contains("not measured: the device has no VK_NV_low_latency2"));
    assert!(report.contains("chose software pacer: the device has no VK_NV_low_latency2"));
}

#[test]
fn it_opens_on_wayland() {
    let weston = Weston::start().unwrap();
    let report = report(|command| weston.apply(command).unwrap());
    assert!(report.contains("| Window system | Wayland, "), "{report}");
    assert_eq!(measured(&report, "Fifo"), WITHOUT_REFLEX, "{report}");
}

#[test]
fn it_measures_an_emulated_reflex_and_says_so() {
    let xvfb = Xvfb::start().unwrap();
    let report = report(|command| {
        xvfb.apply(command);
        Launch::default().apply(command).unwrap();
    });
    assert!(
        report.contains("| NVIDIA Reflex | revision 3 |"),
        "{report}"
    );
    assert!(report.contains("Reflex and flips are emulated"), "{report}");
    let all = ["off", "NVIDIA Reflex", "software pacer", "automatic"];
    assert_eq!(measured(&report, "Fifo"), all, "{report}");
}

#[test]
fn with_no_display_it_says_so_and_measures_what_it_can() {
    let report = report(|_| {});
    assert!(report.contains("no display was found"), "{report}");
    assert_eq!(report.matches("## wgpu-latency doctor").count(), 1);
    assert_eq!(measured(&report, "offscreen"), WITHOUT_REFLEX, "{report}");
    assert_eq!(measured(&report, "Fifo, virtual"), WITHOUT_REFLEX[..2]);
}

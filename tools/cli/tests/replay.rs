//! `replay`, as a user runs it.

use std::process::Command;

use serde_json::Value;

const STEADY: &str = "MsCPUBusy,MsGPUBusy\n4,10\n";

/// Standard output, or standard error if the command fails.
fn replay(capture: &str, flags: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.csv"), capture).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_wgpu-latency"));
    command.current_dir(&folder).args(["replay", "a.csv"]);
    let output = command.args(flags.split_whitespace()).output().unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

fn figures(capture: &str, flags: &str) -> Value {
    let text = replay(capture, &format!("--json --frames 1500 {flags}")).unwrap();
    serde_json::from_str(&text).unwrap()
}

#[track_caller]
fn assert_near(value: &Value, expected: f64, within: f64) {
    let off = (value.as_f64().unwrap() - expected).abs();
    assert!(off <= within, "{value} is not {expected}");
}

#[test]
fn a_gpu_bound_game_loses_its_queue_and_keeps_its_rate() {
    let json = figures(STEADY, "");
    assert_near(&json["floor_ms"], 14.0, 1e-6);
    assert_near(&json["off"]["latency_ms"], 30.0, 0.1);
    assert_near(&json["on"]["latency_ms"], 14.0, 0.2);
    assert_near(&json["on"]["fps"], 100.0, 0.1);
    let keys = Vec::from_iter(json["on"].as_object().unwrap().keys());
    assert_eq!(
        keys,
        [
            "error_by_clock_ms",
            "error_by_delta_ms",
            "fps",
            "hitches",
            "jerks",
            "latency_ms",
            "low_fps",
            "missed",
            "p99_ms",
            "uneven"
        ]
    );
    assert!(json["on"]["missed"].is_null() && json["on"]["uneven"].is_null());
    assert!(replay(STEADY, "").unwrap().starts_with("Modelled"));
}

#[test]
fn the_display_flags_change_the_model() {
    let fixed = figures(STEADY, "--refresh 60Hz --limit 40");
    assert_near(&fixed["off"]["missed"], 1.0 / 3.0, 0.01);
    assert_near(&fixed["off"]["uneven"], 0.5, 0.01);
    assert_near(&fixed["off"]["low_fps"], 30.0, 0.01);
    let variable = figures(STEADY, "--refresh 60 --limit 40 --vrr");
    assert!(variable["off"]["missed"].is_null());
    assert_near(&variable["off"]["low_fps"], 40.0, 0.01);
    assert_near(
        &figures(STEADY, "--images 2")["off"]["latency_ms"],
        20.0,
        0.1,
    );
    let watched = figures(STEADY, "--refresh 60");
    assert_ne!(
        watched["on"],
        figures(STEADY, "--refresh 60 --no-present-wait")["on"]
    );
}

#[test]
fn every_kind_of_capture_gives_the_same_load() {
    let expected = figures(STEADY, "");
    for capture in [
        "Application,ProcessID,FrameTime,CPUBusy,GPUBusy\ng.exe,1,10,4,10\ng.exe,1,0,0,0\n",
        "Application,ProcessID,MsCPUBusy,MsGPUBusy\ndwm.exe,1,1,1\ndwm.exe,1,1,1\ng.exe,2,4,10\n",
        "msInPresentAPI,msBetweenPresents,msGPUActive\n6,4,10\n6,10,10\n",
        "ms cpu busy;MS_GPU_BUSY\r\n4,0;10,0\r\nNA;3,5\r\n",
        "FrameId,CPUStartTime,MsBetweenSimulationStart,MsLatency,MsSimulation,MsRenderSubmit,MsGPUTime\n\
         1,0,10,30,2,2,10\n",
    ] {
        assert_eq!(figures(capture, ""), expected, "{capture}");
    }
}

#[test]
fn a_column_that_is_not_used_stops_nothing() {
    let expected = figures(STEADY, "");
    for unused in ["-1844674407370955.1000", "1.84467E+15", "#VALUE!"] {
        let capture = format!(
            "MsAnimationError,MsCPUBusy,MsGPUBusy,MsUntilDisplayed\n{unused},4,10,{unused}\n"
        );
        assert_eq!(figures(&capture, ""), expected, "{capture}");
    }
}

#[test]
fn three_decimals_throughout_are_decimals() {
    for rows in [
        "MsCPUBusy,MsGPUBusy\n2.125,9.875\n",
        "MsCPUBusy,MsGPUBusy\n2.125,9.875\n2,10\n",
        "MsCPUBusy;MsGPUBusy\n2,125;9,875\nNA;9,875\n",
        "MsCPUBusy\tMsGPUBusy\n2.125\t9.875\n",
    ] {
        assert_near(&figures(rows, "")["floor_ms"], 12.0, 1e-6);
    }
    // Among whole numbers, this may be a hitch of over a second.
    for rows in [
        "MsCPUBusy;MsGPUBusy\n1.250;10\n",
        "MsCPUBusy,MsGPUBusy\n\"1,250\",10\n",
    ] {
        let message = replay(rows, "").unwrap_err();
        assert!(message.contains("decimals or thousands"), "{message}");
    }
}

#[test]
fn cpu_time_that_may_be_a_wait_in_acquire_gets_a_range_and_a_flag_that_settles_it() {
    let blocked = "MsBetweenPresents,MsCPUBusy,MsGPUBusy\n10,9.9,10\n";
    let text = replay(blocked, "--frames 1500").unwrap();
    assert!(
        text.contains("cannot tell") && text.contains("between 10."),
        "{text}"
    );
    assert_near(&figures(blocked, "--cpu 2")["floor_ms"], 12.0, 1e-6);
    assert!(!replay(blocked, "--cpu 2").unwrap().contains("cannot tell"));
}

#[test]
fn more_frames_than_fit_in_memory_are_refused() {
    assert!(
        replay(STEADY, "--frames 5000000")
            .unwrap_err()
            .contains("1000000")
    );
}

#[test]
fn what_cannot_be_replayed_gets_its_cause_named() {
    for (capture, flags, cause) in [
        ("MsCPUBusy,Other\n4,1\n", "", "no MsGPUBusy column"),
        ("MsGPUBusy,Other\n4,1\n", "", "no MsCPUBusy column"),
        ("a,b\n1,2\n", "", "MsCPUBusy and MsGPUBusy"),
        ("MsCPUBusy,MsGPUBusy\n", "", "no frames"),
        ("MsCPUBusy,MsGPUBusy\nNA,3\n0,0\n", "", "no usable row"),
        ("MsCPUBusy,MsGPUBusy\n4,slow\n", "", "line 2: MsGPUBusy"),
        (STEADY, "--budget 51", "from 0 to 50"),
        (STEADY, "--budget -1", "from 0 to 50"),
        (
            "os,cpu,gpu\nLinux,a,b\nfps,frametime,cpu_load,gpu_load\n60,16,5,9\n",
            "",
            "MangoHud",
        ),
        (
            r#"{"Hash":"1","Runs":[{"CaptureData":{}}]}"#,
            "",
            "CapFrameX",
        ),
        (STEADY, "--cpu 0", "from 0.01 to 1000"),
        (STEADY, "--vrr", "--refresh"),
        (STEADY, "--refresh 0", "from 1 to 2000"),
        (STEADY, "--limit nan", "from 1 to"),
    ] {
        let message = replay(capture, flags).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

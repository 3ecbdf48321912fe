//! The `WGPU_LOW_LATENCY*` variables, and the CSV log.

use super::*;
use wgpu::PresentMode::{Fifo, Immediate};

/// Draws on a device of its own, with no call of the shim.
fn draw(frames: usize, mode: wgpu::PresentMode) {
    let gpu = Gpu::open();
    let window = gpu.window(mode);
    (0..frames).for_each(|_| window.draw());
}

#[test]
fn each_value_has_its_effect() {
    let boost = SleepMode { boost: true, ..ON };
    for (mode, backend, modes, sleeps, present_id) in [
        ("boost", "nvidia", vec![boost], 3, true),
        ("off", "auto", vec![SleepMode::default()], 3, true),
        ("on", "software", vec![], 0, true),
        ("disabled", "auto", vec![], 0, false),
    ] {
        let options = Options::default().case(mode).env("WGPU_LOW_LATENCY", mode);
        isolated(options.env("WGPU_LOW_LATENCY_BACKEND", backend), || {
            draw(3, Immediate);
            let calls = Calls::take();
            assert_eq!((calls.modes(), calls.sleeps().len()), (modes, sleeps));
            assert_eq!(calls.present_ids()[2].is_some(), present_id);
        });
    }
}

#[test]
fn disabled_overrides_the_application() {
    isolated(
        Options::default().env("WGPU_LOW_LATENCY", "disabled"),
        || {
            let app = App::open();
            app.latency.set_frame_limit(Some(Duration::MAX));
            app.frames(2);
            let status = app.latency.status();
            assert_eq!(
                (status.backend, status.reason),
                (None, Some(Reason::Disabled))
            );
            assert_eq!(
                Calls::take().steps(),
                [Step::Submit(None), Step::Present].repeat(2)
            );
        },
    );
}

#[test]
fn a_bad_value_costs_one_warning_and_the_other_variables_still_work() {
    let options = Options::default().env("WGPU_LOW_LATENCY", "on");
    isolated(options.env("WGPU_LOW_LATENCY_FPS", "fast"), || {
        let messages = Messages::capture();
        draw(2, Immediate);
        draw(2, Immediate);
        let warning = messages.only_warning();
        assert!(warning.contains("WGPU_LOW_LATENCY_FPS") && warning.contains("141"));
        assert_eq!(Calls::take().modes(), [ON; 2]);
    });
}

#[test]
fn the_log_has_a_row_for_each_frame_and_goes_on_with_the_next_device() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my frames.csv");
    let options = |config| Options::new(config).env("WGPU_LOW_LATENCY_LOG", &path);
    on_both_with(options, |_| {
        let path = std::env::var_os("WGPU_LOW_LATENCY_LOG").unwrap();
        let read = || std::fs::read_to_string(&path).unwrap_or_default();
        let earlier = "FrameId,CPUStartTime,MsBetweenSimulationStart,MsSleep,MsSimulation,\
                       MsRenderSubmit,MsInPresentAPI,MsQueueWait,MsGPUTime,MsFlipWait,MsLatency,\
                       DisplayLatency\nan earlier run\n";
        std::fs::write(&path, earlier).unwrap();
        for devices in 1..=2 {
            let window = Gpu::open().window(Immediate);
            (0..=10).for_each(|_| window.draw());
            // Games often exit without dropping their device.
            let written = || read().matches('\n').count() == 1 + 10 * devices;
            eventually("the rows are written", written);
        }
        let text = read();
        let mut rows = text.lines().map(|line| Vec::from_iter(line.split(',')));
        let header = rows.next().unwrap();
        assert_eq!(rows.clone().count(), 20);
        let ids = (1..=2).flat_map(|device| (1..=10).map(move |id| (device, id)));
        for (row, (device, id)) in rows.zip(ids) {
            assert_eq!(row.len(), header.len());
            let cell = |name| row[header.iter().position(|&each| each == name).unwrap()];
            let time = |name| cell(name).parse::<f64>().unwrap();
            assert_eq!(
                [cell("Device"), cell("FrameId")],
                [device, id].map(|n: u32| n.to_string())
            );
            assert!(time("MsLatency") >= time("MsGPUTime") && time("MsSleep") >= 0.0);
            assert_eq!(cell("MsBetweenSimulationStart") == "NA", id == 1);
            assert_eq!([cell("MsFlipWait"), cell("DisplayLatency")], ["NA"; 2]);
        }
    });
}

#[test]
fn a_full_disk_or_a_bad_path_costs_one_warning() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing/frames.csv");
    for path in ["/dev/full".as_ref(), missing.as_path(), folder.path()] {
        let options = Options::new(machine(Backend::Nvidia)).case(path.display());
        isolated(options.env("WGPU_LOW_LATENCY_LOG", path), || {
            let messages = Messages::capture();
            for _device in 0..2 {
                draw(10, Fifo);
                eventually("the writer ends", || our_threads() == 0);
            }
            let warning = messages.only_warning();
            assert!(warning.starts_with("WGPU_LOW_LATENCY_LOG: cannot write /"));
            assert_eq!(Calls::take().sleeps().len(), 20);
        });
    }
}

//! Plots a real log, and what spreadsheets and accidents make of it.

use std::fs;

/// The `pipelined` example of release 0.1.1 on lavapipe, limited to 30 fps.
const LOG: &str = include_str!("logs/version-1.csv");
/// Its frames, frame rate, and mean and 99th-percentile latency.
const FIGURES: &str = "40 29.4 11.84 ms 44.70 ms";

/// The benchmark on the virtual display, with two devices.
const VERSION_2: &str = include_str!("logs/version-2.csv");

/// The table and the picture for files with these names and contents, or the error.
fn plot_files(files: &[(&str, &[u8])]) -> Result<(String, String), String> {
    let folder = tempfile::tempdir().unwrap();
    let paths = Vec::from_iter(files.iter().map(|(name, content)| {
        let path = folder.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }));
    let out = folder.path().join("plot.svg");
    let table = wgpu_latency::plot(&paths, &out).map_err(|error| format!("{error:#}"));
    assert_eq!(out.exists(), table.is_ok());
    Ok((table?, fs::read_to_string(out).unwrap()))
}

fn row(table: &str, index: usize) -> String {
    let line = table.lines().nth(1 + index).unwrap();
    Vec::from_iter(line.split_whitespace().take(6)).join(" ")
}

fn figures(content: impl AsRef<[u8]>) -> Result<String, String> {
    plot_files(&[("a.csv", content.as_ref())]).map(|(table, _)| row(&table, 0))
}

fn each_line(change: impl Fn(Vec<&str>) -> String) -> String {
    String::from_iter(LOG.lines().map(|l| change(l.split(',').collect()) + "\n"))
}

#[test]
fn two_logs_are_compared() {
    let short = "FrameId,CPUStartTime,MsBetweenSimulationStart,MsLatency\n1,0,NA,2\n2,10,10,4\n";
    let files = [("a.csv", LOG.as_bytes()), ("b.csv", short.as_bytes())];
    let (table, svg) = plot_files(&files).unwrap();
    assert_eq!(row(&table, 0), FIGURES);
    assert_eq!(row(&table, 1), "2 100.0 3.00 ms 4.00 ms");
    assert!(svg.contains("a.csv: latency 11.84 ms") && svg.contains("b.csv: latency 3.00 ms"));
    let points = svg.lines().filter(|line| line.starts_with("<polyline"));
    let longest = points.map(|line| line.matches(',').count()).max();
    assert_eq!(longest, Some(40), "a point for each frame");
}

#[test]
fn each_device_is_a_run_also_when_their_rows_are_mixed() {
    let mut lines = Vec::from_iter(VERSION_2.lines());
    lines[1..].sort_by_key(|line| line.split(',').next().unwrap().parse::<u32>().unwrap());
    for text in [VERSION_2.to_owned(), lines.join("\n")] {
        let (table, _) = plot_files(&[("a.csv", text.as_bytes())]).unwrap();
        assert_eq!(row(&table, 0), "39 48.9 42.52 ms 115.16 ms");
        assert_eq!(row(&table, 1), "20 65.0 43.94 ms 52.08 ms");
        assert!(table.ends_with("a.csv (device 2)\n"), "{table}");
    }
}

#[test]
fn presentmons_swapchains_are_all_listed_and_the_longest_are_drawn() {
    let mut text = String::from("Application,SwapChainAddress,FrameTime,CPUBusy,DisplayLatency\n");
    text.extend((0..30).map(|n| format!("shell.exe,0x{n},100,1,NA\n")));
    text += "game.exe,0xA,10,4,30\ngame.exe,0xA,10,4,-2\ngame.exe,0xA,10,4,20\n";
    let (table, svg) = plot_files(&[("a.csv", text.as_bytes())]).unwrap();
    assert_eq!(row(&table, 30), "3 100.0 25.00 ms 30.00 ms");
    assert!(table.contains("Only the 12 longest runs are drawn"));
    assert_eq!(
        ["game.exe", "shell.exe"].map(|name| svg.matches(name).count()),
        [1, 11]
    );
    assert!(
        figures(text.replace("-2", "-"))
            .unwrap_err()
            .contains("line 33")
    );
}

#[test]
fn a_time_of_presentmons_that_has_wrapped_round_is_unknown() {
    for wrapped in ["-1844674407370955.1000", "1.84467E+15"] {
        let text = format!(
            "MsBetweenPresents,DisplayLatency,MsAnimationError\n\
             10,20,-0.5\n10,{wrapped},{wrapped}\n10,30,1.5\n"
        );
        let (table, _) = plot_files(&[("a.csv", text.as_bytes())]).unwrap();
        assert_eq!(row(&table, 0), "3 100.0 25.00 ms 30.00 ms");
        assert!(table.contains("animation error 1.00 ms"), "{table}");
    }
}

#[test]
fn a_long_cell_is_quoted_in_part_and_a_huge_file_is_refused_unread() {
    let error = figures(LOG.replace("11.3402", &"x".repeat(14_000))).unwrap_err();
    assert!(error.contains("line 4") && error.len() < 400, "{error}");

    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((1 << 30) + 1).unwrap();
    let error = wgpu_latency::capture::Capture::read(file.path())
        .err()
        .unwrap();
    assert!(format!("{error:#}").contains("the most is 1024 MiB"));
}

#[test]
fn a_spreadsheet_changes_no_figure() {
    let (header, rows) = LOG.split_once('\n').unwrap();
    let reversed = String::from_iter(rows.split_inclusive('\n').rev());
    let quoted = each_line(|cells| format!("\"{}\"", cells.join("\",\"")));
    for text in [
        format!("\u{feff}{}", LOG.replace('\n', "\r\n")),
        LOG.replace(',', ";").replace('.', ","),
        LOG.replace(',', "\t"),
        LOG.replace("NA", ""),
        LOG.replace('\n', "\n\n,,,\n"),
        LOG.trim_end().into(),
        quoted.replace('.', ","),
        each_line(|cells| Vec::from_iter(cells.into_iter().rev()).join(",")),
        each_line(|cells| format!("note,{},", cells.join(","))),
        format!("Run 3, on the laptop\n\n{LOG}"),
        format!("{header}\n{reversed}"),
    ] {
        assert_eq!(figures(&text).as_deref(), Ok(FIGURES), "{text}");
    }
    let units = [0xfeff].into_iter().chain(LOG.encode_utf16());
    let utf16 = Vec::from_iter(units.flat_map(u16::to_le_bytes));
    assert_eq!(figures(utf16).as_deref(), Ok(FIGURES));
}

#[test]
fn a_last_line_cut_anywhere_is_left_out_and_named() {
    let line = "41,1441.6981,33.3333,32.8,0.4,11.4,1.4,1.2,13.3,NA,99.4747,";
    for end in 1..=line.len() {
        // As the game left it, and as a spreadsheet then pads it.
        let padding = ",".repeat(11 - line[..end].matches(',').count()) + "\n";
        for ending in ["", &padding] {
            let text = format!("{LOG}{}{ending}", &line[..end]);
            let (table, _) = plot_files(&[("a.csv", text.as_bytes())]).unwrap();
            assert_eq!(row(&table, 0), FIGURES);
            assert!(table.contains("a.csv: line 42 is cut short"), "{table}");
        }
    }
}

#[test]
fn an_error_names_the_file_the_line_and_the_value() {
    let spoilt = |to| LOG.replace("11.3402", to);
    let spaced = spoilt("-1").replace('\n', "\r\n\r\n");
    for (text, expected) in [
        (spoilt("slow"), r#"line 4: MsLatency is "slow""#),
        (spaced, r#"line 7: MsLatency is "-1""#),
        (spoilt("\"11,34\""), r#"line 4: MsLatency is "11,34""#),
        (spoilt("11,3402"), r#"line 4: "NA" is in cell 13"#),
        (
            LOG.replace(",NA,11.3402,NA", ""),
            r#"line 4: it ends at "8.3438""#,
        ),
        (
            LOG.replace("MsLatency", "x"),
            "line 1: there is no MsLatency",
        ),
        (LOG.replace("MsSleep", "MsLatency"), "line 1: two columns"),
        (LOG.lines().next().unwrap().into(), "no frames"),
        ("name,score\n".into(), r#"line 1 starts "name,score""#),
        (String::new(), "empty"),
    ] {
        let error = figures(text).unwrap_err();
        assert!(
            error.contains("a.csv") && error.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn one_frame_with_no_timings_plots() {
    let text = "FrameId,CPUStartTime,MsBetweenSimulationStart,MsLatency\n1,5,NA,NA\n";
    assert!(figures(text).unwrap().starts_with("1 - - - "));
}

#[test]
#[cfg(unix)]
fn a_file_name_stays_text() {
    let (_, svg) = plot_files(&[("<b>R&D\u{1}.csv", LOG.as_bytes())]).unwrap();
    assert!(svg.contains("&lt;b&gt;R&amp;D?.csv") && !svg.contains("<b>"));
}

#[test]
fn a_log_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    fs::write(&path, LOG).unwrap();
    assert!(wgpu_latency::plot(&[&path], &path).is_err());
    assert_eq!(fs::read_to_string(path).unwrap(), LOG);
}

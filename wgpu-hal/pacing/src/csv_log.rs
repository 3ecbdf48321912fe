//! Writes frame reports to a CSV file, off the frames' threads.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::env::tell;
use crate::report::FrameReport;

/// Rows that may wait for a slow disk: some seconds' worth, in under 200 KB.
const BACKLOG: usize = 1024;
/// How long dropping the last device waits for those rows.
const LAST_FLUSH: Duration = Duration::from_millis(500);

type Column = (&'static str, fn(&FrameReport) -> Option<Duration>);

/// After `FrameId`, in milliseconds. Names are PresentMon's where it has the same measure.
const COLUMNS: [Column; 11] = [
    ("CPUStartTime", |r| r.start),
    ("MsBetweenSimulationStart", |r| r.interval),
    ("MsSleep", |r| r.sleep),
    ("MsSimulation", |r| r.simulation),
    ("MsRenderSubmit", |r| r.render_submit),
    ("MsInPresentAPI", |r| r.present),
    ("MsQueueWait", |r| r.queue_wait),
    ("MsGPUTime", |r| r.gpu),
    ("MsFlipWait", |r| r.flip),
    ("MsLatency", |r| r.latency),
    ("DisplayLatency", |r| r.flip.and(r.latency)),
];

pub(crate) struct CsvLog {
    rows: Option<SyncSender<FrameReport>>,
    skipped: Arc<AtomicU64>,
    /// Disconnects when the writer has ended.
    ended: Mutex<Receiver<()>>,
}

impl CsvLog {
    /// The process's log. Its devices share the file, and one made after a device loss continues it.
    pub fn open(path: &'static Path) -> Option<Arc<Self>> {
        static SHARED: Mutex<Weak<CsvLog>> = Mutex::new(Weak::new());
        static BEGUN: AtomicBool = AtomicBool::new(false);
        // A file that has failed is left alone, so that later devices do not warn again.
        static FAILED: AtomicBool = AtomicBool::new(false);
        if FAILED.load(Ordering::Relaxed) {
            return None;
        }
        let mut shared = SHARED.lock();
        if let Some(log) = shared.upgrade() {
            return Some(log);
        }
        let (rows, inbox) = mpsc::sync_channel(BACKLOG);
        let (alive, ended) = mpsc::channel();
        let log = Arc::new(Self {
            rows: Some(rows),
            skipped: Arc::default(),
            ended: Mutex::new(ended),
        });
        let fresh = !BEGUN.swap(true, Ordering::Relaxed);
        let skipped = Arc::clone(&log.skipped);
        let give_up = move |error: io::Error| {
            FAILED.store(true, Ordering::Relaxed);
            let path = path.display();
            tell(
                log::Level::Warn,
                format_args!("WGPU_LOW_LATENCY_LOG: cannot write {path}: {error}"),
            );
        };
        let writer = move || {
            let _alive: mpsc::Sender<()> = alive;
            write_log(path, fresh, &inbox, &skipped).unwrap_or_else(give_up);
        };
        let thread = std::thread::Builder::new().name("wgpu-ll-log".into());
        thread.spawn(writer).map_err(give_up).ok()?;
        *shared = Arc::downgrade(&log);
        Some(log)
    }

    /// Never blocks or allocates.
    pub fn push(&self, report: FrameReport) {
        if (self.rows.as_ref()).is_some_and(|rows| rows.try_send(report).is_err()) {
            self.skipped.fetch_add(1, Ordering::Relaxed);
        }
    }
}

impl Drop for CsvLog {
    fn drop(&mut self) {
        self.rows = None;
        // A timeout leaves the writer to a disk that may never answer.
        let _ = self.ended.get_mut().recv_timeout(LAST_FLUSH);
    }
}

fn write_log(
    path: &Path,
    fresh: bool,
    inbox: &Receiver<FrameReport>,
    skipped: &AtomicU64,
) -> io::Result<()> {
    let file = match fresh {
        true => File::create(path)?,
        false => File::options().append(true).open(path)?,
    };
    let mut file = BufWriter::new(file);
    if fresh {
        writeln!(file, "FrameId,{}", COLUMNS.map(|column| column.0).join(","))?;
        file.flush()?;
    }
    let mut warned = false;
    // Games often exit without dropping their device, so flush whenever the inbox is empty.
    while let Ok(first) = inbox.recv() {
        for report in std::iter::once(first).chain(inbox.try_iter()) {
            write_row(&mut file, &report)?;
        }
        file.flush()?;
        if !warned && skipped.load(Ordering::Relaxed) > 0 {
            warned = true;
            tell(
                log::Level::Warn,
                format_args!("WGPU_LOW_LATENCY_LOG: the disk is slow; rows are missing"),
            );
        }
    }
    Ok(())
}

fn write_row(file: &mut impl Write, report: &FrameReport) -> io::Result<()> {
    write!(file, "{}", report.id)?;
    for (_, timing) in COLUMNS {
        match timing(report) {
            Some(time) => write!(file, ",{:.4}", time.as_secs_f64() * 1e3)?,
            None => write!(file, ",NA")?,
        }
    }
    writeln!(file)
}

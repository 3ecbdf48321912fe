//! Writes frame reports to a CSV file, off the frames' threads.

mod file;
mod format;

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::env::tell;
use crate::report::FrameReport;
use format::DeviceNumber;

/// Rows that may wait for a slow disk: some seconds' worth, in about 200 KB.
const BACKLOG: usize = 1024;
/// How long dropping the last device waits for those rows.
const LAST_FLUSH: Duration = Duration::from_millis(500);

type Row = (DeviceNumber, FrameReport);

/// One device's part in the process's log.
pub(crate) struct CsvLog {
    device: DeviceNumber,
    writer: Arc<Writer>,
}

impl CsvLog {
    /// The process's devices share the file, and one made after a device loss continues it.
    pub fn open(path: &'static Path) -> Option<Arc<Self>> {
        static DEVICES: AtomicU32 = AtomicU32::new(0);
        let writer = Writer::shared(path)?;
        let device = DeviceNumber(DEVICES.fetch_add(1, Ordering::Relaxed) + 1);
        Some(Arc::new(Self { device, writer }))
    }

    /// Never blocks or allocates.
    pub fn push(&self, report: FrameReport) {
        let rows = self.writer.rows.as_ref();
        if rows.is_some_and(|rows| rows.try_send((self.device, report)).is_err()) {
            self.writer.has_skipped.store(true, Ordering::Relaxed);
        }
    }
}

/// The thread that writes. It lasts as long as some device does.
struct Writer {
    rows: Option<SyncSender<Row>>,
    has_skipped: Arc<AtomicBool>,
    /// Disconnects when the thread has ended.
    ended: Mutex<Receiver<()>>,
}

impl Writer {
    fn shared(path: &'static Path) -> Option<Arc<Self>> {
        static SHARED: Mutex<Weak<Writer>> = Mutex::new(Weak::new());
        // A file that has failed is left alone, so that later devices do not warn again.
        static FAILED: AtomicBool = AtomicBool::new(false);
        if FAILED.load(Ordering::Relaxed) {
            return None;
        }
        let mut shared = SHARED.lock();
        if let Some(writer) = shared.upgrade() {
            return Some(writer);
        }
        let (rows, inbox) = mpsc::sync_channel(BACKLOG);
        let (alive, ended) = mpsc::channel();
        let writer = Arc::new(Self {
            rows: Some(rows),
            has_skipped: Arc::default(),
            ended: Mutex::new(ended),
        });
        let has_skipped = Arc::clone(&writer.has_skipped);
        let give_up = move |error: io::Error| {
            FAILED.store(true, Ordering::Relaxed);
            warn(format_args!("cannot write {}: {error}", path.display()));
        };
        let write = move || {
            let _alive: mpsc::Sender<()> = alive;
            write_log(path, &inbox, &has_skipped).unwrap_or_else(give_up);
        };
        let thread = std::thread::Builder::new().name("wgpu-ll-log".into());
        thread.spawn(write).map_err(give_up).ok()?;
        *shared = Arc::downgrade(&writer);
        Some(writer)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.rows = None;
        // A timeout leaves the thread to a disk that may never answer.
        let _ = self.ended.get_mut().recv_timeout(LAST_FLUSH);
    }
}

fn warn(message: fmt::Arguments<'_>) {
    tell(
        log::Level::Warn,
        format_args!("WGPU_LOW_LATENCY_LOG: {message}"),
    );
}

fn write_log(path: &Path, inbox: &Receiver<Row>, has_skipped: &AtomicBool) -> io::Result<()> {
    // It stays open between devices, so that no other process takes it meanwhile.
    static FILE: Mutex<Option<File>> = Mutex::new(None);
    let mut kept = FILE.lock();
    let mut file = BufWriter::new(match &mut *kept {
        Some(file) => file,
        none => none.insert(start(path)?),
    });
    let mut warned = false;
    // Games often exit without dropping their device, so flush whenever the inbox is empty.
    while let Ok(first) = inbox.recv() {
        for (device, report) in std::iter::once(first).chain(inbox.try_iter()) {
            format::write_row(&mut file, device, &report)?;
        }
        file.flush()?;
        if !warned && has_skipped.load(Ordering::Relaxed) {
            warned = true;
            warn(format_args!("the disk is slow; rows are missing"));
        }
    }
    Ok(())
}

fn start(path: &Path) -> io::Result<File> {
    let claimed = file::claim(path)?;
    if let Some(other) = claimed.moved_to {
        let (path, other) = (path.display(), other.display());
        warn(format_args!(
            "another program is using {path}, so this one writes {other}"
        ));
    }
    Ok(claimed.file)
}

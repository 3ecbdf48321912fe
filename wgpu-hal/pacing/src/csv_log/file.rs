//! Takes a file for the log, and harms no other.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::format;

/// A file that holds just the header. No other process writes a log to it while it is open.
pub struct Claimed {
    pub file: File,
    /// Where it is, if another process has the path that was asked for.
    pub moved_to: Option<PathBuf>,
}

/// Replaces an earlier log, goes beside one that is still being written, and refuses other files.
pub fn claim(path: &Path) -> io::Result<Claimed> {
    let mut moved_to = None;
    let mut file = if path.metadata().is_ok_and(|found| !found.is_file()) {
        // A terminal or a pipe has nothing to lose.
        File::options().write(true).open(path)?
    } else if let Some(file) = open_alone(path)? {
        emptied(file)?
    } else {
        let path = moved_to.insert(beside(path, std::process::id()));
        emptied(open_alone(path)?.ok_or(io::ErrorKind::ResourceBusy)?)?
    };
    file.write_all(format::header().as_bytes())?;
    Ok(Claimed { file, moved_to })
}

/// `frames.csv` gives `frames.1234.csv`.
fn beside(path: &Path, process: u32) -> PathBuf {
    let mut ending = std::ffi::OsString::from(format!("{process}."));
    ending.push(path.extension().unwrap_or("csv".as_ref()));
    path.with_extension(ending)
}

fn emptied(mut file: File) -> io::Result<File> {
    let (signature, mut start) = (format::signature(), Vec::new());
    (&file)
        .take(signature.len() as u64)
        .read_to_end(&mut start)?;
    if !start.is_empty() && start != signature.as_bytes() {
        return Err(io::Error::other(
            "that file is not a frame log, so it is left alone",
        ));
    }
    file.set_len(0)?;
    file.rewind()?;
    Ok(file)
}

fn options() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    options
}

/// `None` if another writer has the file.
#[cfg(unix)]
fn open_alone(path: &Path) -> io::Result<Option<File>> {
    use rustix::fs::{FlockOperation, flock};
    let file = options().open(path)?;
    // A file system that has no locks still gets its log.
    let locked = flock(&file, FlockOperation::NonBlockingLockExclusive);
    Ok((locked != Err(rustix::io::Errno::WOULDBLOCK)).then_some(file))
}

/// `None` if another writer has the file. A lock here would keep readers out as well.
#[cfg(windows)]
fn open_alone(path: &Path) -> io::Result<Option<File>> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_DELETE: u32 = 4;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    match (options().share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE)).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
        opened => opened.map(Some),
    }
}

#[cfg(not(any(unix, windows)))]
fn open_alone(path: &Path) -> io::Result<Option<File>> {
    options().open(path).map(Some)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_earlier_log_of_either_version_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("frames.csv");
        let rows = "\n1,2,3".repeat(100);
        for earlier in [
            format::signature() + &rows,
            format::header() + &rows,
            String::new(),
        ] {
            fs::write(&path, earlier).unwrap();
            assert_eq!(claim(&path).unwrap().moved_to, None);
            assert_eq!(fs::read_to_string(&path).unwrap(), format::header());
        }
    }

    #[test]
    fn any_other_file_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("saved game");
        for content in [&b"FrameId,Score\n"[..], &[0xff; 4000], b"\n"] {
            fs::write(&path, content).unwrap();
            let error = claim(&path).err().unwrap();
            assert!(error.to_string().contains("not a frame log"), "{error}");
            assert_eq!(fs::read(&path).unwrap(), content);
        }
    }

    /// The lock belongs to the open file, so a second claim acts as another process would.
    #[test]
    fn a_second_writer_goes_beside_the_first_and_both_can_be_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("frames.csv");
        let mut launcher = claim(&path).unwrap();
        launcher.file.write_all(b"launcher\n").unwrap();
        let mut game = claim(&path).unwrap();
        game.file.write_all(b"game\n").unwrap();

        let beside = folder
            .path()
            .join(format!("frames.{}.csv", std::process::id()));
        assert_eq!(game.moved_to.as_ref(), Some(&beside));
        for (path, row) in [(path, "launcher\n"), (beside, "game\n")] {
            assert_eq!(fs::read_to_string(path).unwrap(), format::header() + row);
        }
    }
}

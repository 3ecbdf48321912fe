//! Runs a child process with a time limit, and leaves nothing of it behind.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(5);

/// Runs `command` to its end, or returns `None` if it was stopped at `limit`. Either way, whatever
/// it started is stopped too.
pub(crate) fn run(
    command: &mut Command,
    limit: Option<Duration>,
) -> std::io::Result<Option<ExitStatus>> {
    // In a group of its own the child misses Ctrl-C, so it is tied to this thread's life instead.
    // SAFETY: `prctl` is a bare system call, which may be made between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
    let mut child = command.process_group(0).stdin(Stdio::null()).spawn()?;
    let ended = wait_without_reaping(&child, limit);
    // SAFETY: the child has not been reaped, so the group's id is still its own.
    unsafe { libc::killpg(child.id() as i32, libc::SIGKILL) };
    Ok(Some(child.wait()?).filter(|_| ended))
}

/// Whether `child` ends within `limit`. Its process id stays taken.
pub(crate) fn wait_without_reaping(child: &Child, limit: Option<Duration>) -> bool {
    let start = Instant::now();
    while limit.is_none_or(|limit| start.elapsed() < limit) {
        // SAFETY: a zeroed `siginfo_t` is valid, and `waitid` fills it in or leaves it so.
        let ended = unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
            libc::waitid(libc::P_PID, child.id(), &mut info, flags) != 0 || info.si_pid() != 0
        };
        if ended {
            return true;
        }
        std::thread::sleep(POLL);
    }
    false
}

//! A child process that leaves nothing behind.

use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(5);
/// How long a server has to tidy up.
const GRACE: Duration = Duration::from_secs(2);

/// A program that has been started. Dropping it stops the program and whatever that has started.
#[derive(Debug)]
pub struct Running {
    child: Child,
    status: Option<ExitStatus>,
}

impl Running {
    /// Starts `command`. It ends at the latest with the calling thread.
    pub fn start(command: &mut Command) -> std::io::Result<Self> {
        // In a group of its own the child misses Ctrl-C, so it is tied to this thread's life instead.
        // SAFETY: `prctl` is a bare system call, which may be made between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            })
        };
        let child = command.process_group(0).stdin(Stdio::null()).spawn()?;
        let status = None;
        Ok(Self { child, status })
    }

    pub(crate) fn stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    /// How it has ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        if self.status.is_none() && self.has_ended() {
            self.stop();
        }
        self.status
    }

    /// Waits for its end. `None` if it is still running at `limit`.
    pub fn wait(&mut self, limit: Option<Duration>) -> Option<ExitStatus> {
        self.wait_until(limit, || false);
        self.status
    }

    /// Waits until `is_done`, but no longer than it runs or than `limit`. Says whether that came true.
    pub fn wait_until(
        &mut self,
        limit: Option<Duration>,
        mut is_done: impl FnMut() -> bool,
    ) -> bool {
        let start = Instant::now();
        loop {
            let is_over = self.status().is_some() || limit.is_some_and(|it| start.elapsed() > it);
            match is_done() {
                false if !is_over => std::thread::sleep(POLL),
                done => return done,
            }
        }
    }

    /// Leaves its process id taken.
    fn has_ended(&self) -> bool {
        // SAFETY: a zeroed `siginfo_t` is valid, and `waitid` fills it in or leaves it so.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
            libc::waitid(libc::P_PID, self.child.id(), &mut info, flags) != 0 || info.si_pid() != 0
        }
    }

    fn signal(&self, signal: i32) {
        if self.status.is_none() {
            // SAFETY: the child has not been reaped, so the group's id is still its own.
            unsafe { libc::killpg(self.child.id() as i32, signal) };
        }
    }

    fn stop(&mut self) {
        self.signal(libc::SIGKILL);
        self.status = self.child.wait().ok();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Asked first, so that a server removes its socket.
        self.signal(libc::SIGTERM);
        self.wait(Some(GRACE));
        self.stop();
    }
}

//! The request of a caller who does not block. It keeps its place in line between that caller's visits.

use super::sleepers::Away;
use super::{Machine, Ticket, Wake};
use crate::ids::Caller;
use crate::system::timer_step;
use crate::time::{Span, Time};

/// A caller is asked back early by as much as its timer is late, and then asks without a pause. That
/// keeps a core busy, so it lasts no longer than this, nor than this share of the whole wait. Timers
/// that count whole milliseconds are late by a little over one.
const LONGEST_SPIN: Span = Span::millis(2);
const SPIN_SHARE: f64 = 0.125;
/// How much of the worst lateness is remembered from one wait to the next.
const LATENESS_KEPT: f64 = 0.995;

/// How a thread asks for a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asking {
    /// It sleeps until it has one.
    Blocks,
    /// It leaves, and asks again later.
    Polls,
}

impl Machine {
    /// As [`Self::wake`], for a caller who waits on a timer of its own. It is told a time before the
    /// frame's, so that the timer's lateness does not make frames uneven.
    pub fn poll(&mut self, ticket: Ticket, now: Time) -> Wake {
        let due = match self.wake(ticket, now) {
            Wake::At(due) => due,
            begun => return begun,
        };
        let called = self.sleepers.line[self.sleepers.place(ticket)]
            .ticket
            .called;
        let spin = (self.sleepers.timer_lateness).min((due - called) * SPIN_SHARE);
        let step = timer_step(due - now - spin);
        Wake::At(now + step.or_zero())
    }

    /// That caller goes away, and has been told to come back at `until`.
    pub fn leave(&mut self, ticket: Ticket, caller: Caller, since: Time, until: Time) {
        let place = self.sleepers.place(ticket);
        self.sleepers.line[place].away = Some(Away {
            caller,
            since,
            until,
        });
    }

    /// Says whether `caller` goes on with a request that was left waiting.
    ///
    /// Any thread that polls does, since a task may move between threads. One that blocks does only if
    /// the request is its own or abandoned, and otherwise queues behind it. A request that is taken up
    /// in any other way than it was promised starts afresh, so the time in between is no sleep.
    pub fn take_up(&mut self, ticket: Ticket, caller: Caller, asking: Asking, now: Time) -> bool {
        let place = self.sleepers.place(ticket);
        let sleeper = &mut self.sleepers.line[place];
        let is_abandoned = sleeper.is_abandoned(now);
        let may_take =
            |away: &mut Away| asking == Asking::Polls || away.caller == caller || is_abandoned;
        let Some(away) = sleeper.away.take_if(may_take) else {
            return false;
        };
        if is_abandoned || asking == Asking::Blocks {
            sleeper.ticket.called = now;
            sleeper.alarm = None;
        } else if away.until > away.since {
            let late = (now - away.until).min(LONGEST_SPIN);
            self.sleepers.timer_lateness = late.max(self.sleepers.timer_lateness * LATENESS_KEPT);
        }
        self.windows.requester = Some(caller);
        true
    }
}

//! The threads that are waiting for a frame, in the order they asked.

use crate::ids::Caller;
use crate::time::{Span, Time};

/// Room for more threads than an engine begins frames on, so that a warm frame allocates nothing.
const USUAL_MOST: usize = 8;
/// No timer is this late, not even Windows' coarse one. A caller who is has given its request up.
const LATEST_RETURN: Span = Span::millis(20);

/// Names one request for a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    number: u64,
    /// When the frame was asked for.
    pub called: Time,
}

#[derive(Clone, Copy)]
pub(super) struct Sleeper {
    pub ticket: Ticket,
    /// When it will look again by itself. `None` until it first sleeps.
    pub alarm: Option<Time>,
    /// Whether the driver has slept for it.
    pub driver_paced: bool,
    /// How many threads were in line before it when it came.
    pub first_ahead: usize,
    /// Set while a caller who does not block has left it waiting.
    pub away: Option<Away>,
}

/// Who has left a request, when, and when they were told to come back.
#[derive(Clone, Copy)]
pub(super) struct Away {
    pub caller: Caller,
    pub since: Time,
    pub until: Time,
}

impl Sleeper {
    pub fn is_abandoned(&self, now: Time) -> bool {
        (self.away).is_some_and(|away| now - away.until > LATEST_RETURN)
    }
}

#[derive(Default)]
pub(super) struct Sleepers {
    pub line: Vec<Sleeper>,
    issued: u64,
    /// How late the callers who do not block have lately come back, at most.
    pub timer_lateness: Span,
}

impl Sleepers {
    pub fn join(&mut self, called: Time) -> Ticket {
        self.issued += 1;
        let number = self.issued;
        let ticket = Ticket { number, called };
        self.line
            .reserve(USUAL_MOST.saturating_sub(self.line.len()));
        self.line.push(Sleeper {
            ticket,
            alarm: None,
            driver_paced: false,
            first_ahead: self.line.len(),
            away: None,
        });
        ticket
    }

    /// # Panics
    /// If the ticket's frame has already begun.
    pub fn place(&self, ticket: Ticket) -> usize {
        let place = self
            .line
            .iter()
            .position(|s| s.ticket.number == ticket.number);
        place.expect("a ticket is used until its frame begins, and no longer")
    }
}

//! The threads that are waiting for a frame, in the order they asked.

use crate::time::Time;

/// Room for more threads than an engine begins frames on, so that a warm frame allocates nothing.
const USUAL_MOST: usize = 8;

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
}

#[derive(Default)]
pub(super) struct Sleepers {
    pub line: Vec<Sleeper>,
    issued: u64,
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
        });
        ticket
    }

    /// # Panics
    /// If the ticket's frame has already begun.
    pub fn place(&self, ticket: Ticket) -> usize {
        let place = self.line.iter().position(|s| s.ticket == ticket);
        place.expect("a ticket is used until its frame begins, and no longer")
    }
}

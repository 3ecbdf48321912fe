//! Numbers the lines of a stream. The CSV reader's own numbers go wrong after blank lines and CRLF.

use std::collections::VecDeque;
use std::io::{self, Read};

/// Remembers where the lines start that have been read and not yet asked for.
pub struct Lines<R> {
    source: R,
    offset: u64,
    breaks: usize,
    previous: u8,
    /// The offset and number of each line that is not empty.
    starts: VecDeque<(u64, usize)>,
}

impl<R> Lines<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            offset: 0,
            breaks: 0,
            previous: b'\n',
            starts: VecDeque::new(),
        }
    }

    /// The number of the first line with text at or after `offset`, which must not fall.
    pub fn at(&mut self, offset: u64) -> usize {
        while self.starts.pop_front_if(|start| start.0 < offset).is_some() {}
        self.starts.front().map_or(self.breaks + 1, |start| start.1)
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        for &byte in &buffer[..count] {
            match (std::mem::replace(&mut self.previous, byte), byte) {
                (b'\r', b'\n') => {}
                (_, b'\r' | b'\n') => self.breaks += 1,
                (b'\r' | b'\n', _) => self.starts.push_back((self.offset, self.breaks + 1)),
                _ => {}
            }
            self.offset += 1;
        }
        Ok(count)
    }
}

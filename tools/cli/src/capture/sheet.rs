//! Streams the rows of a CSV file's table, however that was last saved.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, ReaderBuilder, StringRecord, Trim};
use csv_nose::Sniffer;
use encoding_rs_io::DecodeReaderBytes;

use super::lines::Lines;

/// The header must come within this many bytes.
const HEAD: u64 = 64 << 10;

/// The start of `text` in quotes, for a message.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// One line that is not blank.
pub struct Row {
    pub line: usize,
    cells: StringRecord,
}

impl Row {
    /// Spreadsheets may leave out the empty cells at the end of a line.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    /// The number of cells up to the last one that is not empty.
    fn width(&self) -> usize {
        let empty = self.cells.iter().rev().take_while(|cell| cell.is_empty());
        self.cells.len() - empty.count()
    }

    /// The cells that say `name`, whatever their case and spacing.
    fn find(&self, name: &str) -> impl Iterator<Item = usize> {
        let letters = |column| self.cell(column).replace([' ', '_', '-'], "");
        (0..self.cells.len()).filter(move |&column| letters(column).eq_ignore_ascii_case(name))
    }

    /// In a header, the column with the first of `names` that it has.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>> {
        for name in names {
            let mut columns = self.find(name);
            if let Some(column) = columns.next() {
                let (line, is_alone) = (self.line, columns.next().is_none());
                ensure!(is_alone, "line {line}: two columns are named {name}");
                return Ok(Some(column));
            }
        }
        Ok(None)
    }

    /// Refuses a row that stops before `column`: its last value may be only part of one.
    pub fn ensure_reaches(&self, column: usize, header: &Row) -> Result<()> {
        ensure!(
            column < self.cells.len(),
            "line {}: it ends at {}, before the {} column",
            self.line,
            quoted(self.cell(self.cells.len() - 1)),
            header.cell(column),
        );
        Ok(())
    }
}

pub struct Sheet {
    pub header: Row,
    pub delimiter: u8,
    rows: Rows<Box<dyn Read>>,
}

/// Names the logs of other tools that people try, and what those lack.
fn refuse_other_formats(head: &str) -> Result<()> {
    let head = head.trim_start().to_lowercase();
    ensure!(
        !(head.starts_with('{') && head.contains("\"runs\"")),
        "it is CapFrameX's JSON, which is no table. Capture with PresentMon, which writes CSV"
    );
    ensure!(
        !(head.contains("frametime") && head.contains("gpu_load")),
        "it is MangoHud's log, which has no CPU or GPU time for each frame, and no latency. \
         Record with WGPU_LOW_LATENCY_LOG"
    );
    Ok(())
}

impl Sheet {
    /// The header is the first line with a cell that says one of `keys`. What is above is ignored.
    pub fn open(source: impl Read + 'static, keys: &[&str], wanted: &str) -> Result<Self> {
        let (mut text, mut head) = (DecodeReaderBytes::new(source), Vec::new());
        (&mut text).take(HEAD).read_to_end(&mut head)?;
        let is_header = |row: &Row| keys.iter().any(|key| row.find(key).next().is_some());
        ensure!(!head.trim_ascii().is_empty(), "the file is empty");
        refuse_other_formats(&String::from_utf8_lossy(&head))?;
        let dialect = Sniffer::new().sniff_bytes(&head).map(|found| found.dialect);
        let delimiter = dialect.map_or(b',', |dialect| dialect.delimiter);
        // Looking only this far refuses another kind of file quickly.
        if !Rows::new(&head[..], delimiter)
            .flatten()
            .any(|row| is_header(&row))
        {
            let first = String::from_utf8_lossy(&head);
            let first = first.lines().next().unwrap_or_default();
            let (first, delimiter) = (quoted(first), char::from(delimiter));
            bail!(
                "with {delimiter:?} between cells, no line names {wanted}; line 1 starts {first}"
            );
        }
        let source: Box<dyn Read> = Box::new(Cursor::new(head).chain(text));
        let mut rows = Rows::new(source, delimiter);
        let header = (rows.by_ref().flatten().find(is_header)).context("its header is damaged")?;
        Ok(Self {
            header,
            delimiter,
            rows,
        })
    }

    pub fn next_row(&mut self) -> Result<Option<Row>> {
        let header = &self.header.cells;
        // Logs that were joined repeat their header.
        let row = (self.rows).find(|row| !row.as_ref().is_ok_and(|row| row.cells == *header));
        let Some(row) = row.transpose()? else {
            return Ok(None);
        };
        ensure!(
            row.width() <= header.len(),
            "line {}: {} is in cell {}, but the header has only {} columns",
            row.line,
            quoted(row.cell(row.width() - 1)),
            row.width(),
            header.len(),
        );
        Ok(Some(row))
    }
}

struct Rows<R>(csv::Reader<Lines<R>>, ByteRecord);

impl<R: Read> Rows<R> {
    fn new(text: R, delimiter: u8) -> Self {
        let mut reader = ReaderBuilder::new();
        (reader.delimiter(delimiter).has_headers(false))
            .flexible(true)
            .trim(Trim::All);
        Self(reader.from_reader(Lines::new(text)), ByteRecord::new())
    }
}

impl<R: Read> Iterator for Rows<R> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        loop {
            match self.0.read_byte_record(&mut self.1) {
                Ok(true) if self.1.iter().all(<[u8]>::is_empty) => continue,
                Ok(true) => break,
                Ok(false) => return None,
                Err(error) => return Some(Err(error.into())),
            }
        }
        let offset = self.1.position().map_or(0, csv::Position::byte);
        Some(Ok(Row {
            line: self.0.get_mut().at(offset),
            cells: StringRecord::from_byte_record_lossy(self.1.clone()),
        }))
    }
}

//! Finds the log's table in a CSV file, however that was last saved.

use anyhow::{Context, Result, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

const DELIMITERS: [u8; 3] = *b",;\t";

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
}

pub struct Sheet {
    header: Row,
    pub rows: Vec<Row>,
}

impl Sheet {
    /// The header is the first line with a cell that says `key`. What is above it is ignored.
    pub fn parse(text: &str, key: &str) -> Result<Self> {
        let is_header = |row: &Row| row.find(key).next().is_some();
        let (header, rest) = (DELIMITERS.into_iter())
            .find_map(|delimiter| {
                let mut rows = rows(text, delimiter);
                Some((rows.find(is_header)?, rows))
            })
            .with_context(|| match text.lines().next() {
                Some(first) => format!(
                    "no line names a {key} column, so this is not a log from \
                     WGPU_LOW_LATENCY_LOG; line 1 starts {:?}",
                    String::from_iter(first.chars().take(60)),
                ),
                None => "the file is empty".into(),
            })?;
        // Logs that were joined repeat their header.
        let rows = Vec::from_iter(rest.filter(|row| row.cells != header.cells));
        for row in &rows {
            ensure!(
                row.width() <= header.cells.len(),
                "line {}: {:?} is in cell {}, but the header has only {} columns",
                row.line,
                row.cell(row.width() - 1),
                row.width(),
                header.cells.len(),
            );
        }
        Ok(Self { header, rows })
    }

    pub fn column(&self, name: &str) -> Result<Option<usize>> {
        let (line, mut columns) = (self.header.line, self.header.find(name));
        let column = columns.next();
        let is_alone = columns.next().is_none();
        ensure!(is_alone, "line {line}: two columns are named {name}");
        Ok(column)
    }

    pub fn required_column(&self, name: &str) -> Result<usize> {
        let line = self.header.line;
        (self.column(name)?).with_context(|| format!("line {line}: there is no {name} column"))
    }

    /// Removes the last row if it fills fewer of `columns` than every other, and returns its line.
    /// A game that is killed stops in mid-line, and a spreadsheet then pads that with empty cells.
    pub fn drop_cut_row(&mut self, columns: &[usize]) -> Option<usize> {
        let filled = |row: &Row| columns.iter().filter(|&&c| !row.cell(c).is_empty()).count();
        let (last, others) = self.rows.split_last()?;
        let is_cut = filled(last) < others.iter().map(filled).min().unwrap_or(columns.len());
        self.rows.pop_if(|_| is_cut).map(|row| row.line)
    }

    /// Refuses a row that stops before `column`: its last value may be only part of one.
    pub fn ensure_rows_reach(&self, column: usize) -> Result<()> {
        for row in &self.rows {
            ensure!(
                column < row.cells.len(),
                "line {}: it ends at {:?}, before the {} column",
                row.line,
                row.cell(row.cells.len() - 1),
                self.header.cell(column),
            );
        }
        Ok(())
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    // The reader's own line numbers go wrong after blank lines and with CRLF.
    let (mut counted, mut line) = (0, 1);
    let rows = reader.into_records().map(move |cells| {
        let cells = cells.expect("flexible reading of a string cannot fail");
        let after_previous = cells.position().map_or(0, |at| at.byte() as usize);
        let start = text.len()
            - text[after_previous..]
                .trim_start_matches(['\r', '\n'])
                .len();
        let passed = &text[counted..start];
        line += passed.matches(['\r', '\n']).count() - passed.matches("\r\n").count();
        counted = start;
        Row { line, cells }
    });
    rows.filter(|row| row.width() > 0)
}

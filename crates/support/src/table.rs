//! The rows of a table in a text file, one at a time, in memory that does not grow with the file.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use csv::{ByteRecord, ReaderBuilder, StringRecord, Terminator};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::foreign;

/// How many lines a reader may look at before it chooses a delimiter and a header.
const HEAD_LINES: usize = 2000;
const LONGEST_ROW: usize = 16 << 20;
/// The delimiter that stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

/// The bytes of a file, unpacked if it is gzipped.
pub struct Unpacked {
    /// The first of them, which tell the format.
    pub start: Vec<u8>,
    /// All of them.
    pub stream: Box<dyn Read + Send>,
}

impl Unpacked {
    /// Reads only the start of `file`.
    pub fn new(file: impl Read + Send + 'static) -> io::Result<Self> {
        let (start, stream) = foreign::peek(file)?;
        if !start.starts_with(foreign::GZIP) {
            return Ok(Self { start, stream: Box::new(stream) });
        }
        let (start, stream) = foreign::peek(MultiGzDecoder::new(stream))?;
        Ok(Self { start, stream: Box::new(stream) })
    }
}

/// A table whose first lines have been read.
pub struct Table<'a> {
    head: Vec<u8>,
    rest: Box<dyn BufRead + 'a>,
    /// The delimiter that Excel's `sep=;` line gives.
    pub declared: Option<u8>,
}

impl<'a> Table<'a> {
    /// Opens text in UTF-8, or in UTF-16 with a byte order mark.
    pub fn open(stream: impl Read + 'a) -> io::Result<Self> {
        let (start, stream) = foreign::peek(stream)?;
        foreign::check_text(&start)?;
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
        let (mut rest, mut head) = (BufReader::with_capacity(1 << 16, text), Vec::new());
        for _ in 0..HEAD_LINES {
            if head.len() > LONGEST_ROW || !append_line(&mut rest, &mut head)? {
                break;
            }
        }
        let declared = match head[..] {
            [b's', b'e', b'p', b'=', delimiter, b'\n', ..] if delimiter.is_ascii() => Some(delimiter),
            _ => None,
        };
        Ok(Self { head, rest: Box::new(rest), declared })
    }

    /// The rows of the first lines, as far as they can be read with `delimiter`.
    pub fn head(&self, delimiter: u8) -> Vec<Row> {
        Rows::new(Box::new(&self.head[..]), delimiter, self.declared).map_while(Result::ok).collect()
    }

    /// All rows, with the blank ones and the comments.
    pub fn rows(self, delimiter: u8) -> Rows<'a> {
        Rows::new(Box::new(Cursor::new(self.head).chain(self.rest)), delimiter, self.declared)
    }
}

/// A row of cells. A blank line is a row of none.
#[derive(Clone, Default)]
pub struct Row {
    record: StringRecord,
    /// Its number, from 1 as in a spreadsheet.
    pub number: usize,
    /// The line that it starts on, from 1.
    pub line: usize,
    /// That line as it was written.
    pub text: String,
}

impl Row {
    /// The cells, without outer space.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    /// The cells that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells().filter(|cell| !cell.is_empty())
    }

    /// The cell in `column`, which is empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or_default().trim()
    }

    /// How many cells it has, empty or not.
    pub fn width(&self) -> usize {
        self.record.len()
    }

    /// Whether no cell holds anything.
    pub fn is_blank(&self) -> bool {
        self.filled().next().is_none()
    }

    /// Whether it starts with a `#` that is not a spreadsheet's error, such as `#N/A` or `#DIV/0!`.
    pub fn is_comment(&self) -> bool {
        self.cell(0).starts_with('#') && !is_spreadsheet_error(self.cell(0))
    }
}

/// Whether a spreadsheet wrote `cell` for a value that it could not compute or show.
pub fn is_spreadsheet_error(cell: &str) -> bool {
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"]
        .iter()
        .any(|error| cell.eq_ignore_ascii_case(error))
}

/// The rows of a table.
pub struct Rows<'a> {
    reader: csv::Reader<Lines<'a>>,
    bytes: ByteRecord,
    number: usize,
    skips_declaration: bool,
}

impl<'a> Rows<'a> {
    fn new(text: Box<dyn BufRead + 'a>, delimiter: u8, declared: Option<u8>) -> Self {
        let is_aligned = delimiter == SPACES;
        let lines = Lines { text, is_aligned, line: Vec::new(), given: 0, count: 0, row_bytes: 0, row: 0 };
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter).terminator(Terminator::Any(b'\n')).has_headers(false).flexible(true);
        let (reader, bytes) = (builder.from_reader(lines), ByteRecord::new());
        Self { reader, bytes, number: 0, skips_declaration: declared.is_some() }
    }

    /// Puts the next row in `row`, whose memory is used again. False at the end.
    pub fn read(&mut self, row: &mut Row) -> io::Result<bool> {
        let lines = self.reader.get_mut();
        if std::mem::take(&mut self.skips_declaration) {
            lines.advance()?;
        }
        self.number += 1;
        (lines.row, lines.row_bytes) = (self.number, 0);
        if !lines.advance()? {
            return Ok(false);
        }
        (row.number, row.line) = (self.number, lines.count);
        row.text.clear();
        row.text.push_str(String::from_utf8_lossy(&lines.line).trim_end());
        row.record.clear();
        // The csv crate would skip a blank line, which in a table of one column is an empty cell.
        if row.text.is_empty() {
            return Ok(true);
        }
        // A quote in a comment opens nothing.
        if row.text.trim_start().starts_with('#') && row.text.matches('"').count() % 2 == 1 {
            lines.line.retain(|&byte| byte != b'"');
        }
        if lines.is_aligned {
            lines.line = single_spaced(&row.text);
        }
        self.reader.read_byte_record(&mut self.bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
        self.bytes.iter().for_each(|cell| row.record.push_field(&String::from_utf8_lossy(cell)));
        Ok(true)
    }
}

impl Iterator for Rows<'_> {
    type Item = io::Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut row = Row::default();
        self.read(&mut row).map(|more| more.then_some(row)).transpose()
    }
}

/// Gives the csv crate one line at a time, so that it asks for another only inside a quote.
struct Lines<'a> {
    text: Box<dyn BufRead + 'a>,
    is_aligned: bool,
    line: Vec<u8>,
    /// How much of `line` has been given.
    given: usize,
    count: usize,
    row: usize,
    row_bytes: usize,
}

impl Lines<'_> {
    fn advance(&mut self) -> io::Result<bool> {
        self.line.clear();
        let more = append_line(&mut self.text, &mut self.line)?;
        (self.given, self.count, self.row_bytes) = (0, self.count + 1, self.row_bytes + self.line.len());
        if self.line.contains(&0) {
            return Err(io::Error::other(format!("row {} has a NUL byte, so it is not text", self.row)));
        }
        Ok(more)
    }
}

impl Read for Lines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.given == self.line.len() && (self.row_bytes > LONGEST_ROW || !self.advance()?) {
            return Err(io::Error::other(format!("row {} opens a quote that is never closed", self.row)));
        }
        let count = (&self.line[self.given..]).read(buffer)?;
        self.given += count;
        Ok(count)
    }
}

/// Appends a line, with LF for whatever ended it. False at the end of the text.
fn append_line(text: &mut dyn BufRead, out: &mut Vec<u8>) -> io::Result<bool> {
    let start = out.len();
    loop {
        let buffer = text.fill_buf()?;
        let end = memchr::memchr2(b'\n', b'\r', buffer);
        let (taken, ending) = (end.unwrap_or(buffer.len()), end.map(|end| buffer[end]));
        if buffer.is_empty() && out.len() == start {
            return Ok(false);
        }
        out.extend_from_slice(&buffer[..taken]);
        text.consume(taken + usize::from(ending.is_some()));
        if out.len() - start > LONGEST_ROW {
            let limit = LONGEST_ROW >> 20;
            return Err(io::Error::other(format!("a line is longer than the limit of {limit} MiB")));
        }
        if ending == Some(b'\r') {
            // Python's csv module on Windows often ends a line with CR CR LF.
            let rest = text.fill_buf()?;
            let extra = if rest.starts_with(b"\r\n") { 2 } else { usize::from(rest.starts_with(b"\n")) };
            text.consume(extra);
        }
        if ending.is_some() || taken == 0 {
            out.push(b'\n');
            return Ok(true);
        }
    }
}

/// The line with one space for each run of blanks, and without a comment after its cells.
fn single_spaced(line: &str) -> Vec<u8> {
    let mut words = line.split_whitespace();
    let first = words.next();
    let is_header = first.is_some_and(|word| word.starts_with('#'));
    let words: Vec<_> = first.into_iter().chain(words.take_while(|&word| is_header || word != "#")).collect();
    (words.join(" ") + "\n").into_bytes()
}

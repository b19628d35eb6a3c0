//! Cuts delimited text into records, after finding what separates its cells.

use csv::StringRecord;

use super::number;

/// How many records are looked at to find the separator, the margin and the header.
pub const SAMPLE: usize = 50;

#[derive(Clone, Copy)]
pub struct Dialect<'a> {
    text: &'a str,
    pub separator: u8,
}

/// A line, or several if a quoted cell spans them.
pub struct Record {
    fields: StringRecord,
    aligned: bool,
    /// Where it lies in the text.
    pub bytes: std::ops::Range<usize>,
}

impl Record {
    /// The trimmed cells, less the empty ones at the end.
    pub fn cells(&self) -> Vec<&str> {
        let cells = self.fields.iter().map(|cell| cell.trim().trim_matches('"').trim());
        let mut cells: Vec<_> = cells.filter(|cell| !(self.aligned && cell.is_empty())).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        cells
    }
}

impl<'a> Dialect<'a> {
    /// Picks the separator that yields the most numbers. A comma is the separator unless another
    /// one splits lines, and loses a tie: `1,5;2,5` has two numbers either way.
    pub fn detect(text: &'a str) -> Self {
        let numbers = |dialect: &Self| {
            let in_record = |record: Record| {
                let splits = dialect.separator == b',' || record.fields.len() > 1;
                let cells = record.cells();
                cells.iter().filter(|cell| splits && number::parse(cell).is_some()).count()
            };
            dialect.records().take(SAMPLE).map(in_record).sum::<usize>()
        };
        let candidates = b" ,|;\t".map(|separator| Self { text, separator });
        let scored = candidates.into_iter().map(|dialect| (numbers(&dialect), dialect));
        let best = scored.filter(|&(score, _)| score > 0).max_by_key(|&(score, _)| score);
        best.map_or(Self { text, separator: b',' }, |(_, dialect)| dialect)
    }

    pub fn records(&self) -> impl Iterator<Item = Record> + use<'a> {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(self.text.as_bytes());
        let aligned = self.separator == b' ';
        std::iter::from_fn(move || {
            let (start, mut fields) = (reader.position().byte() as usize, StringRecord::new());
            // A flexible reader of valid UTF-8 in memory has no way to fail.
            let more = reader.read_record(&mut fields).ok()?;
            more.then(|| Record {
                fields,
                aligned,
                bytes: start..reader.position().byte() as usize,
            })
        })
    }

    /// The line on which the record at `offset` starts. The `csv` crate's own count is off after
    /// empty lines and carriage returns.
    pub fn line(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let breaks = bytes[offset..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let count = |end| bytes[..offset + breaks].iter().filter(|&&byte| byte == end).count();
        1 + count(b'\n').max(count(b'\r'))
    }

    pub fn raw(&self, record: &Record) -> &str {
        self.text.get(record.bytes.clone()).unwrap_or_default()
    }

    /// Whether a quote that never closes has drawn later lines into the record.
    pub fn swallows_lines(&self, record: &Record) -> bool {
        record.fields.as_slice().contains(['\n', '\r'])
            && self.raw(record).matches('"').count() % 2 == 1
    }
}

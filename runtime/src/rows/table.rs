//! Reads CSV and its relatives: an optional title, an optional header, then one request a line.
//!
//! A line is passed over only if it cannot be a mistyped row, and then a note says so.

use super::columns::Columns;
use super::dialect::{Dialect, Record, SAMPLE};
use super::header;
use super::number::{self, Marks};
use crate::error::{counted, quoted};
use crate::{Error, Result};

/// Where the rows are in the file.
struct Layout {
    /// The records before this byte are title and header.
    body: usize,
    /// For each of the circuit's columns, its cell in a record.
    sources: Vec<usize>,
    /// The cells that may hold anything. All others must be empty.
    extent: std::ops::Range<usize>,
    has_header: bool,
}

pub fn read(columns: &Columns, text: &str, notes: &mut Vec<String>) -> Result<Vec<f64>> {
    let dialect = Dialect::detect(text);
    let layout = find_layout(columns, dialect, notes)?;
    let line = |row: usize, offset| format!("row {} (line {})", row + 1, dialect.line(offset));
    let place = |(row, offset, column): (usize, usize, usize)| {
        let cell = layout.sources[column] + 1;
        let (name, line) = (columns.name(column), dialect.line(offset));
        format!("row {}, column {cell} (`{name}`, line {line})", row + 1)
    };
    let (mut values, mut marks, mut hollow) = (Vec::new(), Marks::default(), 0);
    for record in dialect.records().filter(|record| record.bytes.start >= layout.body) {
        let (row, offset, cells) =
            (values.len() / columns.width, record.bytes.start, record.cells());
        // pandas writes `""` for a missing value that is alone in its row.
        if cells.is_empty() && dialect.raw(&record).trim() != "\"\"" {
            hollow += 1;
            continue;
        }
        if dialect.swallows_lines(&record) {
            return Err(Error::refused("a quote is never closed").at(line(row, offset)));
        }
        layout.check_shape(columns, &cells).map_err(|error| error.at(line(row, offset)))?;
        for (column, &source) in layout.sources.iter().enumerate() {
            let cell = cells.get(source).copied().unwrap_or_default();
            let value = number::parse(cell).ok_or_else(|| number::not_a_number(cell));
            let value = value.and_then(|value| columns.check(column, value));
            values.push(value.map_err(|error| error.at(place((row, offset, column))))?);
            marks.see(cell, (row, offset, column));
        }
    }
    marks.settle(dialect.separator == b';').map_err(|(at, error)| error.at(place(at)))?;
    if hollow > 0 {
        notes.push(format!("left out {} with only empty cells", counted(hollow, "line")));
    }
    Ok(values)
}

impl Layout {
    fn check_shape(&self, columns: &Columns, cells: &[&str]) -> Result<()> {
        let label = cells.iter().find(|cell| !cell.is_empty()).copied().unwrap_or_default();
        if ["total", "totals", "sum"].iter().any(|word| label.eq_ignore_ascii_case(word)) {
            return Err(Error::refused(format!(
                "{} marks a summary, not a request",
                quoted(label)
            ))
            .with_help("remove that line"));
        }
        let in_margin = cells.iter().take(self.extent.start).any(|cell| !cell.is_empty());
        let too_many = in_margin || cells.len() > self.extent.end;
        // Under a header, a short row is reported at its first missing cell.
        if !too_many && (self.has_header || cells.len() == self.extent.end) {
            return Ok(());
        }
        let found = cells.len() - if in_margin { 0 } else { self.extent.start };
        let message = format!("found {}, expected {}", counted(found, "value"), self.extent.len());
        let hint = match found {
            _ if !too_many => format!(", so column {} is missing", found + 1),
            _ if found == self.extent.len() + 1 && columns.width > 1 => {
                "; remove the extra column, or add a header that names the inputs".to_owned()
            }
            _ => "; a decimal comma needs quotes, or semicolons between columns".to_owned(),
        };
        Err(Error::refused(message).with_help(columns.wanted() + &hint))
    }
}

fn find_layout(columns: &Columns, dialect: Dialect, notes: &mut Vec<String>) -> Result<Layout> {
    let filled = dialect.records().filter(|record| !record.cells().is_empty());
    let records: Vec<Record> = filled.take(SAMPLE).collect();
    let lines: Vec<Vec<&str>> = records.iter().map(Record::cells).collect();
    let line = |index: usize| dialect.line(records[index].bytes.start);

    let header = find_header(columns, &lines);
    let is_bare_title = |cells: &&Vec<&str>| cells.len() < columns.width && is_title(cells);
    let titles = header.unwrap_or_else(|| lines.iter().take_while(is_bare_title).count());
    if titles > 0 {
        notes.push(format!("left out the title, up to line {}", line(titles - 1)));
    }
    // A table that starts in a spreadsheet's second column has a margin of empty cells.
    let table = &lines[titles..];
    let indent = |cells: &Vec<&str>| cells.iter().take_while(|cell| cell.is_empty()).count();
    let spare = table.first().map_or(0, |cells| cells.len().saturating_sub(columns.width));
    let margin = table.iter().map(indent).fold(spare, usize::min);
    let body = (titles + usize::from(header.is_some())).checked_sub(1);
    let body = body.map_or(0, |last| records[last].bytes.end);

    let Some(header) = header else {
        if let [first, second, ..] = table
            && counts_up(first)
            && second.iter().any(|cell| cell.contains('.'))
        {
            notes.push(format!(
                "line {} is read as a row; remove it if it is a header",
                line(titles)
            ));
        }
        let extent = margin..margin + columns.width;
        return Ok(Layout { body, sources: extent.clone().collect(), extent, has_header: false });
    };
    let headings = match &lines[header][margin..] {
        // NumPy's `# x y` has no column under its `#`.
        ["#", headings @ ..] if dialect.separator == b' ' => headings,
        headings => headings,
    };
    let at_header = |error: Error| error.at(format_args!("line {}", line(header)));
    let selected = header::select(columns, headings).map_err(at_header)?;
    if !headings.iter().any(|heading| header::names_an_input(columns, heading)) {
        notes.push(format!("line {} is taken as a header, and the columns in order", line(header)));
    }
    notes.extend(note_unused(headings, &selected));
    let sources = selected.into_iter().map(|position| margin + position).collect();
    Ok(Layout { body, sources, extent: margin..margin + headings.len(), has_header: true })
}

/// The line that names the most inputs, or else the first that is wide enough. Taking the first
/// means that a later line of words is read as a row, and refused.
fn find_header(columns: &Columns, lines: &[Vec<&str>]) -> Option<usize> {
    // Above a header there may be lines such as `Exported,2026-03-01`.
    let is_caption = |cells: &[&str]| {
        cells.len() < columns.width.max(2) && cells[0].contains(char::is_alphabetic)
    };
    let preamble = lines
        .iter()
        .take_while(|cells| is_title(cells) || is_caption(cells) || is_header(columns, cells));
    let candidates = preamble.enumerate().filter(|(_, cells)| is_header(columns, cells));
    let rank = |&(index, cells): &(usize, &Vec<&str>)| {
        let named = cells.iter().filter(|cell| header::names_an_input(columns, cell)).count();
        (named, cells.len() >= columns.width, std::cmp::Reverse(index))
    };
    let best = candidates.max_by_key(rank)?;
    let (named, is_wide, _) = rank(&best);
    // Too few headings are a fault if the rows are as short, and otherwise a title.
    let matches_next =
        lines.get(best.0 + 1).is_some_and(|next| next.len() == best.1.len() && !is_title(next));
    (named > 0 || is_wide || matches_next).then_some(best.0)
}

fn is_header(columns: &Columns, cells: &[&str]) -> bool {
    // pandas heads unnamed columns `,0,1,2`.
    if cells.len() > columns.width && cells[0].is_empty() && counts_up(&cells[1..]) {
        return true;
    }
    let words = || cells.iter().filter(|cell| cell.contains(char::is_alphanumeric));
    let mostly_names = 2 * words().filter(|cell| number::is_name(cell)).count() > words().count();
    cells.iter().all(|cell| number::parse(cell).is_none())
        && (mostly_names || cells.iter().any(|cell| header::names_an_input(columns, cell)))
}

fn is_title(cells: &[&str]) -> bool {
    cells.iter().all(|cell| cell.is_empty() || number::is_name(cell))
}

fn counts_up(cells: &[&str]) -> bool {
    cells.iter().enumerate().all(|(index, cell)| *cell == index.to_string())
}

fn note_unused(headings: &[&str], selected: &[usize]) -> Option<String> {
    let mut used = vec![false; headings.len()];
    selected.iter().for_each(|&position| used[position] = true);
    let first = used.iter().position(|used| !used)?;
    let name = match headings[first] {
        "" => (first + 1).to_string(),
        heading => quoted(heading),
    };
    Some(match headings.len() - selected.len() - 1 {
        0 => format!("left out column {name}, which is not an input"),
        others => format!("left out column {name} and {others} more, which are not inputs"),
    })
}

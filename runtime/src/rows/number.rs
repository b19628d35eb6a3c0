//! Reads one cell as a number, and settles what a file's commas and points mean.

use crate::error::quoted;
use crate::{Error, Result};

/// What spreadsheets and data frames write in place of a number. Such a cell is data, not a name.
const PLACEHOLDERS: [&str; 10] =
    ["na", "n/a", "#n/a", "<na>", "null", "none", "nil", "missing", "true", "false"];

/// The cell's value, with either a point or a comma as its decimal mark.
pub fn parse(cell: &str) -> Option<f64> {
    let cell = cell.trim();
    let respelled = || cell.replace(',', ".").replace('−', "-").parse().ok();
    cell.parse().ok().or_else(respelled).filter(|_| !cell.ends_with(','))
}

pub fn not_a_number(cell: &str) -> Error {
    if cell.trim().is_empty() {
        return Error::refused("the value is missing").with_help("fill it in, or remove the row");
    }
    Error::refused(format!("{} is not a number", quoted(cell))).with_help(
        "write a plain number such as -1234.5 or 2e-3, with no unit and no thousands separator",
    )
}

/// Whether the cell could head a column. A mistyped number (`O.5`, `5 kg`, `#DIV/0!`) could not.
pub fn is_name(cell: &str) -> bool {
    let letters = cell.chars().filter(|character| character.is_alphabetic()).count();
    let digits = cell.chars().filter(char::is_ascii_digit).count();
    let is_error_code = cell.starts_with('#') && cell.ends_with(['!', '?']);
    let is_placeholder = PLACEHOLDERS.iter().any(|word| cell.eq_ignore_ascii_case(word));
    let is_word = cell.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_alphabetic)
        && (letters > digits || !cell.contains(['.', ',']));
    is_word && !is_error_code && !is_placeholder && parse(cell).is_none()
}

/// The decimal marks seen in a file. `1,250` is 1.25 or 1250, and only other cells can tell.
#[derive(Default)]
pub struct Marks<P> {
    point: Seen<P>,
    comma: Seen<P>,
}

#[derive(Default)]
struct Seen<P> {
    first: Option<(P, String)>,
    /// Some cell's mark cannot be a thousands separator.
    is_decimal: bool,
}

impl<P: Copy> Marks<P> {
    pub fn see(&mut self, cell: &str, place: P) {
        for (mark, seen) in [('.', &mut self.point), (',', &mut self.comma)] {
            if !seen.is_decimal
                && let Some((whole, fraction)) = cell.split_once(mark)
            {
                seen.first.get_or_insert_with(|| (place, cell.to_owned()));
                let whole = whole.trim_start_matches(['-', '+', '−']);
                let could_group = (1..=3).contains(&whole.len())
                    && !whole.starts_with('0')
                    && fraction.len() == 3
                    && fraction.bytes().all(|byte| byte.is_ascii_digit());
                seen.is_decimal = !could_group;
            }
        }
    }

    /// Fails at a cell that has two readings. Locales that put semicolons between columns are the
    /// ones that put points between thousands.
    pub fn settle(self, semicolons: bool) -> Result<(), (P, Error)> {
        let help =
            "use a decimal point throughout, no thousands separators, and commas between columns";
        let ambiguous = |cell: &str| {
            format!("the mark in {} may be a decimal mark or a thousands separator", quoted(cell))
        };
        let (place, message) = match (self.point.first, self.comma.first) {
            (Some((_, point)), Some((place, comma))) => {
                let (comma, point) = (quoted(&comma), quoted(&point));
                (place, format!("{comma} has a comma, and {point} in the same file has a point"))
            }
            (None, Some((place, cell))) if !self.comma.is_decimal => (place, ambiguous(&cell)),
            (Some((place, cell)), None) if semicolons && !self.point.is_decimal => {
                (place, ambiguous(&cell))
            }
            _ => return Ok(()),
        };
        Err((place, Error::refused(message).with_help(help)))
    }
}

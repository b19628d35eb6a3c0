//! Matches a CSV header to the circuit's inputs.
//!
//! A header that names every element decides the order. One that names some must agree with the
//! circuit's order, so a named column never feeds another input.

use vhec_compiler::limits;

use super::columns::Columns;
use crate::error::{counted, quoted};
use crate::{Error, Result};

/// What data frames and spreadsheets call a first column that numbers the rows.
const INDEX_NAMES: [&str; 9] = ["", "#", "id", "idx", "index", "no", "no.", "row", "unnamed: 0"];

/// A heading's input, and the numbers after the name.
type Mention = (usize, Vec<usize>);

pub fn names_an_input(columns: &Columns, heading: &str) -> bool {
    mention(columns, heading).is_some()
}

/// For each of the circuit's columns, the heading that it is read from.
pub fn select(columns: &Columns, headings: &[&str]) -> Result<Vec<usize>> {
    let claims = claims(columns, headings);
    let mut sources = vec![None; columns.width];
    let mut stray = None;
    for (position, claim) in claims.iter().enumerate() {
        match *claim {
            Claim::Column(column) if sources[column].is_none() => sources[column] = Some(position),
            Claim::Nothing => {}
            Claim::Column(_) | Claim::NoSuchElement => stray = stray.or(Some(position)),
        }
    }
    if let Some(position) = stray {
        let heading = quoted(headings[position]);
        let message =
            format!("the header has {heading} twice, or for an element that does not exist");
        return Err(Error::refused(message).with_help(columns.wanted()));
    }
    let Some(unnamed) = sources.iter().position(Option::is_none) else {
        return Ok(sources.into_iter().flatten().collect());
    };

    let has_index = claims.first() == Some(&Claim::Nothing)
        && INDEX_NAMES.iter().any(|name| headings[0].eq_ignore_ascii_case(name));
    let first = usize::from(has_index);
    let fits = headings.len() - first == columns.width;
    let in_order = |(column, source): (usize, &Option<usize>)| {
        source.is_none_or(|position| position == first + column)
    };
    if fits && sources.iter().enumerate().all(in_order) {
        return Ok((first..headings.len()).collect());
    }
    let message = if sources.iter().any(Option::is_some) {
        format!("the header names some inputs, but no column is `{}`", columns.name(unnamed))
    } else {
        let besides = if has_index { " besides its index" } else { "" };
        format!("the header has {}{besides}", counted(headings.len() - first, "column"))
    };
    let fix = "give exactly those in that order, or name them all in the header";
    Err(Error::refused(message).with_help(format!("{}; {fix}", columns.wanted())))
}

#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Nothing,
    Column(usize),
    NoSuchElement,
}

fn claims(columns: &Columns, headings: &[&str]) -> Vec<Claim> {
    let mentions: Vec<_> = headings.iter().map(|heading| mention(columns, heading)).collect();
    // `x1, x2, x3` count from one, unless the header also has an `x0`.
    let mut bases = vec![1; columns.inputs.len()];
    for (input, indices) in mentions.iter().flatten() {
        if indices.contains(&0) {
            bases[*input] = 0;
        }
    }
    let mut repeats = vec![0; columns.inputs.len()];
    let claim = |mention: &Option<Mention>| {
        let Some((input, indices)) = mention else { return Claim::Nothing };
        let (shape, base) = (&columns.inputs[*input].shape, bases[*input]);
        let element = match indices[..] {
            // A bare name, repeated, takes the elements in order.
            [] => {
                repeats[*input] += 1;
                Some(repeats[*input] - 1)
            }
            [flat] => Some(flat - base),
            _ if indices.len() != shape.len() => None,
            _ => indices.iter().zip(shape).try_fold(0, |flat, (index, &extent)| {
                (index - base < extent).then(|| flat * extent + (index - base))
            }),
        };
        let column = element.and_then(|element| columns.span(*input).nth(element));
        column.map_or(Claim::NoSuchElement, Claim::Column)
    };
    mentions.iter().map(claim).collect()
}

fn mention(columns: &Columns, heading: &str) -> Option<Mention> {
    // NumPy writes `# x,y`, and people write `age (years)`.
    let heading = heading.trim_start_matches('#').trim();
    let without_unit = heading.rsplit_once(['(', '[']).map(|(name, _)| name.trim());
    [Some(heading), without_unit].into_iter().flatten().find_map(|heading| {
        split_indices(heading, |name| columns.named_exactly(name))
            .or_else(|| split_indices(heading, |name| columns.named_loosely(name)))
    })
}

/// Takes numbers off the end of `m[1][2]`, `m_1_2` or `x3` until an input's name is left.
fn split_indices(mut name: &str, find: impl Fn(&str) -> Option<usize>) -> Option<Mention> {
    let mut indices = Vec::new();
    while indices.len() <= limits::RANK {
        if let Some(input) = find(name) {
            indices.reverse();
            return Some((input, indices));
        }
        let numbered = name.trim_end_matches([']', ')']);
        let stem = numbered.trim_end_matches(|character: char| character.is_ascii_digit());
        indices.push(numbered[stem.len()..].parse().ok()?);
        name = stem.trim_end_matches(['[', '(', '_', ' ', ',', '.', '-']);
    }
    None
}

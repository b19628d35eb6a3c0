//! Reads JSON and JSON Lines. A row is an object keyed by input name, or a list of its numbers.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::columns::Columns;
use super::number;
use crate::error::{counted, quoted};
use crate::{Error, Result};

pub fn read(columns: &Columns, text: &str) -> Result<Vec<f64>> {
    let mended;
    let mut rows = match documents(text) {
        Ok(rows) => rows,
        Err(cause) => {
            mended = quote_non_finite(text);
            documents(&mended).map_err(|_| invalid(cause))?
        }
    };
    if let [only] = rows[..]
        && only.get().starts_with('[')
    {
        let items: Vec<&RawValue> = serde_json::from_str(only.get()).map_err(invalid)?;
        let is_one_row = columns.width > 1
            && items.first().is_some_and(|first| !first.get().starts_with(['[', '{']));
        if !is_one_row {
            rows = items;
        }
    }
    let mut values = Vec::new();
    for (row, raw) in rows.into_iter().enumerate() {
        let leaves = leaves(columns, raw).map_err(|error| error.at(format!("row {}", row + 1)))?;
        for (column, leaf) in leaves.iter().enumerate() {
            let value = number(leaf).and_then(|value| columns.check(column, value));
            values.push(value.map_err(|error| error.at(columns.place(row, column)))?);
        }
    }
    Ok(values)
}

fn documents(text: &str) -> serde_json::Result<Vec<&RawValue>> {
    serde_json::Deserializer::from_str(text).into_iter().collect()
}

/// Python writes these words bare, which JSON forbids. As strings they get a row and a column.
fn quote_non_finite(text: &str) -> String {
    text.replace("NaN", "\"NaN\"").replace("-Infinity", "\"-inf\"").replace("Infinity", "\"inf\"")
}

fn invalid(cause: serde_json::Error) -> Error {
    Error::refused(format!("not valid JSON: {cause}"))
}

/// One value for each of the circuit's columns.
fn leaves(columns: &Columns, raw: &RawValue) -> Result<Vec<Value>> {
    let refuse = |message: String| Err(Error::refused(message).with_help(columns.wanted()));
    let mut leaves = Vec::with_capacity(columns.width);
    if !raw.get().starts_with('{') {
        let row = serde_json::from_str(raw.get()).map_err(invalid)?;
        let shape = if let [only] = columns.inputs { &only.shape[..] } else { &[columns.width] };
        return match flatten(row, shape, &mut leaves) {
            Ok(()) => Ok(leaves),
            Err(found) => refuse(format!("found {found}")),
        };
    }
    let entries = serde_json::Deserializer::from_str(raw.get()).deserialize_map(Entries);
    let mut given = vec![None; columns.inputs.len()];
    for (key, value) in entries.map_err(invalid)? {
        let input = columns.named_exactly(&key).or_else(|| columns.named_loosely(&key));
        if input.is_some_and(|input| given[input].replace(value).is_some()) {
            return refuse(format!("{} is given twice", quoted(&key)));
        }
    }
    for (input, value) in columns.inputs.iter().zip(given) {
        let Some(value) = value else { return refuse(format!("`{}` is missing", input.name)) };
        if let Err(found) = flatten(value, &input.shape, &mut leaves) {
            return refuse(format!("`{}` has {found}", input.name));
        }
    }
    Ok(leaves)
}

/// Takes a tensor nested as `shape` says, or flat. On a mismatch, says what was there.
fn flatten(value: Value, shape: &[usize], leaves: &mut Vec<Value>) -> Result<(), String> {
    let items = match value {
        Value::Array(items) => items,
        single => vec![single],
    };
    let (expected, inner) = match shape {
        [outer, inner @ ..] if items.iter().any(Value::is_array) => (*outer, Some(inner)),
        _ => (shape.iter().product(), None),
    };
    if items.len() != expected {
        return Err(format!("{}, expected {expected}", counted(items.len(), "value")));
    }
    match inner {
        Some(inner) => items.into_iter().try_for_each(|item| flatten(item, inner, leaves))?,
        None => leaves.extend(items),
    }
    Ok(())
}

fn number(leaf: &Value) -> Result<f64> {
    match leaf {
        Value::Null => Err(number::not_a_number("")),
        Value::String(text) => text.trim().parse().map_err(|_| number::not_a_number(text)),
        _ => leaf.as_f64().ok_or_else(|| number::not_a_number(&leaf.to_string())),
    }
}

/// An object's entries, repeats included: a map would keep the last and say nothing.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

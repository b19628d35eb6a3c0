//! Reads a NumPy array whose first axis counts rows, or which is one row.

use npyz::{DType, NpyFile, NpyHeader, Order, TypeChar};

use super::columns::Columns;
use crate::{Error, Result, memory};

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub fn read(columns: &Columns, bytes: &[u8]) -> Result<Vec<f64>> {
    check_header_is_plain(bytes)?;
    let mut data = bytes;
    let header = NpyHeader::from_reader(&mut data).map_err(invalid)?;
    let DType::Plain(dtype) = header.dtype() else { return Err(unsupported("records")) };
    let convert = match (dtype.type_char(), dtype.size_field()) {
        (TypeChar::Float, 8) => convert::<f64>,
        (TypeChar::Float, 4) => convert::<f32>,
        (TypeChar::Float, 2) => convert::<half::f16>,
        (TypeChar::Int, 8) => |file: Data| collect(file, |value: i64| value as f64),
        (TypeChar::Int, 4) => convert::<i32>,
        (TypeChar::Int, 2) => convert::<i16>,
        (TypeChar::Int, 1) => convert::<i8>,
        (TypeChar::Uint, 8) => |file: Data| collect(file, |value: u64| value as f64),
        (TypeChar::Uint, 4) => convert::<u32>,
        (TypeChar::Uint, 2) => convert::<u16>,
        (TypeChar::Uint, 1) => convert::<u8>,
        (TypeChar::Bool, 1) => convert::<bool>,
        _ => return Err(unsupported(&format!("values of type {dtype}"))),
    };
    let size = header.shape().iter().try_fold(dtype.size_field(), |size, &n| size.checked_mul(n));
    if size != Some(data.len() as u64) {
        return Err(invalid(format!("its length does not fit the shape {:?}", header.shape())));
    }
    let shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
    check_shape(columns, &shape)?;
    memory::require(16 * header.len(), "reading these rows")?;
    let order = header.order();
    let mut values = convert(NpyFile::with_header(header, data))?;
    if order == Order::Fortran {
        values = to_row_major(&values, &shape);
    }
    columns.check_rows(&values)?;
    Ok(values)
}

type Data<'a> = NpyFile<&'a [u8]>;

fn convert<T: npyz::Deserialize + Into<f64>>(file: Data) -> Result<Vec<f64>> {
    collect(file, T::into)
}

fn collect<T: npyz::Deserialize>(file: Data, widen: fn(T) -> f64) -> Result<Vec<f64>> {
    file.data().map_err(invalid)?.map(|value| value.map(widen).map_err(invalid)).collect()
}

/// The header is a Python literal, and its parser backtracks and recurses on nested brackets. An
/// array of numbers has one pair of braces and one of parentheses.
fn check_header_is_plain(bytes: &[u8]) -> Result<()> {
    let length_bytes = if bytes.get(MAGIC.len()) == Some(&1) { 2 } else { 4 };
    let cut_short = || invalid("it is cut short");
    let after_version = bytes.get(MAGIC.len() + 2..).ok_or_else(cut_short)?;
    let (length, rest) = after_version.split_at_checked(length_bytes).ok_or_else(cut_short)?;
    let length = length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    let header = rest.get(..length).ok_or_else(cut_short)?;
    if length > 4096 || header.iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
        return Err(unsupported("records"));
    }
    Ok(())
}

/// A row is flat, or has the shape of the only input. Any other split may have its axes swapped.
fn check_shape(columns: &Columns, shape: &[usize]) -> Result<()> {
    let squeeze = |shape: &[usize]| shape.iter().copied().filter(|&n| n != 1).collect::<Vec<_>>();
    let is_row = |row: &[usize]| {
        squeeze(row) == squeeze(&[columns.width])
            || matches!(columns.inputs, [only] if squeeze(row) == squeeze(&only.shape))
    };
    if is_row(shape) || shape.split_first().is_some_and(|(_, row)| is_row(row)) {
        return Ok(());
    }
    let help = format!("{}, so the shape should be [rows, {}]", columns.wanted(), columns.width);
    Err(Error::refused(format!("the array has shape {shape:?}")).with_help(help))
}

fn to_row_major(values: &[f64], shape: &[usize]) -> Vec<f64> {
    let source = |mut index: usize| {
        shape.iter().rev().fold(0, |offset, &extent| {
            let coordinate = index % extent;
            index /= extent;
            offset * extent + coordinate
        })
    };
    (0..values.len()).map(|index| values[source(index)]).collect()
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::refused(format!("not a valid .npy file: {cause}"))
}

fn unsupported(what: &str) -> Error {
    Error::refused(format!("the array holds {what}, not real numbers"))
        .with_help("save it with `numpy.save(path, array.astype(float))`")
}

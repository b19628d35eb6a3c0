//! Reads a safetensors file. A tensor is converted to f64 only when the circuit reads it.

use std::sync::Arc;

use half::{bf16, f16};
use safetensors::tensor::TensorInfo;
use safetensors::{Dtype, SafeTensors};
use vhec_compiler::loader::{Entry, Weights};
use vhec_compiler::tensor::{Tensor, size, subscript};

use crate::memory;

/// An error is the cause in words, as the compiler's loader wants it.
pub(crate) fn parse(bytes: Vec<u8>) -> Result<Weights, String> {
    if bytes.starts_with(b"version https://git-lfs") {
        return Err("this is a Git LFS pointer; fetch the file with `git lfs pull`".to_owned());
    }
    let (header_bytes, metadata) = SafeTensors::read_metadata(&bytes)
        .map_err(|cause| format!("not a valid safetensors file ({cause})"))?;
    let data_start = size_of::<u64>() + header_bytes;
    let bytes = Arc::new(bytes);
    let entry = |(name, info): (String, &TensorInfo)| {
        let (bytes, info, label) = (Arc::clone(&bytes), info.clone(), name.clone());
        let decode = move || {
            let (start, end) = info.data_offsets;
            decode(&label, &info, &bytes[data_start + start..data_start + end])
        };
        (name, Entry::Deferred(Arc::new(decode)))
    };
    Ok(metadata.tensors().into_iter().map(entry).collect())
}

fn decode(name: &str, info: &TensorInfo, data: &[u8]) -> Result<Tensor, String> {
    let widened = (size(&info.shape) as u64).saturating_mul(8);
    memory::require(widened, format_args!("`{name}`")).map_err(|error| error.to_string())?;
    let values = match info.dtype {
        Dtype::F64 => widen(data, f64::from_le_bytes),
        Dtype::F32 => widen(data, |bytes| f32::from_le_bytes(bytes).into()),
        Dtype::F16 => widen(data, |bytes| f16::from_le_bytes(bytes).into()),
        Dtype::BF16 => widen(data, |bytes| bf16::from_le_bytes(bytes).into()),
        Dtype::I64 => widen(data, |bytes| i64::from_le_bytes(bytes) as f64),
        Dtype::I32 => widen(data, |bytes| i32::from_le_bytes(bytes).into()),
        Dtype::I16 => widen(data, |bytes| i16::from_le_bytes(bytes).into()),
        Dtype::I8 => widen(data, |bytes| i8::from_le_bytes(bytes).into()),
        Dtype::U64 => widen(data, |bytes| u64::from_le_bytes(bytes) as f64),
        Dtype::U32 => widen(data, |bytes| u32::from_le_bytes(bytes).into()),
        Dtype::U16 => widen(data, |bytes| u16::from_le_bytes(bytes).into()),
        Dtype::U8 | Dtype::BOOL => widen(data, |[byte]| byte.into()),
        other => return Err(format!("`{name}` has type {other:?}; save it as F32")),
    };
    if let Some(at) = values.iter().position(|value| !value.is_finite()) {
        let element = subscript(&info.shape, at);
        return Err(format!("`{name}{element}` is {}, and weights must be finite", values[at]));
    }
    Ok(Tensor::new(info.shape.clone(), values))
}

fn widen<const N: usize>(data: &[u8], value: impl Fn([u8; N]) -> f64) -> Vec<f64> {
    data.as_chunks().0.iter().copied().map(value).collect()
}

#[cfg(test)]
mod tests {
    use safetensors::tensor::TensorView;

    use super::*;

    fn pair(dtype: Dtype, data: &[u8]) -> Result<Tensor, String> {
        let view = TensorView::new(dtype, vec![1, 2], data).unwrap();
        let weights = parse(safetensors::serialize([("w", view)], None).unwrap())?;
        let Entry::Deferred(decode) = &weights["w"] else { panic!("decoded before it is read") };
        decode()
    }

    #[test]
    fn each_type_widens_exactly() {
        let cases: [(Dtype, Vec<u8>); 8] = [
            (Dtype::F64, [-2_f64, 3.0].map(f64::to_le_bytes).concat()),
            (Dtype::F32, [-2_f32, 3.0].map(f32::to_le_bytes).concat()),
            (Dtype::F16, vec![0x00, 0xc0, 0x00, 0x42]),
            (Dtype::BF16, vec![0x00, 0xc0, 0x40, 0x40]),
            (Dtype::I64, [-2, 3].map(i64::to_le_bytes).concat()),
            (Dtype::I32, [-2, 3].map(i32::to_le_bytes).concat()),
            (Dtype::I16, [-2, 3].map(i16::to_le_bytes).concat()),
            (Dtype::I8, vec![0xfe, 3]),
        ];
        for (dtype, data) in cases {
            assert_eq!(
                pair(dtype, &data),
                Ok(Tensor::new(vec![1, 2], vec![-2.0, 3.0])),
                "{dtype:?}"
            );
        }
        assert_eq!(pair(Dtype::U8, &[254, 3]).unwrap().values(), [254.0, 3.0]);
    }

    #[test]
    fn a_value_that_is_not_finite_is_named() {
        let data = [1.0, f32::NAN].map(f32::to_le_bytes).concat();
        assert_eq!(
            pair(Dtype::F32, &data).unwrap_err(),
            "`w[0, 1]` is NaN, and weights must be finite"
        );
    }
}

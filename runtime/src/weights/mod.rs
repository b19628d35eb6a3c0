//! Reads weights: a safetensors or GGUF file, or a model's folder with its `config.json`. Files are
//! mapped, and a tensor's bytes are touched only when something asks for its values.

mod gguf;
mod shards;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;
use vhec_compiler::loader::{Entry, Weights};
use vhec_compiler::rowwise::{RealMatrix, Shared};
use vhec_compiler::tensor::{Stored, Tensor};

pub(crate) use self::gguf::Settings;
pub(crate) use self::shards::Index;
use crate::files;
use crate::mapping::Bytes;

pub(crate) const FILE: &str = "model.safetensors";
const CONFIG_BYTES: u64 = 16 << 20;

pub(crate) struct Checkpoint {
    pub weights: Weights,
    /// The files that they come from.
    pub files: Vec<PathBuf>,
    /// Only a GGUF file has these.
    pub settings: Option<Settings>,
}

/// An error is the cause in words, as the compiler's loader wants it.
pub(crate) fn read(path: &Path) -> Result<Checkpoint, String> {
    if path.is_dir() {
        let (weights, files) = read_folder(path)?;
        return Ok(Checkpoint { weights, files, settings: None });
    }
    let (file, files) = (map(path)?, vec![path.to_owned()]);
    if file.bytes().starts_with(gguf::MAGIC) {
        let (weights, settings) = gguf::parse(file)?;
        return Ok(Checkpoint { weights, files, settings: Some(settings) });
    }
    Ok(Checkpoint { weights: parse(file)?, files, settings: None })
}

fn map(path: &Path) -> Result<Bytes, String> {
    Bytes::map(path).map_err(|error| error.to_string())
}

fn read_folder(folder: &Path) -> Result<(Weights, Vec<PathBuf>), String> {
    let open = |path: &Path| parse(map(path)?);
    let [model, index, config] = [FILE, Index::FILE, "config.json"].map(|name| folder.join(name));
    let (mut weights, mut files) = if model.exists() {
        (open(&model)?, vec![model])
    } else if index.exists() {
        let shards = Index::read(&index).map_err(|error| error.to_string())?;
        let (weights, files) = shards.join(folder, open)?;
        (weights, [vec![index], files].concat())
    } else {
        let (folder, index) = (folder.display(), Index::FILE);
        return Err(format!(
            "the folder {folder} has no {FILE} or {index}; name a GGUF file itself"
        ));
    };
    if config.exists() {
        let text = files::read_at_most(&config, CONFIG_BYTES).map_err(|error| error.to_string())?;
        let tree = serde_json::from_slice(&text)
            .map_err(|cause| format!("{} is not valid JSON ({cause})", config.display()))?;
        flatten("config".to_owned(), tree, &mut weights);
        files.push(config);
    }
    Ok((weights, files))
}

fn flatten(path: String, value: Value, weights: &mut Weights) {
    let mut below = |(key, item): (String, Value)| flatten(format!("{path}.{key}"), item, weights);
    let entry = match value {
        Value::Null => return,
        Value::Object(fields) => return fields.into_iter().for_each(below),
        Value::Array(items) => {
            return items.into_iter().enumerate().for_each(|(i, x)| below((i.to_string(), x)));
        }
        Value::Bool(value) => Entry::Bool(value),
        Value::String(text) => Entry::Text(text),
        Value::Number(number) => Entry::Tensor(Tensor::scalar(number.as_f64().unwrap_or(f64::NAN))),
    };
    weights.insert(path, entry);
}

fn parse(file: Bytes) -> Result<Weights, String> {
    let bytes = file.bytes();
    if bytes.starts_with(b"version https://git-lfs") {
        return Err("this is a Git LFS pointer; fetch the file with `git lfs pull`".to_owned());
    }
    let (header_bytes, metadata) = SafeTensors::read_metadata(bytes)
        .map_err(|cause| format!("not a valid safetensors file ({cause})"))?;
    let data_start = size_of::<u64>() + header_bytes;
    let entries = metadata.tensors().into_iter().map(|(name, info)| {
        let (dtype, (start, end)) = (info.dtype, info.data_offsets);
        let data = file.part(data_start + start..data_start + end);
        let Some(mapped) = Mapped::new(data, info.shape.clone(), dtype) else {
            return (name, Entry::Unreadable(format!("it has type {dtype:?}; save it as F32")));
        };
        (name, Entry::Stored(Arc::new(mapped)))
    });
    Ok(entries.collect())
}

struct Mapped {
    data: Bytes,
    shape: Vec<usize>,
    dtype: Dtype,
    decode: Decode,
    fingerprint: OnceLock<[u8; 32]>,
}

impl Mapped {
    fn new(data: Bytes, shape: Vec<usize>, dtype: Dtype) -> Option<Self> {
        Some(Self { data, shape, dtype, decode: decoder(dtype)?, fingerprint: OnceLock::new() })
    }
}

impl Stored for Mapped {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, elements: Range<usize>) -> RealMatrix {
        let bytes = self.dtype.bitsize() / 8;
        (self.decode)(self.data.part(elements.start * bytes..elements.end * bytes))
    }

    fn fingerprint(&self) -> [u8; 32] {
        let context = || format!("vhec tensor of {:?}", self.dtype);
        *self.fingerprint.get_or_init(|| blake3::derive_key(&context(), &self.data.digest()))
    }

    fn stamp(&self) -> Option<[u8; 32]> {
        self.data.stamp(&format!("{:?}", self.dtype))
    }
}

impl Bytes {
    fn convert<T: Pod + Send + Sync, const N: usize>(
        &self,
        value: impl Fn([u8; N]) -> T,
    ) -> Shared<T> {
        Arc::new(self.bytes().as_chunks().0.iter().copied().map(value).collect::<Vec<_>>())
    }

    /// With no copy if the file holds the numbers as memory would.
    fn native<T: Pod + Send + Sync, const N: usize>(
        self,
        value: impl Fn([u8; N]) -> T,
    ) -> Shared<T> {
        let is_aligned = bytemuck::try_cast_slice::<u8, T>(self.bytes()).is_ok();
        if is_aligned && cfg!(target_endian = "little") {
            Arc::new(self)
        } else {
            self.convert(value)
        }
    }
}

type Decode = fn(Bytes) -> RealMatrix;

fn decoder(dtype: Dtype) -> Option<Decode> {
    use RealMatrix::{Double, Single};
    Some(match dtype {
        Dtype::F64 => |data| Double(data.native(f64::from_le_bytes)),
        Dtype::F32 => |data| Single(data.native(f32::from_le_bytes)),
        Dtype::F16 => |data| Single(data.convert(|x| f16::from_le_bytes(x).into())),
        Dtype::BF16 => |data| Single(data.convert(|x| bf16::from_le_bytes(x).into())),
        Dtype::I64 => |data| Double(data.convert(|x| i64::from_le_bytes(x) as f64)),
        Dtype::I32 => |data| Double(data.convert(|x| i32::from_le_bytes(x).into())),
        Dtype::I16 => |data| Single(data.convert(|x| i16::from_le_bytes(x).into())),
        Dtype::I8 => |data| Single(data.convert(|x| i8::from_le_bytes(x).into())),
        Dtype::U64 => |data| Double(data.convert(|x| u64::from_le_bytes(x) as f64)),
        Dtype::U32 => |data| Double(data.convert(|x| u32::from_le_bytes(x).into())),
        Dtype::U16 => |data| Single(data.convert(|x| u16::from_le_bytes(x).into())),
        Dtype::U8 | Dtype::BOOL => |data| Single(data.convert(|[byte]| byte.into())),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use safetensors::tensor::TensorView;

    use super::*;

    fn file(dtype: Dtype, data: &[u8]) -> Vec<u8> {
        let view = TensorView::new(dtype, vec![1, 2], data).unwrap();
        safetensors::serialize([("w", view)], None).unwrap()
    }

    fn stored(file: Vec<u8>) -> Arc<dyn Stored> {
        let weights = parse(Bytes::of(&file)).unwrap();
        let Entry::Stored(stored) = &weights["w"] else { panic!("decoded before it is read") };
        stored.clone()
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
            let expected = Tensor::new(vec![1, 2], vec![-2.0, 3.0]);
            assert_eq!(Tensor::stored(stored(file(dtype, &data))), expected, "{dtype:?}");
        }
        assert_eq!(Tensor::stored(stored(file(Dtype::U8, &[254, 3]))).values(), [254.0, 3.0]);
    }

    #[test]
    fn data_may_start_at_any_byte() {
        let data = [-2_f32, 3.0].map(f32::to_le_bytes).concat();
        for padding in 0..4 {
            let header = r#"{"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}"#;
            let header = header.to_owned() + &" ".repeat(padding);
            let length = (header.len() as u64).to_le_bytes();
            let tensor = stored([&length, header.as_bytes(), &data].concat());
            let RealMatrix::Single(last) = tensor.read(1..2) else { panic!("widened") };
            assert_eq!((*last).as_ref(), [3.0]);
        }
    }

    #[test]
    fn a_fingerprint_covers_the_bytes_and_their_type() {
        let fingerprint = |dtype, data| stored(file(dtype, data)).fingerprint();
        assert_eq!(fingerprint(Dtype::I8, &[254, 3]), fingerprint(Dtype::I8, &[254, 3]));
        assert_ne!(fingerprint(Dtype::I8, &[254, 3]), fingerprint(Dtype::I8, &[254, 4]));
        assert_ne!(fingerprint(Dtype::I8, &[254, 3]), fingerprint(Dtype::U8, &[254, 3]));
    }

    #[test]
    fn a_folder_brings_its_config() {
        let folder = tempfile::tempdir().unwrap();
        let refusal = || read(folder.path()).err().unwrap();
        assert!(refusal().contains("has no model.safetensors"));
        let write = |name, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
        write("model.safetensors", &file(Dtype::U8, &[1, 2]));
        write("config.json", b"{");
        assert!(refusal().contains("config.json is not valid JSON"));
        write("config.json", br#"{"n": 2, "gone": null, "rope": {"on": true, "kinds": ["a"]}}"#);
        let Checkpoint { weights, files, .. } = read(folder.path()).unwrap();
        assert!(weights.keys().eq(["config.n", "config.rope.kinds.0", "config.rope.on", "w"]));
        assert_eq!(files.len(), 2);
    }
}

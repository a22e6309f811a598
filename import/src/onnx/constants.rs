//! Decodes stored tensors, in the file or beside it.

use half::{bf16, f16};

use super::proto::TensorProto;
use crate::Result;
use crate::errors::parse;
use crate::folder::Folder;
use crate::limits::count_values;
use crate::net::Tensor;

pub const FLOAT: i32 = 1;
pub const UINT8: i32 = 2;
pub const INT8: i32 = 3;
pub const UINT16: i32 = 4;
pub const INT16: i32 = 5;
pub const INT32: i32 = 6;
pub const INT64: i32 = 7;
pub const STRING: i32 = 8;
pub const BOOL: i32 = 9;
pub const FLOAT16: i32 = 10;
pub const DOUBLE: i32 = 11;
pub const BFLOAT16: i32 = 16;

pub fn is_real(data_type: i32) -> bool {
    matches!(data_type, FLOAT | FLOAT16 | DOUBLE | BFLOAT16)
}

pub fn decode(tensor: &TensorProto, folder: Folder) -> Result<Tensor> {
    let shape: Vec<_> = tensor.dims.iter().map(|&size| size as usize).collect();
    let count = count_values(&shape)?;
    let stored = Stored { tensor, folder, count };
    let halves = tensor.int32_data.iter().map(|&bits| bits as u16);
    let whole = tensor.int32_data.iter().map(|&number| number.into());
    let numbers =
        match tensor.data_type {
            FLOAT => stored
                .or(tensor.float_data.iter().map(|&x| x.into()), |b| f32::from_le_bytes(b).into()),
            DOUBLE => stored.or(tensor.double_data.iter().copied(), f64::from_le_bytes),
            FLOAT16 => stored
                .or(halves.map(|b| f16::from_bits(b).into()), |b| f16::from_le_bytes(b).into()),
            BFLOAT16 => stored
                .or(halves.map(|b| bf16::from_bits(b).into()), |b| bf16::from_le_bytes(b).into()),
            UINT8 | BOOL => stored.or(whole, |b| u8::from_le_bytes(b).into()),
            INT8 => stored.or(whole, |b| i8::from_le_bytes(b).into()),
            UINT16 => stored.or(whole, |b| u16::from_le_bytes(b).into()),
            INT16 => stored.or(whole, |b| i16::from_le_bytes(b).into()),
            INT32 => stored.or(whole, |b| i32::from_le_bytes(b).into()),
            INT64 => stored
                .or(tensor.int64_data.iter().map(|&n| n as f64), |b| i64::from_le_bytes(b) as f64),
            other => unsupported!("tensors of ONNX data type {other} are not supported"),
        };
    numbers?.reshape(&shape)
}

struct Stored<'a> {
    tensor: &'a TensorProto,
    folder: Folder<'a>,
    count: usize,
}

impl Stored<'_> {
    /// The numbers stored as bytes if there are any, and otherwise those `listed`.
    fn or<const N: usize>(
        &self,
        listed: impl Iterator<Item = f64>,
        read: impl Fn([u8; N]) -> f64,
    ) -> Result<Tensor> {
        let beside = (self.tensor.data_location == 1).then(|| self.external(self.count * N));
        let beside = beside.transpose()?;
        match beside.as_ref().unwrap_or(&self.tensor.raw_data).as_chunks() {
            ([], []) => Ok(Tensor::of(listed)),
            (chunks, []) => Ok(Tensor::of(chunks.iter().copied().map(read))),
            _ => invalid!("its bytes are not a whole number of values"),
        }
    }

    fn external(&self, len: usize) -> Result<Vec<u8>> {
        let entries = &self.tensor.external_data;
        let get = |key| entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
        let Some(location) = get("location") else { invalid!("its `location` is missing") };
        let offset = get("offset").map_or(Ok(0), |text| parse(text, "offset"))?;
        if get("length").map_or(Ok(len), |text| parse(text, "length"))? != len {
            invalid!("its `length` is not the {len} bytes that its shape needs");
        }
        self.folder.read_part(location, offset, len)
    }
}

//! One node with its operands and attributes at hand.

use super::constants::decode;
use super::proto::{Attribute, NodeProto};
use crate::Result;
use crate::folder::Folder;
use crate::net::Tensor;

/// What all of a graph's nodes share.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The version of the standard operators.
    pub opset: i64,
    /// The batch size that the exporter fixed, or 1.
    pub batch: i64,
    pub folder: Folder<'a>,
}

pub struct Node<'a> {
    pub proto: &'a NodeProto,
    pub context: Context<'a>,
    /// `None` where an optional operand is left out.
    pub operands: Vec<Option<Tensor>>,
    /// The ONNX data types of the operands; 0 where one is left out.
    pub types: &'a [i32],
}

impl NodeProto {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attribute.iter().find(|attribute| attribute.name == name)
    }
}

impl Node<'_> {
    pub fn op(&self) -> &str {
        &self.proto.op_type
    }

    pub fn optional(&self, index: usize) -> Option<&Tensor> {
        self.operands.get(index)?.as_ref()
    }

    pub fn operand(&self, index: usize) -> Result<&Tensor> {
        match self.optional(index) {
            Some(tensor) => Ok(tensor),
            None => invalid!("its operand {index} is missing"),
        }
    }

    pub fn all_operands(&self) -> Vec<Tensor> {
        self.operands.iter().flatten().cloned().collect()
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.proto.attribute(name).map(|attribute| attribute.int)
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.int(name).map_or(default, |int| int != 0)
    }

    pub fn float(&self, name: &str) -> Option<f64> {
        self.proto.attribute(name).map(|attribute| attribute.float.into())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.proto.attribute(name).map(|attribute| attribute.text.as_str())
    }

    /// A list of whole numbers, which is empty if absent.
    pub fn ints(&self, name: &str) -> &[i64] {
        self.proto.attribute(name).map_or(&[], |attribute| &attribute.ints)
    }

    /// Numbers stored as a list or a tensor, under `name` or `name_as_tensor`; none if absent.
    pub fn reals(&self, name: &str) -> Result<Vec<f64>> {
        match self.proto.attribute(name).or(self.proto.attribute(&format!("{name}_as_tensor"))) {
            Some(Attribute { tensor: Some(tensor), .. }) => {
                decode(tensor, self.context.folder)?.numbers()
            }
            Some(attribute) => Ok(attribute.floats.iter().map(|&x| x.into()).collect()),
            None => Ok(vec![]),
        }
    }

    /// Whole numbers that old opsets give as the attribute `name`, and new ones as an operand.
    pub fn setting(&self, name: &str, operand: usize) -> Result<Vec<i64>> {
        match self.optional(operand) {
            Some(tensor) => Ok(tensor.numbers()?.into_iter().map(|x| x as i64).collect()),
            None => Ok(self.ints(name).into()),
        }
    }

    /// One number that old opsets give as the attribute `name`, and new ones as an operand.
    pub fn scalar(&self, name: &str, operand: usize) -> Result<Option<f64>> {
        match self.optional(operand).map(Tensor::uniform) {
            Some(None) => unsupported!("its `{name}` must be one constant number"),
            Some(number) => Ok(number),
            None => Ok(self.float(name)),
        }
    }
}

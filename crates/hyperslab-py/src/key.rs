//! Python's keys, shapes and block arguments as the engine's. What is malformed raises our own error.

use hyperslab::{Block, ErrorKind, Index, Selection};
use numpy::{PyArray1, PyArrayDescrMethods, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyOverflowError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PyInt, PyMapping, PySlice, PyTuple};

use crate::error::exception;
use crate::inputs::NumpyArray;

/// What stands between square brackets.
pub struct Key {
    pub selection: Selection,
    /// With an ellipsis, numpy gives an array even where no axis is left.
    pub has_ellipsis: bool,
}

impl Key {
    /// `outer` allows several lists, for their outer product.
    pub fn parse(key: &Bound<'_, PyAny>, outer: bool) -> PyResult<Self> {
        let indices = match key.cast::<PyTuple>() {
            Ok(tuple) => tuple.iter_borrowed().map(|item| index(&item)).collect::<PyResult<_>>()?,
            Err(_) => vec![index(key)?],
        };
        let has_ellipsis = indices.contains(&Index::Ellipsis);
        let selection = if outer { Selection::outer(indices) } else { Selection::new(indices) };
        Ok(Self { selection, has_ellipsis })
    }
}

fn refusal(item: &Bound<'_, PyAny>, cause: &str) -> PyErr {
    exception(item.py(), ErrorKind::Selection, format!("{item:?} {cause}"))
}

pub fn index(item: &Bound<'_, PyAny>) -> PyResult<Index> {
    let py = item.py();
    if item.is_instance_of::<PyInt>() && !item.is_instance_of::<PyBool>() {
        return item.extract().map(Index::At).map_err(|_| refusal(item, "is out of range for an index"));
    }
    if item.is_instance_of::<PySlice>() {
        return Ok(Index::Slice {
            start: slice_bound(&item.getattr(intern!(py, "start"))?)?,
            stop: slice_bound(&item.getattr(intern!(py, "stop"))?)?,
            step: slice_bound(&item.getattr(intern!(py, "step"))?)?.unwrap_or(1),
        });
    }
    if item.is_instance_of::<PyEllipsis>() {
        return Ok(Index::Ellipsis);
    }
    if item.is_none() {
        return Ok(Index::NewAxis);
    }
    match item.extract() {
        Ok(position) if !item.is_instance_of::<PyBool>() => Ok(Index::At(position)),
        _ => list_or_mask(item),
    }
}

/// Slices clip, so a bound past 64 bits is as good as the furthest that fits.
fn slice_bound(bound: &Bound<'_, PyAny>) -> PyResult<Option<i64>> {
    bound.extract().or_else(|error: PyErr| {
        if !error.is_instance_of::<PyOverflowError>(bound.py()) {
            return Err(refusal(bound, "is not an integer, as the bounds of a slice must be"));
        }
        Ok(Some(if bound.lt(0)? { -i64::MAX } else { i64::MAX }))
    })
}

fn list_or_mask(item: &Bound<'_, PyAny>) -> PyResult<Index> {
    let not_an_index = || {
        refusal(item, "is not an index: use integers, slices, ..., None, and lists of integers or booleans")
    };
    let array = item.py().import("numpy")?.call_method1("asanyarray", (item,)).map_err(|_| not_an_index())?;
    let array: NumpyArray<'_> = array.cast_into()?;
    if array.hasattr("mask")? && array.getattr("mask")?.call_method0("any")?.is_truthy()? {
        return Err(refusal(item, "has masked elements, which select nothing certain"));
    }
    match (array.ndim(), array.dtype().kind()) {
        (1, b'b') => Ok(Index::Mask(positions(&array)?.into_iter().map(|flag| flag != 0).collect())),
        (1, b'i' | b'u') => Ok(Index::List(positions(&array)?)),
        (1, _) if array.is_empty() => Ok(Index::List(Vec::new())),
        (2.., b'b' | b'i' | b'u') => {
            let cause = format!("an index array of shape {:?} selects points: use vindex", array.shape());
            Err(exception(item.py(), ErrorKind::Selection, cause))
        }
        _ => Err(not_an_index()),
    }
}

/// The integers of an array with one axis.
pub fn positions(array: &NumpyArray<'_>) -> PyResult<Vec<i64>> {
    let wide = array.call_method1("astype", (numpy::dtype::<i64>(array.py()), "C"))?;
    let positions = wide.cast_into::<PyArray1<i64>>()?.to_vec()?;
    match positions.iter().find(|&&position| position < 0 && array.dtype().kind() == b'u') {
        Some(&wrapped) => {
            let cause = format!("{} is out of range for an index", wrapped as u64);
            Err(exception(array.py(), ErrorKind::Selection, cause))
        }
        None => Ok(positions),
    }
}

/// A shape: several lengths, or one alone.
pub fn lengths(what: &str, shape: &Bound<'_, PyAny>) -> PyResult<Vec<u64>> {
    shape.extract().or_else(|_: PyErr| shape.extract().map(|length| vec![length])).map_err(|_: PyErr| {
        let cause = format!("the {what} must be integers from zero up, not {shape:?}");
        exception(shape.py(), ErrorKind::Invalid, cause)
    })
}

/// The arguments of `Array.block`: shape, index, offset and bound axes.
pub type BlockArguments<'py> = [Option<Bound<'py, PyAny>>; 4];

/// The block that the arguments describe, in an array of `rank` axes.
pub fn block([shape, index, offset, bound]: BlockArguments<'_>, rank: usize) -> PyResult<Block> {
    let setters = [Block::shape, Block::index, Block::offset];
    let mut block = Block::new();
    for (set, argument) in setters.into_iter().zip([shape, index, offset]) {
        if let Some(argument) = argument {
            block = set(block, &integers(&argument)?);
        }
    }
    let bound = bound.map(|bound| bound_axes(&bound, rank)).transpose()?.unwrap_or_default();
    Ok(bound.into_iter().fold(block, |block, (axis, position)| block.bind(axis, position)))
}

fn integers(list: &Bound<'_, PyAny>) -> PyResult<Vec<i64>> {
    list.extract().map_err(|_| refusal(list, "is not a list of integers"))
}

fn bound_axes(bound: &Bound<'_, PyAny>, rank: usize) -> PyResult<Vec<(usize, i64)>> {
    if let Ok(map) = bound.cast::<PyMapping>() {
        return map.items()?.extract().map_err(|_| refusal(bound, "does not map axes to positions"));
    }
    let positions = integers(bound)?;
    if positions.len() != rank {
        return Err(refusal(bound, &format!("does not give a position or -1 for each of {rank} axes")));
    }
    Ok(positions.into_iter().enumerate().filter(|&(_, position)| position != -1).collect())
}

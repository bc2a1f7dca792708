//! Access to strings and binary values in any layout.

use std::ops::Range;

use bytes::Bytes;

use super::{
    value_vector::{Layout, ValueVector, get_value_range},
    view::StringView,
};
use crate::types::ColumnType;

/// The slots of a `Utf8`, `Binary` or `FixedBinary` vector, without its validity. As in Arrow, a
/// slot is the stored value of one row, which is unspecified if the row is null.
#[derive(Clone, Copy)]
pub(super) enum ByteSlots<'a> {
    Fixed { width: usize, bytes: &'a [u8] },
    Variable { offsets: &'a [i32], bytes: &'a [u8] },
    Dictionary { indices: &'a [u32], offsets: &'a [i32], bytes: &'a [u8] },
    View { views: &'a [StringView], buffers: &'a [Bytes] },
}

impl<'a> ByteSlots<'a> {
    /// Borrows the slots of `vector`. Returns `None` unless it is `Utf8`, `Binary` or
    /// `FixedBinary`.
    pub(super) fn from_vector(vector: &'a ValueVector) -> Option<Self> {
        Some(match (&vector.layout, &vector.column_type) {
            (Layout::Fixed(bytes), &ColumnType::FixedBinary(width)) => Self::Fixed { width, bytes },
            (Layout::Variable { offsets, bytes }, _) => Self::Variable { offsets, bytes },
            (Layout::Dictionary { indices, entries }, _) => {
                let Layout::Variable { offsets, bytes } = &entries.layout else { return None };
                Self::Dictionary { indices, offsets, bytes }
            }
            (Layout::View { views, buffers }, _) => Self::View { views, buffers },
            _ => return None,
        })
    }

    #[inline(always)]
    pub(super) fn get(self, row: usize) -> &'a [u8] {
        match self {
            Self::Fixed { width, bytes } => &bytes[row * width..][..width],
            Self::Variable { offsets, bytes } => &bytes[get_value_range(offsets, row..row + 1)],
            Self::Dictionary { indices, offsets, bytes } => {
                let index = indices[row] as usize;
                &bytes[get_value_range(offsets, index..index + 1)]
            }
            Self::View { views, buffers } => views[row].resolve(buffers),
        }
    }

    /// Returns the total length of the slots of `rows`.
    pub(super) fn sum_lengths(self, rows: Range<usize>) -> usize {
        match self {
            Self::Fixed { width, .. } => rows.len() * width,
            Self::Variable { offsets, .. } => get_value_range(offsets, rows).len(),
            Self::Dictionary { indices, offsets, .. } => {
                let (start_offsets, end_offsets) = (&offsets[..offsets.len() - 1], &offsets[1..]);
                let indices = indices[rows].iter().map(|&index| index as usize);
                indices.map(|index| (end_offsets[index] - start_offsets[index]) as usize).sum()
            }
            Self::View { views, .. } => views[rows].iter().map(|view| view.length()).sum(),
        }
    }

    /// Appends the slots of `rows` to `output`, and their end offsets to `end_offsets`. `output`
    /// should have [`COPY_WIDTH`] bytes of spare capacity, and must stay below 2 GiB.
    pub(super) fn append(
        self,
        rows: Range<usize>,
        end_offsets: &mut Vec<i32>,
        output: &mut Vec<u8>,
    ) {
        if let Self::Dictionary { indices, offsets, bytes } = self {
            return end_offsets.extend(indices[rows].iter().map(|&index| {
                let span = get_value_range(offsets, index as usize..index as usize + 1);
                append_prefix(&bytes[span.start..], span.len(), output)
            }));
        }
        end_offsets.extend(rows.map(|row| {
            output.extend_from_slice(self.get(row));
            output.len() as i32
        }));
    }
}

/// Values of up to this many bytes are copied with a fixed-size copy, which is inlined.
pub(super) const COPY_WIDTH: usize = 32;

/// Appends the first `length` bytes of `source` to `output`, and returns its new length.
#[inline(always)]
fn append_prefix(source: &[u8], length: usize, output: &mut Vec<u8>) -> i32 {
    let end = output.len() + length;
    match source.first_chunk::<COPY_WIDTH>() {
        Some(padded_value) if length <= COPY_WIDTH => output.extend_from_slice(padded_value),
        _ => append_variable_length(&source[..length], output),
    }
    output.truncate(end);
    end as i32
}

/// Appends `value` to `output`. If this function were inlined, the compiler would merge it and the
/// fixed-size copy into one `memcpy`.
#[inline(never)]
fn append_variable_length(value: &[u8], output: &mut Vec<u8>) {
    output.extend_from_slice(value);
}

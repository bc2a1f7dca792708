//! Sets of the optional layouts (`Dictionary`, `View` and `Decimal64`), and their conversion to the
//! default layouts, which are called plain.

use std::{ops::BitOr, slice, sync::Arc};

use super::{
    gather::gather_plain_layout,
    value_vector::{Layout, ValueVector, get_value_range},
};
use crate::error::Result;

/// A set of the optional [`Layout`]s. The plain layouts are in every set.
///
/// ```
/// use io_api::{Layouts, ReadRequest};
///
/// let request = ReadRequest::new().layouts(Layouts::DICTIONARY | Layouts::DECIMAL64);
/// assert!(request.allowed_layouts().contains(Layouts::DICTIONARY));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layouts(u8);

impl Layouts {
    /// Only the plain layouts. This is the default.
    pub const PLAIN: Self = Self(0);
    /// [`Layout::Dictionary`].
    pub const DICTIONARY: Self = Self(1);
    /// [`Layout::View`].
    pub const VIEW: Self = Self(2);
    /// [`Layout::Decimal64`].
    pub const DECIMAL64: Self = Self(4);
    /// Every layout, including those that later versions add.
    pub const ALL: Self = Self(u8::MAX);

    /// Returns whether every layout of `other` is in this set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Layouts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl ValueVector {
    /// Returns the optional layouts that this vector uses, at any depth.
    pub fn layouts(&self) -> Layouts {
        match &self.layout {
            Layout::Null | Layout::Bits(_) | Layout::Fixed(_) | Layout::Variable { .. } => {
                Layouts::PLAIN
            }
            Layout::Dictionary { .. } => Layouts::DICTIONARY,
            Layout::View { .. } => Layouts::VIEW,
            Layout::Decimal64(_) => Layouts::DECIMAL64,
            Layout::List { items, .. } | Layout::FixedList(items) => items.layouts(),
            Layout::Struct(members) => {
                members.iter().map(Self::layouts).fold(Layouts::PLAIN, Layouts::bitor)
            }
        }
    }

    /// Returns the same values in plain layouts, which take [`byte_size`](Self::byte_size) bytes.
    /// A plain vector is not copied.
    ///
    /// # Errors
    ///
    /// `LimitExceeded` if the strings take 2 GiB or more.
    pub fn to_plain(&self) -> Result<Self> {
        self.restrict_layouts(Layouts::PLAIN)
    }

    /// Like [`to_plain`](Self::to_plain), but keeps `allowed_layouts`.
    ///
    /// # Errors
    ///
    /// `LimitExceeded` if the converted strings take 2 GiB or more.
    pub fn restrict_layouts(&self, allowed_layouts: Layouts) -> Result<Self> {
        if allowed_layouts.contains(self.layouts()) {
            return Ok(self.clone());
        }
        let layout = match &self.layout {
            Layout::List { offsets, items } => {
                // A sliced list vector still holds the items of all original rows. Convert only
                // those that its offsets refer to.
                let items = items.slice(get_value_range(offsets, 0..self.len));
                Layout::List {
                    offsets: offsets.iter().map(|offset| offset - offsets[0]).collect(),
                    items: Arc::new(items.restrict_layouts(allowed_layouts)?),
                }
            }
            Layout::FixedList(items) => {
                Layout::FixedList(Arc::new(items.restrict_layouts(allowed_layouts)?))
            }
            Layout::Struct(members) => {
                let members = members.iter().map(|member| member.restrict_layouts(allowed_layouts));
                Layout::Struct(members.collect::<Result<_>>()?)
            }
            _ => gather_plain_layout(&[(self, slice::from_ref(&(0..self.len)))], self.len)?,
        };
        Ok(Self::from_parts(self.column_type.clone(), self.len, self.validity.clone(), layout))
    }
}

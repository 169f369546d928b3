//! One column of the row group that is being filled. Its first value gives it its type.

use arrow_array::ArrayRef;
use arrow_array::builder::{
    ArrayBuilder, BinaryBuilder, BooleanBuilder, Float32Builder, Float64Builder, Int64Builder,
    StringBuilder, TimestampNanosecondBuilder, UInt64Builder,
};

use crate::row::Cell;

/// A page's size is an `i32`, and must hold this beside a row group's other values.
const LARGEST_CELL: usize = 1 << 30;

#[derive(Default)]
pub(super) struct Builder {
    /// `None` while there have only been nulls.
    values: Option<Values>,
    /// How many of the group's rows it has. Nulls are added only when a value follows.
    len: usize,
}

enum Values {
    Bool(BooleanBuilder),
    Int(Int64Builder),
    UInt(UInt64Builder),
    F32(Float32Builder),
    F64(Float64Builder),
    Text(StringBuilder),
    Bytes(BinaryBuilder),
    Time(TimestampNanosecondBuilder),
}

/// Evaluates `$body` with whichever builder `$values` holds.
macro_rules! with_builder {
    ($values:expr, $builder:ident => $body:expr) => {
        match $values {
            Values::Bool($builder) => $body,
            Values::Int($builder) => $body,
            Values::UInt($builder) => $body,
            Values::F32($builder) => $body,
            Values::F64($builder) => $body,
            Values::Text($builder) => $body,
            Values::Bytes($builder) => $body,
            Values::Time($builder) => $body,
        }
    };
}

impl Values {
    fn of_type(cell: Cell<'_>) -> Option<Self> {
        Some(match cell {
            Cell::Null => return None,
            Cell::Bool(_) => Self::Bool(BooleanBuilder::new()),
            Cell::Int(_) => Self::Int(Int64Builder::new()),
            Cell::UInt(_) => Self::UInt(UInt64Builder::new()),
            Cell::F32(_) => Self::F32(Float32Builder::new()),
            Cell::F64(_) => Self::F64(Float64Builder::new()),
            Cell::Text(_) => Self::Text(StringBuilder::new()),
            Cell::Bytes(_) => Self::Bytes(BinaryBuilder::new()),
            // With a zone, DuckDB reads nanoseconds as a type that `epoch_us` does not take.
            Cell::Time(_) => Self::Time(TimestampNanosecondBuilder::new()),
        })
    }
}

impl Builder {
    /// Puts `cell` in `row`, which is after all that it has. Returns how many bytes of text that
    /// added, or why it does not fit.
    #[inline(always)]
    pub(super) fn put(&mut self, row: usize, cell: Cell<'_>) -> Result<usize, &'static str> {
        let size = match cell {
            Cell::Null => return Ok(0),
            Cell::Text(text) => text.len(),
            Cell::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        if size > LARGEST_CELL {
            return Err("its value is larger than 1 GiB");
        }
        if self.len != row || self.values.is_none() {
            self.prepare(row, cell)?;
        }
        match (&mut self.values, cell) {
            (Some(Values::Bool(values)), Cell::Bool(value)) => values.append_value(value),
            (Some(Values::Int(values)), Cell::Int(value)) => values.append_value(value),
            (Some(Values::UInt(values)), Cell::UInt(value)) => values.append_value(value),
            (Some(Values::F32(values)), Cell::F32(value)) => values.append_value(value),
            (Some(Values::F64(values)), Cell::F64(value)) => values.append_value(value),
            (Some(Values::Text(values)), Cell::Text(value)) => values.append_value(value),
            (Some(Values::Bytes(values)), Cell::Bytes(value)) => values.append_value(value),
            (Some(Values::Time(values)), Cell::Time(value)) => {
                values.append_value(value.as_nanos())
            }
            _ => return Err("its value is of another type than in the results before it"),
        }
        self.len += 1;
        Ok(size)
    }

    pub(super) fn has_type(&self) -> bool {
        self.values.is_some()
    }

    #[inline(never)]
    fn prepare(&mut self, row: usize, cell: Cell<'_>) -> Result<(), &'static str> {
        if self.len > row {
            return Err("the result has it twice");
        }
        if self.values.is_none() {
            self.values = Values::of_type(cell);
        }
        self.pad(row);
        Ok(())
    }

    fn pad(&mut self, rows: usize) {
        if self.len < rows
            && let Some(values) = &mut self.values
        {
            with_builder!(values, builder => builder.append_nulls(rows - self.len));
            self.len = rows;
        }
    }

    /// Ends a group of `rows`, and keeps the type for the next. `None` if it has no type yet.
    pub(super) fn finish(&mut self, rows: usize) -> Option<ArrayRef> {
        self.pad(rows);
        self.len = 0;
        Some(with_builder!(self.values.as_mut()?, builder => ArrayBuilder::finish(builder)))
    }
}

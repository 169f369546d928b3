//! Results as the oracle writes them.

use fuseline::prelude::*;

use crate::corpus::Reading;

pub type Row = Vec<String>;

pub trait Cells {
    fn row(&self) -> Row;

    /// The cells of a window's value, where a record's id is left to the key.
    fn value_row(&self) -> Row {
        self.row()
    }
}

macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl Cells for $scalar {
            fn row(&self) -> Row {
                vec![self.to_string()]
            }
        }
    )*};
}

scalars!(String, i32, i64, u32, u64, usize, f64);

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Cells),*> Cells for ($($part,)*) {
            fn row(&self) -> Row {
                [$(self.$index.row()),*].concat()
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

impl Cells for () {
    fn row(&self) -> Row {
        Row::new()
    }
}

impl Cells for Vec<i32> {
    fn row(&self) -> Row {
        vec![
            self.iter()
                .map(i32::to_string)
                .collect::<Vec<_>>()
                .join(";"),
        ]
    }
}

impl Cells for Timestamp {
    fn row(&self) -> Row {
        self.as_millis().row()
    }
}

impl Cells for Window {
    fn row(&self) -> Row {
        if *self == Window::GLOBAL {
            Row::new()
        } else {
            (self.start, self.end).row()
        }
    }
}

impl Cells for Reading {
    fn row(&self) -> Row {
        (self.id.clone(), self.ts, self.vc).row()
    }

    fn value_row(&self) -> Row {
        (self.ts, self.vc).row()
    }
}

impl<K: Cells, V: Cells> Cells for Windowed<K, V> {
    fn row(&self) -> Row {
        [self.key.row(), self.window.row(), self.value.value_row()].concat()
    }
}

pub struct Totals {
    pub count: u64,
    pub sum: i64,
}

impl Cells for Totals {
    fn row(&self) -> Row {
        (self.count, self.sum).row()
    }
}

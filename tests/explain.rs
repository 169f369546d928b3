//! `.explain()`.

use fuseline::__private::Read;
use fuseline::prelude::*;
use fuseline::source::Slice;

#[test]
fn names_the_source() {
    let plan = Read::new(Slice(&[1])).explain();
    assert_eq!(plan.to_string(), "1. slice\n     - finite\n");
}

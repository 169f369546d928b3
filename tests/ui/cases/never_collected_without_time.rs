#![deny(unused_must_use)]

include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(|r| r.vc));
}

#![deny(unused_must_use)]

include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | aggregate(Avg));
}

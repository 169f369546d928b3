include!("../reading.rs");

fn main() {
    pipeline!(readings() | group_by(id) | aggregate(Count))
        .collect()
        .unwrap();
}

include!("../reading.rs");

fn main() {
    pipeline!([(1, 2)] | project(0, 2))
        .collect()
        .unwrap();
}

include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | windw(tumbling 5s) | aggregate(Avg))
        .collect()
        .unwrap();
}

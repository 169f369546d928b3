include!("../reading.rs");

fn main() {
    pipeline!(readings() | assignTimestampsAndWatermarks(strategy))
        .collect()
        .unwrap();
}

include!("../reading.rs");

fn main() {
    pipeline!(["1"] | map(|text| text.parse::<i32>()?))
        .collect()
        .unwrap();
}

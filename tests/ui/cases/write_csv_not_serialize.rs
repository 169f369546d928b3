include!("../reading.rs");

fn main() {
    pipeline!(readings() | write_csv("readings.csv"))
        .run()
        .unwrap();
}

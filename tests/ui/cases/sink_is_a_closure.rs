include!("../reading.rs");

fn main() {
    pipeline!(readings() | sink(|r: Reading| println!("{r:?}")))
        .run()
        .unwrap();
}

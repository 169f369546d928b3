include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(std::rc::Rc::new) | print)
        .run()
        .unwrap();
}

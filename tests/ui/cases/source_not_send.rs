include!("../reading.rs");

fn main() {
    pipeline!(vec![std::rc::Rc::new(1)] | map(|n| *n))
        .collect()
        .unwrap();
}

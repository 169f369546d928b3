include!("../reading.rs");

fn main() {
    pipeline!(readings() | try_map(|r| r.vc.checked_neg()))
        .collect()
        .unwrap();
}

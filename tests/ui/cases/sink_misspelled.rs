include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(|r| r.vc) | write_json("a.jsonl"))
        .run()
        .unwrap();
}

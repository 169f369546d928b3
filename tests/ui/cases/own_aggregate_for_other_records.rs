include!("../reading.rs");

fn main() {
    struct Tally;
    impl Aggregate<String> for Tally {
        type Acc = u64;
        type Output = u64;
        fn create(&self) -> u64 { 0 }
        fn add(&self, count: &mut u64, _: &String) { *count += 1 }
        fn result(&self, count: &u64) -> u64 { *count }
    }
    pipeline!(readings() | key_by(id) | aggregate(Tally))
        .collect()
        .unwrap();
}

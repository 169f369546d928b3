include!("../reading.rs");

fn main() {
    struct Ticket;
    pipeline!([Ticket] | tee(for_each(drop)))
        .collect()
        .unwrap();
}

use fuseline::prelude::*;

#[derive(Event)]
struct Trip {
    #[event(timestamp in ms)]
    pickup: i64,
}

fn main() {
    pipeline!(Vec::<Trip>::new() | window_all(tumbling 5s) | aggregate(Count))
        .collect()
        .unwrap();
}

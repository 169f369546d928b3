use fuseline::prelude::*;

#[derive(Event)]
struct Trip {
    #[event(time in ms)]
    pickup: i64,
    #[event(time in ms)]
    dropoff: i64,
}

fn main() {
    pipeline!(Vec::<Trip>::new() | window_all(tumbling 5s) | aggregate(Count))
        .collect()
        .unwrap();
}

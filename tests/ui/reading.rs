use fuseline::prelude::*;

#[derive(Clone, Debug, Event)]
pub struct Reading {
    pub id: String,
    #[event(time in ms)]
    pub ts: i64,
    #[event(value)]
    pub vc: i32,
}

pub fn readings() -> Vec<Reading> {
    Vec::new()
}

//! Uses no module, so that Cargo's commands are quick.

fn main() {}

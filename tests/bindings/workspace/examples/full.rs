//! Uses each of the runtime's optional parts.

fn main() {
    let mut store = threads::Store::new();
    store.set_deadline(None).unwrap();
    println!("{:?}", threads::Instance::new());
    println!("{:?}", throwing::Instance::builder().link_in(&mut store));
    // No module here has source lines, or leaves a message as it aborts.
    std::hint::black_box(threads::raw::Services::ALL);
}

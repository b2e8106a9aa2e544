//! Uses none of the runtime's optional parts.

fn main() {
    let mut instance = basics::Instance::new().unwrap();
    println!("{:?}", instance.divide_signed(1, 0));
}

//! The run that the stored profile was made from.

fn main() {
    let mut instance = branchy::Instance::new().unwrap();
    assert_eq!(instance.count(10_000).unwrap(), 10_090);
}

use crate::abi::code::Function;
use crate::module::sorted;

#[test]
fn functions_are_sorted_by_address() {
    let function = |(start, size)| Function {
        start: std::ptr::without_provenance(start),
        size,
        sites: 0,
        first_handler: 0,
        handler_count: 0,
    };
    let functions = [(1 << 40, 3), (16, 1), (usize::MAX, 4), (1 << 31, 2)].map(function);
    let sizes = sorted(&functions).iter().map(|function| function.size);
    assert_eq!(Vec::from_iter(sizes), [1, 2, 3, 4]);
}

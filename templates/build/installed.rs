
fn main() {
    match ask_tool(&[]) {
        Some(instructions) => print!("{instructions}"),
        None => do_without_library("this crate's WebAssembly module is not compiled", INSTALL),
    }
}

use crate::abi::code::{Site, TrapCode};

#[test]
fn sites_survive_encoding() {
    let site = |code_offset, trap, wasm_offset| Site {
        code_offset,
        trap,
        wasm_offset,
    };
    let sites = [
        site(0, Some(TrapCode::Pending), u32::MAX),
        site(3, None, 7),
        site(u32::MAX, Some(TrapCode::Unreachable), 1 << 31),
    ];
    let mut bytes = Vec::new();
    Site::encode(&sites, &mut bytes);
    assert_eq!(Site::decode(&bytes).collect::<Vec<_>>(), sites);
}

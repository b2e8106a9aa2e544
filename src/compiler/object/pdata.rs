//! `.pdata`, through which Windows and its debuggers walk guest frames. Traps and exceptions do
//! not use it.

use anyhow::Result;
use cranelift_module::FuncId;
use cranelift_object::ObjectProduct;
use cranelift_object::object::write::Relocation;
use cranelift_object::object::{RelocationFlags, SectionKind, pe};

/// The `UNWIND_INFO` of every function, since each starts with `push rbp; mov rbp, rsp`.
#[rustfmt::skip]
const FRAME_POINTER: [u8; 8] = [
    // Version 1, a prologue of 4 bytes, 2 steps, and `rbp` as the frame's register.
    1, 4, 2, 5,
    // It is set by byte 4,
    4, 0x03,
    // and has been pushed by byte 1.
    1, 0x50,
];

/// `functions` come with their sizes.
pub(super) fn write(
    product: &mut ObjectProduct,
    functions: impl Iterator<Item = (FuncId, u32)>,
) -> Result<()> {
    let [xdata, pdata] = [".xdata", ".pdata"].map(|name| {
        (product.object).add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData)
    });
    product.object.append_section_data(xdata, &FRAME_POINTER, 4);
    let info = product.object.section_symbol(xdata);
    for (function, size) in functions {
        let code = product.function_symbol(function);
        // A `RUNTIME_FUNCTION` is three offsets in the image. COFF keeps addends in place.
        for (symbol, addend) in [(code, 0), (code, size), (info, 0)] {
            let offset = (product.object).append_section_data(pdata, &addend.to_le_bytes(), 4);
            let relocation = Relocation {
                offset,
                symbol,
                addend: 0,
                flags: RelocationFlags::Coff {
                    typ: pe::IMAGE_REL_AMD64_ADDR32NB,
                },
            };
            product.object.add_relocation(pdata, relocation)?;
        }
    }
    Ok(())
}

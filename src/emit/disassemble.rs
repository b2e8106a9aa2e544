//! Machine code as text.

use std::fmt::{Display, Write};

use yaxpeax_arch::{Decoder, U8Reader};

use super::Code;
use crate::abi::code::Site;
use crate::target::Arch;

/// Notes beside an instruction what it refers to and how it can trap. Constants and jump tables
/// lie among the instructions, and are shown as whatever they happen to decode to.
pub fn disassemble(arch: Arch, code: &Code) -> String {
    let mut sites = Site::decode(&code.sites)
        .filter(|site| site.trap.is_some())
        .peekable();
    let mut relocations = code.relocations.iter().peekable();
    let (mut listing, mut offset) = (String::new(), 0);
    while offset < code.bytes.len() {
        let (text, length) = decode(arch, &code.bytes[offset..]);
        let end = (offset + length) as u32;
        let mut notes = Vec::new();
        notes.extend(
            std::iter::from_fn(|| relocations.next_if(|it| it.offset < end))
                .map(|it| format!("{:?}", it.target)),
        );
        let traps = std::iter::from_fn(|| sites.next_if(|site| site.code_offset < end));
        notes.extend(
            traps.filter_map(|site| Some(format!("{:?} at {:#x}", site.trap?, site.wasm_offset))),
        );
        let line = if notes.is_empty() {
            text
        } else {
            format!("{text:48} ; {}", notes.join(", "))
        };
        writeln!(listing, "{offset:6x}:  {line}").expect("a string takes any text");
        offset += length;
    }
    listing
}

fn decode(arch: Arch, bytes: &[u8]) -> (String, usize) {
    fn show(decoded: Result<impl Display, impl Sized>) -> String {
        decoded.map_or_else(
            |_| "(data)".to_owned(),
            |instruction| instruction.to_string(),
        )
    }
    match arch {
        Arch::X86_64 => {
            use yaxpeax_arch::LengthedInstruction;
            let decoded = yaxpeax_x86::long_mode::InstDecoder::default().decode_slice(bytes);
            let length = decoded
                .as_ref()
                .map_or(1, |instruction| instruction.len().to_const() as usize);
            (show(decoded), length)
        }
        Arch::Aarch64 => (
            show(yaxpeax_arm::armv8::a64::InstDecoder::default().decode(&mut U8Reader::new(bytes))),
            4,
        ),
    }
}

//! Machine code as text.

use std::fmt::Write;

use iced_x86::{DecoderOptions, Formatter, IntelFormatter};

use yaxpeax_arch::{Decoder, U8Reader};

use super::Code;

use crate::target::Arch;

/// Notes beside an instruction what it refers to and how it can trap. Constants and jump tables
/// are shown as whatever they happen to decode to.
pub fn disassemble(arch: Arch, code: &Code) -> String {
    let mut sites = code
        .sites
        .iter()
        .filter(|site| site.trap.is_some())
        .peekable();
    let mut relocations = code.relocations.iter().peekable();
    let (mut listing, mut offset) = (String::new(), 0);
    while offset < code.bytes.len() {
        let (text, length) = decode(arch, &code.bytes[offset..], offset as u64);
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

fn decode(arch: Arch, bytes: &[u8], offset: u64) -> (String, usize) {
    match arch {
        Arch::X86_64 => {
            let instruction =
                iced_x86::Decoder::with_ip(64, bytes, offset, DecoderOptions::NONE).decode();
            let (mut formatter, mut text) = (IntelFormatter::new(), String::new());
            let options = formatter.options_mut();
            options.set_hex_prefix("0x");
            options.set_hex_suffix("");
            options.set_uppercase_hex(false);
            options.set_branch_leading_zeros(false);
            options.set_space_after_operand_separator(true);
            formatter.format(&instruction, &mut text);
            (text, instruction.len().max(1))
        }
        Arch::Aarch64 => {
            let decoded =
                yaxpeax_arm::armv8::a64::InstDecoder::default().decode(&mut U8Reader::new(bytes));
            (
                decoded.map_or_else(
                    |_| "(bad)".to_owned(),
                    |instruction| instruction.to_string(),
                ),
                4,
            )
        }
    }
}

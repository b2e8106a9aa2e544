//! Machine code as text.

use iced_x86::{DecoderOptions, Formatter, IntelFormatter, SymbolResolver};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use super::Code;
use crate::abi::code::Site;
use crate::target::Arch;

/// Notes beside an instruction what it refers to and how it can trap. Constants and jump tables
/// are shown as whatever they happen to decode to.
pub fn disassemble(arch: Arch, code: &Code) -> String {
    let mut sites = code.sites.iter().peekable();
    let mut relocations = code.relocations.iter().peekable();
    let (mut listing, mut offset) = (format!("{:?}:\n", code.symbol), 0);
    while offset < code.bytes.len() {
        let (text, length) = decode(arch, &code.bytes[offset..], offset as u64);
        let end = (offset + length) as u32;
        let targets = std::iter::from_fn(|| relocations.next_if(|it| it.offset < end));
        let traps = std::iter::from_fn(|| sites.next_if(|site| site.code_offset < end));
        let targets = targets.map(|it| format!("{:?}", it.target));
        let line = with_notes(text, targets.chain(traps.filter_map(describe_trap)));
        listing += &format!("{offset:6x}:  {line}\n");
        offset += length;
    }
    listing
}

pub fn describe_trap(site: &Site) -> Option<String> {
    Some(format!("{:?} at {:#x}", site.trap?, site.wasm_offset))
}

pub fn with_notes(text: String, notes: impl IntoIterator<Item = String>) -> String {
    match Vec::from_iter(notes).join(", ") {
        notes if notes.is_empty() => text,
        notes => format!("{text:48} ; {notes}"),
    }
}

pub fn intel(names: Option<Box<dyn SymbolResolver>>) -> IntelFormatter {
    let mut formatter = IntelFormatter::with_options(names, None);
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    formatter
}

fn decode(arch: Arch, bytes: &[u8], offset: u64) -> (String, usize) {
    match arch {
        Arch::X86_64 => {
            let x86 = iced_x86::Decoder::with_ip(64, bytes, offset, DecoderOptions::NONE).decode();
            let mut text = String::new();
            intel(None).format(&x86, &mut text);
            (text, x86.len().max(1))
        }
        Arch::Aarch64 => {
            let decoded = InstDecoder::default().decode(&mut U8Reader::new(bytes));
            (decoded.map_or("(bad)".to_owned(), |it| it.to_string()), 4)
        }
    }
}

//! Finds the modules that a script holds as base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD_INDIFFERENT;
use wasmparser::{Parser, Payload};

/// The magic number and the start of the version.
const START: &str = "AGFzbQ";
/// More than any bundle holds, and few enough to be written as files.
const MOST: usize = 256;

/// Each once, in the script's order.
pub fn modules(script: &[u8]) -> Vec<Vec<u8>> {
    let script = String::from_utf8_lossy(script);
    let mut modules = Vec::new();
    let mut rest = &*script;
    while let Some(start) = rest.find(START)
        && modules.len() < MOST
    {
        rest = &rest[start..];
        let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
        let digits;
        (digits, rest) = rest.split_at(rest.bytes().take_while(|&it| is_digit(it)).count());
        if let Ok(module) = STANDARD_NO_PAD_INDIFFERENT.decode(digits)
            && is_whole_and_exports(&module)
            && !modules.contains(&module)
        {
            modules.push(module);
        }
    }
    modules
}

/// A script also holds small modules that only test what an engine supports.
fn is_whole_and_exports(module: &[u8]) -> bool {
    let mut exports = false;
    for payload in Parser::new(0).parse_all(module) {
        match payload {
            Ok(Payload::ExportSection(section)) => exports |= section.count() > 0,
            Ok(_) => {}
            Err(_) => return false,
        }
    }
    exports
}

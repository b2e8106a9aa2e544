//! Rewrites a module for an interpreter that knows nothing of exceptions. A `try` becomes a block,
//! its handlers are skipped, and a `throw` traps. An `exnref` becomes an `externref`.

use std::borrow::Cow;

use wasm_encoder::{CodeSection, Encode, RawSection};
use wasmparser::{
    BinaryReader, BlockType, ExternalKind, FunctionBody, Operator, Parser, Payload, Result, ValType,
};

use crate::wasm::Module;

const UNREACHABLE: u8 = 0x00;
const BLOCK: u8 = 0x02;
const END: u8 = 0x0b;
const BR: u8 = 0x0c;
const EXNREF: u8 = 0x69;
const EXTERNREF: u8 = 0x6f;

pub fn binary<'a>(module: &Module<'a>) -> Result<Cow<'a, [u8]>> {
    if module.tags.is_empty() {
        return Ok(module.bytes.into());
    }
    let mut plain = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(module.bytes) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else {
            continue;
        };
        let bytes = |start, end| &module.bytes[start as usize..end as usize];
        let mut data = bytes(range.start, range.end).to_vec();
        match payload {
            Payload::TagSection(_) | Payload::CustomSection(_) => continue,
            Payload::CodeSectionStart { .. } => {
                let mut code = CodeSection::new();
                for body in &module.bodies {
                    code.raw(&function(module.bytes, body)?);
                }
                plain.section(&code);
                continue;
            }
            // After the count, no other byte of a C++ module's types has this value.
            Payload::TypeSection(_) => {
                let mut reader = BinaryReader::new(&data, 0);
                reader.read_var_u32()?;
                let start = reader.current_position();
                data[start..].iter_mut().for_each(without_exnref);
            }
            Payload::ExportSection(exports) => {
                let exports: Vec<_> = exports.into_iter_with_offsets().collect::<Result<_>>()?;
                let ends = exports.iter().skip(1).map(|it| it.0).chain([range.end]);
                let kept = exports
                    .iter()
                    .zip(ends)
                    .filter(|it| it.0.1.kind != ExternalKind::Tag);
                let kept = Vec::from_iter(kept.map(|(export, end)| bytes(export.0, end)));
                data.clear();
                kept.len().encode(&mut data);
                data.extend(kept.concat());
            }
            _ => {}
        }
        plain.section(&RawSection { id, data: &data });
    }
    Ok(plain.finish().into())
}

fn without_exnref(byte: &mut u8) {
    if *byte == EXNREF {
        *byte = EXTERNREF;
    }
}

fn function(module: &[u8], body: &FunctionBody) -> Result<Vec<u8>> {
    let bytes = |start, end| &module[start as usize..end as usize];
    let mut locals = body.get_locals_reader()?;
    let mut out = bytes(body.range().start, locals.original_position()).to_vec();
    for _ in 0..locals.get_count() {
        let start = locals.original_position();
        locals.read()?;
        out.extend(bytes(start, locals.original_position()));
        out.last_mut().into_iter().for_each(without_exnref);
    }
    let mut operators = body.get_operators_reader()?;
    while !operators.eof() {
        let (operator, start) = operators.read_with_offset()?;
        let own = bytes(start, operators.original_position());
        let has_value_type = |ty| matches!(ty, BlockType::Type(ValType::Ref(_)));
        let ends_in_type = match operator {
            Operator::Try { blockty: ty }
            | Operator::TryTable {
                try_table: wasmparser::TryTable { ty, .. },
            } => {
                let last = own[1..]
                    .iter()
                    .position(|byte| byte & 0x80 == 0)
                    .unwrap_or(0);
                out.push(BLOCK);
                out.extend(&own[1..=last + 1]);
                has_value_type(ty)
            }
            Operator::Catch { .. } | Operator::CatchAll => {
                out.extend([BR, 0]);
                false
            }
            Operator::Delegate { .. } => {
                out.push(END);
                false
            }
            Operator::Throw { .. } | Operator::Rethrow { .. } | Operator::ThrowRef => {
                out.push(UNREACHABLE);
                false
            }
            Operator::Block { blockty } | Operator::Loop { blockty } | Operator::If { blockty } => {
                out.extend(own);
                has_value_type(blockty)
            }
            _ => {
                out.extend(own);
                matches!(
                    operator,
                    Operator::RefNull { .. } | Operator::TypedSelect { .. }
                )
            }
        };
        out.last_mut()
            .filter(|_| ends_in_type)
            .into_iter()
            .for_each(without_exnref);
    }
    Ok(out)
}

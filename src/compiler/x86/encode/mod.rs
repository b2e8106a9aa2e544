//! Writes blocks out again, with the shortest jumps, and moves all that describes the code along.

mod offsets;
mod order;

use iced_x86::Encoder;

use self::offsets::{LINE, Offsets, Placed};
use super::mir::{Body, Inst, Reference};
use crate::abi::code::{Handler, Site};
use crate::compiler::lower::code::{Code, Relocation};

/// `int3`, between code and data.
const PADDING: u8 = 0xcc;

/// Returns the instruction's new length, and where in it a reference to data lies.
fn encode_instruction(encoder: &mut Encoder, inst: &Inst, original: &[u8]) -> (usize, usize) {
    let x86 = &inst.x86;
    if let Some(Reference::Claim(routine)) = inst.refers_to {
        // `jne` past a `call [r15 + routine]`.
        let call = [0x75, 7, 0x41, 0xff, 0x97]
            .into_iter()
            .chain(routine.to_le_bytes());
        let length = encoder.encode(x86, 0).expect("it is a comparison");
        return (length + call.map(|byte| encoder.write_u8(byte)).count(), 0);
    }
    let refers_to_data = !matches!(inst.refers_to, None | Some(Reference::Relocation(_)));
    if inst.changed || refers_to_data {
        let length = encoder.encode(x86, 0).expect("the rules keep it valid");
        return (length, encoder.get_constant_offsets().displacement_offset());
    }
    let bytes = &original[x86.ip() as usize..x86.next_ip() as usize];
    bytes.iter().for_each(|byte| encoder.write_u8(*byte));
    (x86.len(), 0)
}

/// The successor of `code`, which `body` was decoded from.
pub fn encode(body: &mut Body, code: &Code) -> Code {
    let (mut encoder, mut encoded, mut lengths) = (Encoder::new(64), Vec::new(), Vec::new());
    for block in order::order(body) {
        let (first, insts) = (encoded.len(), body.blocks[block].insts.iter());
        encoded.extend(insts.map(|inst| encode_instruction(&mut encoder, inst, &code.bytes)));
        lengths.push((block, encoded[first..].iter().map(|it| it.0).sum()));
    }
    let offsets = Offsets::new(body, &lengths);
    let alignment = if offsets.aligns_loops() { LINE } else { 1 };
    let (starts, mut data_end) = (offsets.starts, offsets.end.next_multiple_of(4));
    let mut table_starts = Vec::new();
    for table in &body.tables {
        table_starts.push(data_end);
        data_end += 4 * table.len();
    }
    // Constants keep their alignment.
    let constants_start =
        data_end + body.constants.start.wrapping_sub(data_end) % body.constant_alignment;

    let (pool, mut encoded) = (encoder.take_buffer(), encoded.into_iter());
    let mut pool = &pool[..];
    let mut out = Vec::with_capacity(constants_start + body.constants.len());
    let (mut sites, mut relocations, mut handlers) = (Vec::new(), Vec::new(), Vec::new());
    for Placed { block, jumps, .. } in offsets.placed {
        pad(&mut out, starts[block]);
        let block = &body.blocks[block];
        for (inst, (length, displacement)) in block.insts.iter().zip(&mut encoded) {
            let (start, end) = (out.len(), out.len() + length);
            out.extend_from_slice(pool.split_off(..length).expect("it was encoded"));
            sites.extend(inst.site.map(|site| Site {
                code_offset: if site.trap.is_some() { start } else { end - 1 } as u32,
                ..site
            }));
            let target = match inst.refers_to {
                Some(Reference::Table(table)) => table_starts[table],
                Some(Reference::Constant) => constants_start + body.constant_offset(inst),
                Some(Reference::Relocation(position)) => {
                    let old = &code.relocations[position];
                    let offset = start as u32 + (old.offset - inst.x86.ip() as u32);
                    assert_eq!(length, inst.x86.len(), "a relocation keeps its place");
                    out[offset as usize..][..4]
                        .copy_from_slice(&code.bytes[old.offset as usize..][..4]);
                    relocations.push(Relocation { offset, ..*old });
                    continue;
                }
                Some(Reference::Claim(_)) | None => continue,
            };
            out[start + displacement..][..4]
                .copy_from_slice(&((target - end) as u32).to_le_bytes());
        }
        handlers.extend(block.handler.map(|handler| Handler {
            return_offset: out.len() as u32,
            handler_offset: starts[handler] as u32,
            frame_size: body.frame_bytes,
        }));
        (jumps.iter().flatten()).for_each(|jump| jump.write(&mut out, starts[jump.to]));
    }
    for (table, start) in body.tables.iter().zip(table_starts) {
        out.resize(start, PADDING);
        let distances = table
            .iter()
            .map(|to| starts[*to].wrapping_sub(start) as u32);
        out.extend(distances.flat_map(u32::to_le_bytes));
    }
    if !body.constants.is_empty() {
        out.resize(constants_start, PADDING);
        out.extend_from_slice(&code.bytes[body.constants.clone()]);
    }
    Code {
        bytes: out,
        alignment: code.alignment.max(alignment as u32),
        relocations,
        sites,
        origins: Vec::new(),
        handlers,
        // One more word, since a move between slots may go through the stack.
        frame_bytes: body.bytes_beyond_frame + u64::from(body.frame_bytes) + 8,
        unwind: code.unwind.clone(),
        ..*code
    }
}

/// Fills up to `end` with as few instructions as possible that do nothing.
fn pad(out: &mut Vec<u8>, end: usize) {
    const NOPS: [&[u8]; 8] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    const MOST_PREFIXES: usize = 3;
    while out.len() < end {
        let nop = NOPS[(end - out.len()).min(NOPS.len()) - 1];
        out.resize((end - nop.len()).min(out.len() + MOST_PREFIXES), 0x66);
        out.extend_from_slice(nop);
    }
}

//! Writes blocks out again, with the shortest jumps, and moves all that describes the code along.

use iced_x86::Encoder;

use super::body::{BlockId, Body, Inst, Reference};
use super::offsets::{LINE, Offsets, Placed};
use crate::abi::code::{Handler, Site};
use crate::compiler::lower::Code;
use crate::compiler::lower::code::Relocation;

/// `int3`, between code and data.
const PADDING: u8 = 0xcc;

/// An instruction's new length, and where in it a reference to data lies.
#[derive(Clone, Copy)]
struct Encoded {
    length: usize,
    displacement: usize,
}

fn encode_instruction(encoder: &mut Encoder, inst: &Inst, original: &[u8]) -> Encoded {
    if inst.changed
        || matches!(
            inst.refers_to,
            Some(Reference::Constant | Reference::Table(_))
        )
    {
        let length = encoder
            .encode(&inst.x86, 0)
            .expect("the rules keep instructions valid");
        return Encoded {
            length,
            displacement: encoder.get_constant_offsets().displacement_offset(),
        };
    }
    original[inst.x86.ip() as usize..inst.x86.next_ip() as usize]
        .iter()
        .for_each(|byte| encoder.write_u8(*byte));
    Encoded {
        length: inst.x86.len(),
        displacement: 0,
    }
}

pub fn encode(body: &Body, order: &[BlockId], code: &mut Code) {
    let mut encoder = Encoder::new(64);
    let mut encoded = Vec::new();
    let mut lengths = Vec::with_capacity(order.len());
    for &block in order {
        let (first, insts) = (encoded.len(), body.blocks[block].insts.iter());
        encoded.extend(insts.map(|inst| encode_instruction(&mut encoder, inst, &code.bytes)));
        lengths.push((block, encoded[first..].iter().map(|it| it.length).sum()));
    }
    let offsets = Offsets::new(body, &lengths);
    if offsets.aligns_loops() {
        code.alignment = code.alignment.max(LINE as u32);
    }
    let Offsets {
        placed,
        starts,
        end: code_end,
    } = offsets;
    let mut data_end = code_end.next_multiple_of(4);
    let table_starts: Vec<usize> = (body.tables.iter())
        .map(|table| {
            data_end += 4 * table.len();
            data_end - 4 * table.len()
        })
        .collect();
    // Constants keep their alignment.
    let padding = if body.constants.is_empty() {
        0
    } else {
        body.constants.start.wrapping_sub(data_end) % 16
    };
    let constants_start = data_end + padding;

    let (pool, mut encoded) = (encoder.take_buffer(), encoded.into_iter());
    let (mut pool, mut out) = (
        &pool[..],
        Vec::with_capacity(constants_start + body.constants.len()),
    );
    let (mut sites, mut relocations, mut handlers) = (Vec::new(), Vec::new(), Vec::new());
    for Placed { block, jumps, .. } in placed {
        pad(&mut out, starts[block]);
        let block = &body.blocks[block];
        for (
            inst,
            Encoded {
                length,
                displacement,
            },
        ) in block.insts.iter().zip(&mut encoded)
        {
            let (start, end) = (out.len(), out.len() + length);
            out.extend_from_slice(
                pool.split_off(..length)
                    .expect("every instruction was encoded"),
            );
            sites.extend(inst.site.map(|site| Site {
                code_offset: if site.trap.is_some() { start } else { end - 1 } as u32,
                ..site
            }));
            let target = match inst.refers_to {
                Some(Reference::Table(table)) => table_starts[table],
                Some(Reference::Constant) => {
                    inst.x86.ip_rel_memory_address() as usize - body.constants.start
                        + constants_start
                }
                Some(Reference::Relocation(position)) => {
                    let old = &code.relocations[position];
                    let place = (old.offset - inst.x86.ip() as u32) as usize;
                    assert_eq!(length, inst.x86.len(), "a relocation keeps its place");
                    out[start + place..][..4]
                        .copy_from_slice(&code.bytes[old.offset as usize..][..4]);
                    relocations.push(Relocation {
                        offset: (start + place) as u32,
                        ..*old
                    });
                    continue;
                }
                None => continue,
            };
            out[start + displacement..][..4]
                .copy_from_slice(&((target - end) as u32).to_le_bytes());
        }
        handlers.extend(block.handler.map(|handler| Handler {
            return_offset: out.len() as u32,
            handler_offset: starts[handler] as u32,
            frame_size: body.frame_bytes,
        }));
        jumps
            .into_iter()
            .flatten()
            .for_each(|jump| jump.write(&mut out, starts[jump.to]));
    }
    for (table, start) in body.tables.iter().zip(table_starts) {
        out.resize(start, PADDING);
        out.extend(
            table
                .iter()
                .flat_map(|entry| (starts[*entry].wrapping_sub(start) as u32).to_le_bytes()),
        );
    }
    if !body.constants.is_empty() {
        out.resize(constants_start, PADDING);
        out.extend_from_slice(&code.bytes[body.constants.clone()]);
    }
    (code.bytes, code.sites, code.relocations, code.handlers) = (out, sites, relocations, handlers);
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

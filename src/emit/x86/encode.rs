//! Writes blocks out again, with the shortest jumps, and moves all that describes the code along.

use iced_x86::{ConditionCode, Encoder};

use super::body::{BlockId, Body, Exit, Inst, Reference};
use crate::abi::code::{Handler, Site};
use crate::emit::Code;
use crate::emit::code::{Relocation, Unwind};

/// Each round shortens the jumps that the one before has brought into reach.
const ROUNDS: usize = 3;
/// `int3`, between code and data.
const PADDING: u8 = 0xcc;

#[derive(Clone, Copy)]
struct Jump {
    condition: Option<ConditionCode>,
    to: BlockId,
    short: bool,
}

impl Jump {
    fn length(self) -> usize {
        if self.short {
            2
        } else {
            5 + usize::from(self.condition.is_some())
        }
    }

    fn write(self, out: &mut Vec<u8>, target: usize) {
        let distance = target as i64 - (out.len() + self.length()) as i64;
        // The enumeration is in the order of the encoding, after `None`.
        match (
            self.condition.map(|condition| condition as u8 - 1),
            self.short,
        ) {
            (None, true) => out.push(0xeb),
            (None, false) => out.push(0xe9),
            (Some(condition), true) => out.push(0x70 + condition),
            (Some(condition), false) => out.extend([0x0f, 0x80 + condition]),
        }
        match self.short {
            true => out.push(i8::try_from(distance).expect("distances only shrink") as u8),
            false => out.extend((distance as i32).to_le_bytes()),
        }
    }
}

fn opposite(condition: ConditionCode) -> ConditionCode {
    ConditionCode::try_from(((condition as usize - 1) ^ 1) + 1).expect("conditions come in pairs")
}

fn jumps(exit: Exit, follower: Option<BlockId>) -> [Option<Jump>; 2] {
    let jump = |condition, to| {
        Some(Jump {
            condition,
            to,
            short: false,
        })
    };
    let unless_next = |to| jump(None, to).filter(|_| follower != Some(to));
    match exit {
        Exit::Jump(to) => [unless_next(to), None],
        Exit::Branch {
            condition,
            taken,
            next,
        } if follower == Some(taken) => [jump(Some(opposite(condition)), next), None],
        Exit::Branch {
            condition,
            taken,
            next,
        } => [jump(Some(condition), taken), unless_next(next)],
        Exit::Table(_) | Exit::Stop => [None; 2],
    }
}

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
    let mut blocks: Vec<(usize, [Option<Jump>; 2])> = Vec::new();
    for (position, block) in order.iter().map(|block| &body.blocks[*block]).enumerate() {
        let first = encoded.len();
        encoded.extend(
            block
                .insts
                .iter()
                .map(|inst| encode_instruction(&mut encoder, inst, &code.bytes)),
        );
        blocks.push((
            encoded[first..].iter().map(|inst| inst.length).sum(),
            jumps(block.exit, order.get(position + 1).copied()),
        ));
    }
    let (starts, code_end) = place(order, &mut blocks, body.blocks.len());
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
    for (block, (_, jumps)) in order.iter().map(|block| &body.blocks[*block]).zip(blocks) {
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
    if code.unwind.is_some() {
        code.unwind = Some(Unwind::FramePointer);
    }
}

/// Shortens jumps, and returns where each block starts and where the last one ends.
fn place(
    order: &[BlockId],
    blocks: &mut [(usize, [Option<Jump>; 2])],
    count: usize,
) -> (Vec<usize>, usize) {
    let mut starts = vec![0; count];
    let mut measure = |blocks: &[(usize, [Option<Jump>; 2])]| {
        let mut offset = 0;
        for (block, (length, jumps)) in order.iter().zip(blocks) {
            starts[*block] = offset;
            offset += length
                + jumps
                    .iter()
                    .flatten()
                    .map(|jump| jump.length())
                    .sum::<usize>();
        }
        (starts.clone(), offset)
    };
    for _ in 0..ROUNDS {
        let (starts, _) = measure(blocks);
        for (block, (length, jumps)) in order.iter().zip(&mut *blocks) {
            let mut end = starts[*block] + *length;
            for jump in jumps.iter_mut().flatten() {
                end += jump.length();
                jump.short |= i8::try_from(starts[jump.to] as i64 - end as i64).is_ok();
            }
        }
    }
    measure(blocks)
}

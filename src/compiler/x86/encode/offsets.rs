//! Where each block starts: jumps are as short as they can be, and a small hot loop spans no more
//! cache lines than it must.

use cranelift_codegen::entity::PrimaryMap;
use iced_x86::ConditionCode;

use crate::compiler::x86::mir::{BlockId, Body, Exit, filled};

/// Each round shortens the jumps that the one before has brought into reach.
const ROUNDS: usize = 3;
pub const LINE: usize = 64;
const LONGEST_ALIGNED_LOOP: usize = 3 * LINE;
const LONGEST_PADDING: usize = 44;
/// A loop that runs less often than this in one call is not worth padding.
const HOT: f32 = 3.0;
/// Each can make jumps longer, which moves the others.
const MOST_ALIGNED_LOOPS: usize = 64;

#[derive(Clone, Copy)]
pub struct Jump {
    condition: Option<ConditionCode>,
    pub to: BlockId,
    short: bool,
}

impl Jump {
    fn length(self) -> usize {
        match self.short {
            true => 2,
            false => 5 + usize::from(self.condition.is_some()),
        }
    }

    pub fn write(self, out: &mut Vec<u8>, target: usize) {
        let distance = target as i64 - (out.len() + self.length()) as i64;
        // The enumeration is in the order of the encoding, after `None`.
        match (self.condition.map(|it| it as u8 - 1), self.short) {
            (None, true) => out.push(0xeb),
            (None, false) => out.push(0xe9),
            (Some(condition), true) => out.push(0x70 + condition),
            (Some(condition), false) => out.extend([0x0f, 0x80 + condition]),
        }
        match self.short {
            true => out.push(i8::try_from(distance).expect("it was measured") as u8),
            false => out.extend((distance as i32).to_le_bytes()),
        }
    }
}

fn opposite(condition: ConditionCode) -> ConditionCode {
    ConditionCode::try_from(((condition as usize - 1) ^ 1) + 1).expect("conditions come in pairs")
}

fn jumps(body: &Body, block: BlockId, follower: Option<BlockId>) -> [Option<Jump>; 2] {
    let jump = |condition, to| Jump {
        condition,
        to,
        short: false,
    };
    let unless_next = |to| (follower != Some(to)).then(|| jump(None, to));
    let frequency = |block: BlockId| body.blocks[block].frequency;
    match body.blocks[block].exit {
        Exit::Jump(to) => [unless_next(to), None],
        Exit::Branch(mut condition, [mut taken, mut next]) => {
            let is_likelier = frequency(next) > frequency(taken);
            if follower == Some(taken) || follower != Some(next) && is_likelier {
                (condition, taken, next) = (opposite(condition), next, taken);
            }
            [Some(jump(Some(condition), taken)), unless_next(next)]
        }
        Exit::Table(_) | Exit::Stop => [None; 2],
    }
}

/// A block as it will be written.
pub struct Placed {
    pub block: BlockId,
    length: usize,
    pub jumps: [Option<Jump>; 2],
    /// The length of the loop that it starts, if that is to be aligned.
    aligns: Option<usize>,
}

pub struct Offsets {
    pub placed: Vec<Placed>,
    pub starts: PrimaryMap<BlockId, usize>,
    pub end: usize,
}

impl Offsets {
    /// `blocks` are in order, with the lengths of their instructions.
    pub fn new(body: &Body, blocks: &[(BlockId, usize)]) -> Self {
        let placed = (1..).zip(blocks).map(|(next, &(block, length))| Placed {
            block,
            length,
            jumps: jumps(body, block, blocks.get(next).map(|it| it.0)),
            aligns: None,
        });
        let mut offsets = Self {
            placed: placed.collect(),
            starts: filled(body.blocks.len(), 0),
            end: 0,
        };
        offsets.measure();
        for _ in 0..ROUNDS {
            if !offsets.resize_jumps(|jump, fits| jump.short | fits) {
                break;
            }
        }
        if offsets.choose_loops(body) {
            offsets.measure();
            while offsets.resize_jumps(|jump, fits| jump.short & fits) {}
        }
        offsets
    }

    pub fn aligns_loops(&self) -> bool {
        self.placed.iter().any(|it| it.aligns.is_some())
    }

    fn measure(&mut self) {
        self.end = 0;
        for placed in &self.placed {
            let padding = self.end.wrapping_neg() % LINE;
            let spills =
                |length: usize| (self.end % LINE + length).div_ceil(LINE) > length.div_ceil(LINE);
            if padding <= LONGEST_PADDING && placed.aligns.is_some_and(spills) {
                self.end += padding;
            }
            self.starts[placed.block] = self.end;
            let jumps = placed.jumps.iter().flatten().map(|jump| jump.length());
            self.end += placed.length + jumps.sum::<usize>();
        }
    }

    /// Returns whether any changed.
    fn resize_jumps(&mut self, is_short: fn(&Jump, bool) -> bool) -> bool {
        let mut changed = false;
        for placed in &mut self.placed {
            let mut end = self.starts[placed.block] + placed.length;
            for jump in placed.jumps.iter_mut().flatten() {
                end += jump.length();
                let fits = i8::try_from(self.starts[jump.to] as i64 - end as i64).is_ok();
                changed |= jump.short != is_short(jump, fits);
                jump.short = is_short(jump, fits);
            }
        }
        if changed {
            self.measure();
        }
        changed
    }

    /// Takes the innermost ones without a call. Returns whether there are any.
    fn choose_loops(&mut self, body: &Body) -> bool {
        let (mut first_free, mut chosen) = (0, 0);
        for position in 0..self.placed.len() {
            let latch = &self.placed[position];
            let block = &body.blocks[latch.block];
            if block.insts.iter().any(|inst| inst.effects.is_transfer) {
                first_free = position + 1;
            }
            let Some(back) = latch.jumps[0].filter(|_| block.frequency >= HOT) else {
                continue;
            };
            let start = self.starts[back.to];
            let end = self.starts[latch.block] + latch.length + back.length();
            let candidates = &self.placed[first_free.min(position + 1)..=position];
            if start < end
                && end - start <= LONGEST_ALIGNED_LOOP
                && chosen < MOST_ALIGNED_LOOPS
                && let Some(header) = candidates.iter().rposition(|it| it.block == back.to)
            {
                self.placed[first_free + header].aligns = Some(end - start);
                (first_free, chosen) = (position + 1, chosen + 1);
            }
        }
        chosen > 0
    }
}

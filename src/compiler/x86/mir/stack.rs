//! The instructions that make and unmake a frame.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::{Block, Body, Inst};

/// From this size up, the prologue touches the frame before the stack pointer has settled.
pub const PROBED_FRAME: u32 = 4096;

fn is(x86: &Instruction, mnemonic: Mnemonic, register: Register) -> bool {
    x86.mnemonic() == mnemonic && x86.op0_register() == register
}

fn adjusts(x86: &Instruction, mnemonic: Mnemonic, bytes: u32) -> bool {
    is(x86, mnemonic, Register::RSP) && x86.try_immediate(1).ok() == Some(bytes.into())
}

/// What follows `push rbp; mov rbp, rsp; sub rsp, bytes`.
pub fn without_prologue(insts: &[Inst], bytes: u32) -> Option<&[Inst]> {
    let ([push, copy, grow @ ..], rest) = insts.split_at_checked(2 + usize::from(bytes > 0))?
    else {
        return None;
    };
    (is(&push.x86, Mnemonic::Push, Register::RBP)
        && is(&copy.x86, Mnemonic::Mov, Register::RBP)
        && grow.iter().all(|it| adjusts(&it.x86, Mnemonic::Sub, bytes)))
    .then_some(rest)
}

/// What precedes `add rsp, bytes; mov rsp, rbp; pop rbp`.
pub fn without_epilogue(insts: &[Inst], bytes: u32) -> Option<&[Inst]> {
    let start = insts.len().checked_sub(2 + usize::from(bytes > 0))?;
    let (rest, [free @ .., reset, pop]) = insts.split_at(start) else {
        return None;
    };
    (free.iter().all(|it| adjusts(&it.x86, Mnemonic::Add, bytes))
        && is(&reset.x86, Mnemonic::Mov, Register::RSP)
        && is(&pop.x86, Mnemonic::Pop, Register::RBP))
    .then_some(rest)
}

/// A callee pops its arguments, and this makes room for them again. It needs no register, so
/// nothing but moves between registers ever comes between the two.
pub fn regrows_arguments(x86: &Instruction) -> bool {
    is(x86, Mnemonic::Sub, Register::RSP) && x86.op1_kind() != OpKind::Register
}

fn adjust(short: Code, long: Code, bytes: u32) -> Option<Instruction> {
    let code = if bytes < 128 { short } else { long };
    (bytes > 0).then(|| Instruction::with2(code, Register::RSP, bytes).expect("it fits"))
}

pub fn prologue(bytes: u32) -> impl Iterator<Item = Instruction> {
    let push = Instruction::with1(Code::Push_r64, Register::RBP);
    let link = Instruction::with2(Code::Mov_rm64_r64, Register::RBP, Register::RSP);
    let grow = adjust(Code::Sub_rm64_imm8, Code::Sub_rm64_imm32, bytes);
    push.into_iter().chain(link).chain(grow)
}

pub fn epilogue(bytes: u32) -> impl Iterator<Item = Instruction> {
    let free = adjust(Code::Add_rm64_imm8, Code::Add_rm64_imm32, bytes);
    (free.into_iter()).chain(Instruction::with1(Code::Pop_r64, Register::RBP))
}

/// Once the frame has been popped, `mov rsp, rbp` changes nothing, but makes the stack pointer
/// wait for the last callee to have reloaded `rbp`.
pub fn drop_reset(block: &mut Block, bytes: u32) {
    let mut popped = bytes == 0;
    block.insts.retain(|Inst { x86, .. }| {
        let resets = is(x86, Mnemonic::Mov, Register::RSP) && x86.op1_register() == Register::RBP;
        let redundant = popped && resets;
        popped = bytes == 0 || adjusts(x86, Mnemonic::Add, bytes);
        !redundant
    });
}

/// Adds `bytes` at the top of the frame, where no offset from the stack pointer has reached.
pub fn enlarge(body: &mut Body, bytes: u32) -> Option<()> {
    let Some(grow) = adjust(Code::Sub_rm64_imm8, Code::Sub_rm64_imm32, bytes) else {
        return Some(());
    };
    body.frame_bytes = Some(body.frame_bytes + bytes).filter(|it| *it < PROBED_FRAME)?;
    let reset = Instruction::with2(Code::Mov_rm64_r64, Register::RSP, Register::RBP).ok()?;
    let mut is_made = false;
    for block in body.blocks.values_mut() {
        let find = |insts: &[Inst], mnemonic| {
            (insts.iter()).position(|it| is(&it.x86, mnemonic, Register::RBP))
        };
        if let Some(link) = find(&block.insts, Mnemonic::Mov) {
            block.insts.insert(link + 1, body.machine.inst(grow));
            is_made = true;
        }
        if let Some(pop) = find(&block.insts, Mnemonic::Pop) {
            block.insts.insert(pop, body.machine.inst(reset));
        }
    }
    is_made.then_some(())
}

//! What a function's prologue does, for debuggers and profilers. Cranelift's own account of that
//! cannot be stored.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::isa::unwind::UnwindInst;
use gimli::AArch64;
use regalloc2::RegClass;

#[derive(Clone)]
pub enum Unwind {
    /// Each with the offset from which it holds.
    Described(Vec<(u32, FrameChange)>),
    /// The function starts with `push rbp; mov rbp, rsp`, and no more is said of it.
    FramePointer,
}

/// Registers have DWARF's numbers.
#[derive(Clone, Copy)]
pub enum FrameChange {
    /// The frame's top lies this far above its base register, at first the stack pointer.
    Height(u32),
    Base(u16),
    /// The caller's value lies `depth` bytes below the top.
    Saved {
        register: u16,
        depth: u32,
    },
}

impl Unwind {
    pub fn on_aarch64(compiled: &CompiledCode) -> Self {
        let (mut changes, mut saves_depth) = (Vec::new(), 0);
        for (at, step) in &compiled.buffer.unwind_info {
            let mut note = |change| changes.push((*at, change));
            let saved = |register, depth| FrameChange::Saved { register, depth };
            match *step {
                UnwindInst::PushFrameRegs {
                    offset_upward_to_caller_sp: height,
                } => {
                    note(FrameChange::Height(height));
                    note(saved(AArch64::X29.0, height));
                    note(saved(AArch64::X30.0, height - 8));
                }
                UnwindInst::DefineNewFrame {
                    offset_upward_to_caller_sp: above,
                    offset_downward_to_clobbers: below,
                } => {
                    note(FrameChange::Base(AArch64::X29.0));
                    saves_depth = above + below;
                }
                UnwindInst::SaveReg {
                    clobber_offset,
                    reg,
                } => {
                    let first = match reg.class() {
                        RegClass::Int => AArch64::X0,
                        _ => AArch64::V0,
                    };
                    let register = first.0 + u16::from(reg.hw_enc());
                    note(saved(register, saves_depth - clobber_offset));
                }
                // The frame pointer stays where it is.
                UnwindInst::StackAlloc { .. } => {}
                ref other => unreachable!("no setting of ours gives {other:?}"),
            }
        }
        Self::Described(changes)
    }
}

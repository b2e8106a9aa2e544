//! AVX instructions in their SSE2 encoding, which overwrites its first operand and wants 16 bytes of
//! memory aligned.

use std::sync::LazyLock;

use iced_x86::OpCodeOperandKind::{self, mem, xmm_or_mem, xmm_rm, xmm_vvvv};
use iced_x86::{Code, EncodingKind, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashMap;

use super::{Rewriter, Source, runs_everywhere};

/// The SSE or SSE2 instruction that each of AVX's on 128 bits encodes anew.
fn older(code: Code) -> Option<Code> {
    static OLDER: LazyLock<FxHashMap<Code, Code>> = LazyLock::new(|| {
        let opcode = |code: Code| {
            let it = code.op_code();
            (
                it.table(),
                it.mandatory_prefix(),
                it.op_code(),
                it.group_index(),
            )
        };
        let mut by_opcode = FxHashMap::<_, Vec<Code>>::default();
        let old = Code::values().filter(|it| it.encoding() == EncodingKind::Legacy);
        for code in old.filter(|it| runs_everywhere(*it)) {
            by_opcode.entry(opcode(code)).or_default().push(code);
        }
        let new = Code::values().filter(|it| it.encoding() == EncodingKind::VEX);
        let pairs = new.filter_map(|new| {
            let mut candidates = by_opcode.get(&opcode(new))?.iter();
            Some((new, *candidates.find(|old| takes_operands_of(**old, new))?))
        });
        pairs.collect()
    });
    OLDER.get(&code).copied()
}

fn takes_operands_of(old: Code, new: Code) -> bool {
    let takes = |(old, new): (&OpCodeOperandKind, &OpCodeOperandKind)| {
        old == new || *old == xmm_or_mem && [xmm_rm, mem].contains(new)
    };
    let (old, new) = (old.op_code().op_kinds(), new.op_code().op_kinds());
    let new = new.iter().filter(|kind| **kind != xmm_vvvv);
    old.len() == new.clone().count() && old.iter().zip(new).all(takes)
}

impl Rewriter<'_> {
    pub(super) fn vector(&mut self) -> Option<()> {
        use Mnemonic::*;
        let x86 = self.inst.x86;
        if let Vpbroadcastb | Vpbroadcastw | Vpbroadcastd | Vbroadcastss = x86.mnemonic() {
            return self.broadcast();
        }
        let code = older(x86.code())?;
        // AVX has more conditions.
        if matches!(code.mnemonic(), Cmpps | Cmppd | Cmpss | Cmpsd) && x86.immediate8() > 7 {
            return None;
        }
        let mut old = x86;
        old.set_code(code);
        let has_first_input = code.op_code().op_count() < x86.op_count();
        if has_first_input {
            for operand in 1..x86.op_count() {
                old.set_op_kind(operand, x86.op_kind(operand + 1));
                old.set_op_register(operand, x86.op_register(operand + 1));
            }
        }
        let is_move = matches!(
            code.mnemonic(),
            Movdqu | Movups | Movupd | Movdqa | Movaps | Movapd
        );
        if old.op1_kind() == OpKind::Memory && old.memory_size().size() == 16 && !is_move {
            let memory = self.source(1 + u32::from(has_first_input));
            let loaded = self.in_register(memory, Register::XMM0)?;
            old.set_op1_kind(OpKind::Register);
            old.set_op1_register(loaded);
            old.set_segment_prefix(Register::None);
        }
        if !has_first_input {
            self.sequence.push(old);
            return Some(());
        }
        let (first, second) = (x86.op1_register(), old.op1_register());
        let kept = if second == first {
            Register::None
        } else {
            second
        };
        let work = self.workspace(Source::Register(first), super::set_of(kept))?;
        self.copy(work, Source::Register(first));
        old.set_op0_register(work);
        self.sequence.push(old);
        self.finish_from(work)
    }

    /// From a register's lowest lane, as a fill does.
    fn broadcast(&mut self) -> Option<()> {
        let x86 = self.inst.x86;
        let (result, lane) = (x86.op0_register(), x86.op1_register());
        if !result.is_xmm() || !lane.is_xmm() {
            return None;
        }
        self.copy(result, Source::Register(lane));
        let spread = |code| Instruction::with3(code, result, result, 0);
        if x86.mnemonic() == Mnemonic::Vpbroadcastb {
            self.binary(
                Code::Punpcklbw_xmm_xmmm128,
                result,
                Source::Register(result),
            );
        }
        if let Mnemonic::Vpbroadcastb | Mnemonic::Vpbroadcastw = x86.mnemonic() {
            self.push(spread(Code::Pshuflw_xmm_xmmm128_imm8));
        }
        self.push(spread(Code::Pshufd_xmm_xmmm128_imm8));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_encoding_is_of_the_same_operation() {
        let pairs = Vec::from_iter(Code::values().filter_map(|new| Some((new, older(new)?))));
        assert!(pairs.len() > 150, "{}", pairs.len());
        for (new, old) in pairs {
            let name = |code: Code| format!("{:?}", code.mnemonic()).to_lowercase();
            assert_eq!(name(new), format!("v{}", name(old)));
            assert!(!format!("{new:?}").contains("ymm"), "{new:?}");
            assert_eq!(new.op_code().l(), 0, "{new:?}");
        }
    }
}

//! Gives SSE instructions their VEX encoding. Cranelift leaves its moves and a few sequences in the
//! old one, which keeps a register's upper half and costs dozens of cycles beside wide code.

use std::sync::LazyLock;

use iced_x86::{Code, Encoder, EncodingKind, Instruction, MandatoryPrefix};
use rustc_hash::FxHashMap;

/// What the two encodings of an instruction have in common.
fn identity(code: Code) -> impl Eq {
    let it = code.op_code();
    let prefix = match it.mandatory_prefix() {
        MandatoryPrefix::PNP => MandatoryPrefix::None,
        other => other,
    };
    let has_64_bits = it.operand_size() == 64 || it.w() == 1;
    (
        it.table(),
        it.op_code(),
        prefix,
        it.group_index(),
        has_64_bits,
    )
}

/// `None` if it is no SSE instruction.
pub fn with_vex(x86: &Instruction) -> Option<Instruction> {
    static BY_OPCODE: LazyLock<FxHashMap<u32, Vec<Code>>> = LazyLock::new(|| {
        let mut codes = FxHashMap::<_, Vec<_>>::default();
        for code in Code::values().filter(|it| it.encoding() == EncodingKind::VEX) {
            if code.op_code().l() == 0 {
                (codes.entry(code.op_code().op_code()).or_default()).push(code);
            }
        }
        codes
    });
    let has_vector = (0..x86.op_count()).any(|operand| x86.op_register(operand).is_xmm());
    if x86.encoding() != EncodingKind::Legacy || !has_vector {
        return None;
    }
    let twins = BY_OPCODE.get(&x86.op_code().op_code())?.iter();
    let twins = twins.filter(|code| identity(**code) == identity(x86.code()));
    // Some have one form for registers and another for memory.
    let mut twins = twins.map(|code| with_code(x86, *code));
    twins.find(|it| Encoder::new(64).encode(it, 0).is_ok())
}

/// Where `code` has one more operand, that is the old result's first value.
fn with_code(old: &Instruction, code: Code) -> Instruction {
    let mut new = *old;
    new.set_code(code);
    if new.op_count() > old.op_count() {
        for operand in 0..old.op_count() {
            new.set_op_kind(operand + 1, old.op_kind(operand));
            new.set_op_register(operand + 1, old.op_register(operand));
        }
    }
    new
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, DecoderOptions};

    use super::*;

    #[test]
    fn each_form_keeps_its_operands() {
        let cases: [(&[u8], &str); 8] = [
            (b"\x66\x0f\x6f\xca", "vmovdqa xmm1,xmm2"),
            (b"\xf3\x0f\x7f\x0c\x24", "vmovdqu [rsp],xmm1"),
            (b"\x0f\x57\xca", "vxorps xmm1,xmm1,xmm2"),
            (b"\xf3\x0f\x10\xca", "vmovss xmm1,xmm1,xmm2"),
            (b"\xf3\x0f\x10\x08", "vmovss xmm1,[rax]"),
            (
                b"\xf2\x48\x0f\x2a\x08",
                "vcvtsi2sd xmm1,xmm1,qword ptr [rax]",
            ),
            (b"\xf3\x0f\x2c\xc1", "vcvttss2si eax,xmm1"),
            (b"\x66\x0f\x72\xd1\x03", "vpsrld xmm1,xmm1,3"),
        ];
        for (bytes, expected) in cases {
            let old = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
            assert_eq!(with_vex(&old).unwrap().to_string(), expected);
        }
    }
}

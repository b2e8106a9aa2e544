//! The AVX2 instructions by what they do. A row has one for each width of lane: 8, 16, 32, 64 bits.

use cranelift_codegen::ir::{Opcode, Type};
use iced_x86::Code::{self, *};
use iced_x86::Mnemonic;

pub struct ByLane([Code; 4]);

impl ByLane {
    pub fn of(&self, ty: Type) -> Option<Code> {
        Some(self.0[ty.lane_type().bytes().ilog2() as usize]).filter(|code| *code != INVALID)
    }

    /// The bytes in a lane of `code`, if it is in this row.
    pub fn lane_bytes(&self, code: Code) -> Option<u32> {
        Some(1 << self.0.iter().position(|it| *it == code)?)
    }
}

macro_rules! rows {
    ($($name:ident: $($code:ident)*;)*) => {
        $(pub const $name: ByLane = ByLane([$($code),*]);)*
    };
}

rows! {
    ADD: VEX_Vpaddb_ymm_ymm_ymmm256 VEX_Vpaddw_ymm_ymm_ymmm256 VEX_Vpaddd_ymm_ymm_ymmm256 VEX_Vpaddq_ymm_ymm_ymmm256;
    SUBTRACT: VEX_Vpsubb_ymm_ymm_ymmm256 VEX_Vpsubw_ymm_ymm_ymmm256 VEX_Vpsubd_ymm_ymm_ymmm256 VEX_Vpsubq_ymm_ymm_ymmm256;
    MULTIPLY: INVALID VEX_Vpmullw_ymm_ymm_ymmm256 VEX_Vpmulld_ymm_ymm_ymmm256 INVALID;
    ADD_SIGNED: VEX_Vpaddsb_ymm_ymm_ymmm256 VEX_Vpaddsw_ymm_ymm_ymmm256 INVALID INVALID;
    ADD_UNSIGNED: VEX_Vpaddusb_ymm_ymm_ymmm256 VEX_Vpaddusw_ymm_ymm_ymmm256 INVALID INVALID;
    SUBTRACT_SIGNED: VEX_Vpsubsb_ymm_ymm_ymmm256 VEX_Vpsubsw_ymm_ymm_ymmm256 INVALID INVALID;
    SUBTRACT_UNSIGNED: VEX_Vpsubusb_ymm_ymm_ymmm256 VEX_Vpsubusw_ymm_ymm_ymmm256 INVALID INVALID;
    AVERAGE: VEX_Vpavgb_ymm_ymm_ymmm256 VEX_Vpavgw_ymm_ymm_ymmm256 INVALID INVALID;
    ABSOLUTE: VEX_Vpabsb_ymm_ymmm256 VEX_Vpabsw_ymm_ymmm256 VEX_Vpabsd_ymm_ymmm256 INVALID;
    LEAST_SIGNED: VEX_Vpminsb_ymm_ymm_ymmm256 VEX_Vpminsw_ymm_ymm_ymmm256 VEX_Vpminsd_ymm_ymm_ymmm256 INVALID;
    LEAST_UNSIGNED: VEX_Vpminub_ymm_ymm_ymmm256 VEX_Vpminuw_ymm_ymm_ymmm256 VEX_Vpminud_ymm_ymm_ymmm256 INVALID;
    GREATEST_SIGNED: VEX_Vpmaxsb_ymm_ymm_ymmm256 VEX_Vpmaxsw_ymm_ymm_ymmm256 VEX_Vpmaxsd_ymm_ymm_ymmm256 INVALID;
    GREATEST_UNSIGNED: VEX_Vpmaxub_ymm_ymm_ymmm256 VEX_Vpmaxuw_ymm_ymm_ymmm256 VEX_Vpmaxud_ymm_ymm_ymmm256 INVALID;
    EQUAL: VEX_Vpcmpeqb_ymm_ymm_ymmm256 VEX_Vpcmpeqw_ymm_ymm_ymmm256 VEX_Vpcmpeqd_ymm_ymm_ymmm256 VEX_Vpcmpeqq_ymm_ymm_ymmm256;
    GREATER: VEX_Vpcmpgtb_ymm_ymm_ymmm256 VEX_Vpcmpgtw_ymm_ymm_ymmm256 VEX_Vpcmpgtd_ymm_ymm_ymmm256 VEX_Vpcmpgtq_ymm_ymm_ymmm256;
    SHIFT_LEFT: INVALID VEX_Vpsllw_ymm_ymm_imm8 VEX_Vpslld_ymm_ymm_imm8 VEX_Vpsllq_ymm_ymm_imm8;
    SHIFT_RIGHT: INVALID VEX_Vpsrlw_ymm_ymm_imm8 VEX_Vpsrld_ymm_ymm_imm8 VEX_Vpsrlq_ymm_ymm_imm8;
    SHIFT_SIGNED: INVALID VEX_Vpsraw_ymm_ymm_imm8 VEX_Vpsrad_ymm_ymm_imm8 INVALID;
    EACH_LEFT: INVALID INVALID VEX_Vpsllvd_ymm_ymm_ymmm256 VEX_Vpsllvq_ymm_ymm_ymmm256;
    EACH_RIGHT: INVALID INVALID VEX_Vpsrlvd_ymm_ymm_ymmm256 VEX_Vpsrlvq_ymm_ymm_ymmm256;
    EACH_SIGNED: INVALID INVALID VEX_Vpsravd_ymm_ymm_ymmm256 INVALID;
    BROADCAST: VEX_Vpbroadcastb_ymm_xmmm8 VEX_Vpbroadcastw_ymm_xmmm16 VEX_Vpbroadcastd_ymm_xmmm32 VEX_Vpbroadcastq_ymm_xmmm64;
    // These are by the width of their operands' lanes.
    ZIP_LOW: VEX_Vpunpcklbw_ymm_ymm_ymmm256 VEX_Vpunpcklwd_ymm_ymm_ymmm256 VEX_Vpunpckldq_ymm_ymm_ymmm256 VEX_Vpunpcklqdq_ymm_ymm_ymmm256;
    ZIP_HIGH: VEX_Vpunpckhbw_ymm_ymm_ymmm256 VEX_Vpunpckhwd_ymm_ymm_ymmm256 VEX_Vpunpckhdq_ymm_ymm_ymmm256 VEX_Vpunpckhqdq_ymm_ymm_ymmm256;
    EXTEND_SIGNED: VEX_Vpmovsxbw_ymm_xmmm128 VEX_Vpmovsxwd_ymm_xmmm128 VEX_Vpmovsxdq_ymm_xmmm128 INVALID;
    EXTEND_UNSIGNED: VEX_Vpmovzxbw_ymm_xmmm128 VEX_Vpmovzxwd_ymm_xmmm128 VEX_Vpmovzxdq_ymm_xmmm128 INVALID;
    PACK_SIGNED: INVALID VEX_Vpacksswb_ymm_ymm_ymmm256 VEX_Vpackssdw_ymm_ymm_ymmm256 INVALID;
    PACK_UNSIGNED: INVALID VEX_Vpackuswb_ymm_ymm_ymmm256 VEX_Vpackusdw_ymm_ymm_ymmm256 INVALID;

    FLOAT_ADD: INVALID INVALID VEX_Vaddps_ymm_ymm_ymmm256 VEX_Vaddpd_ymm_ymm_ymmm256;
    FLOAT_SUBTRACT: INVALID INVALID VEX_Vsubps_ymm_ymm_ymmm256 VEX_Vsubpd_ymm_ymm_ymmm256;
    FLOAT_MULTIPLY: INVALID INVALID VEX_Vmulps_ymm_ymm_ymmm256 VEX_Vmulpd_ymm_ymm_ymmm256;
    FLOAT_DIVIDE: INVALID INVALID VEX_Vdivps_ymm_ymm_ymmm256 VEX_Vdivpd_ymm_ymm_ymmm256;
    FLOAT_LEAST: INVALID INVALID VEX_Vminps_ymm_ymm_ymmm256 VEX_Vminpd_ymm_ymm_ymmm256;
    FLOAT_GREATEST: INVALID INVALID VEX_Vmaxps_ymm_ymm_ymmm256 VEX_Vmaxpd_ymm_ymm_ymmm256;
    FLOAT_COMPARE: INVALID INVALID VEX_Vcmpps_ymm_ymm_ymmm256_imm8 VEX_Vcmppd_ymm_ymm_ymmm256_imm8;
    MULTIPLY_ADD: INVALID INVALID VEX_Vfmadd213ps_ymm_ymm_ymmm256 VEX_Vfmadd213pd_ymm_ymm_ymmm256;
    ROOT: INVALID INVALID VEX_Vsqrtps_ymm_ymmm256 VEX_Vsqrtpd_ymm_ymmm256;
    ROUND: INVALID INVALID VEX_Vroundps_ymm_ymmm256_imm8 VEX_Vroundpd_ymm_ymmm256_imm8;
}

pub const AND: Code = VEX_Vpand_ymm_ymm_ymmm256;
/// The first operand is the one that is inverted.
pub const NOT_AND: Code = VEX_Vpandn_ymm_ymm_ymmm256;
pub const OR: Code = VEX_Vpor_ymm_ymm_ymmm256;
pub const XOR: Code = VEX_Vpxor_ymm_ymm_ymmm256;
pub const PICK_BYTES: Code = VEX_Vpshufb_ymm_ymm_ymmm256;
/// The first operand is the unsigned one.
pub const BYTE_DOT: Code = VEX_Vpmaddubsw_ymm_ymm_ymmm256;
pub const WORD_DOT: Code = VEX_Vpmaddwd_ymm_ymm_ymmm256;
pub const FROM_HALVES: Code = VEX_Vcvtph2ps_ymm_xmmm128;
pub const TO_HALVES: Code = VEX_Vcvtps2ph_xmmm128_ymm_imm8;
pub const PICK_QUARTERS: Code = VEX_Vpermq_ymm_ymmm256_imm8;
pub const BLEND: Code = VEX_Vpblendd_ymm_ymm_ymmm256_imm8;

/// The row that does exactly what `opcode` does, by the type of its first operand.
pub fn plain(opcode: Opcode) -> Option<ByLane> {
    use Opcode::*;
    Some(match opcode {
        Iadd => ADD,
        Isub => SUBTRACT,
        Imul => MULTIPLY,
        SaddSat => ADD_SIGNED,
        UaddSat => ADD_UNSIGNED,
        SsubSat => SUBTRACT_SIGNED,
        UsubSat => SUBTRACT_UNSIGNED,
        AvgRound => AVERAGE,
        Iabs => ABSOLUTE,
        Smin => LEAST_SIGNED,
        Umin => LEAST_UNSIGNED,
        Smax => GREATEST_SIGNED,
        Umax => GREATEST_UNSIGNED,
        Snarrow => PACK_SIGNED,
        Unarrow => PACK_UNSIGNED,
        Band => ByLane([AND; 4]),
        Bor => ByLane([OR; 4]),
        Bxor => ByLane([XOR; 4]),
        X86Pshufb => ByLane([PICK_BYTES; 4]),
        X86Pmulhrsw => ByLane([VEX_Vpmulhrsw_ymm_ymm_ymmm256; 4]),
        Fadd => FLOAT_ADD,
        Fsub => FLOAT_SUBTRACT,
        Fmul => FLOAT_MULTIPLY,
        Fdiv => FLOAT_DIVIDE,
        Fma => MULTIPLY_ADD,
        Sqrt => ROOT,
        _ => return None,
    })
}

/// The shift that takes an amount for each lane, and the bytes in a lane.
pub fn shift_of_each(code: Code) -> Option<(Code, u32)> {
    let rows = [
        (SHIFT_LEFT, EACH_LEFT),
        (SHIFT_RIGHT, EACH_RIGHT),
        (SHIFT_SIGNED, EACH_SIGNED),
    ];
    rows.into_iter().find_map(|(all, each)| {
        let bytes = all.lane_bytes(code)?;
        Some((each.of(Type::int_with_byte_size(bytes as u16)?)?, bytes))
    })
}

/// Whether its first two operands may trade places. Which of two NaNs survives is left open.
pub fn commutes(code: Code) -> bool {
    let rows = [
        ADD,
        MULTIPLY,
        ADD_SIGNED,
        ADD_UNSIGNED,
        AVERAGE,
        LEAST_SIGNED,
        LEAST_UNSIGNED,
        GREATEST_SIGNED,
        GREATEST_UNSIGNED,
        EQUAL,
        FLOAT_ADD,
        FLOAT_MULTIPLY,
        MULTIPLY_ADD,
    ];
    [AND, OR, XOR, WORD_DOT].contains(&code)
        || matches!(
            code.mnemonic(),
            Mnemonic::Vpmulhw | Mnemonic::Vpmulhuw | Mnemonic::Vpmuldq | Mnemonic::Vpmuludq
        )
        || rows.iter().any(|row| row.0.contains(&code))
}

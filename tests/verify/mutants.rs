//! Changes one instruction of a proved function at a time, and counts how often that is refused.
//!
//! A mutant that is still proved must be harmless for a reason that this test finds by itself.
//! Any other counts as a fault that was missed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use anyhow::{Result, ensure};
use cargo_wasm_native::abi::TrapCode::{self, *};
use cargo_wasm_native::abi::context::{GUARD_BYTES, RESERVED_BYTES};
use cargo_wasm_native::compiler::ir::{Stub, Symbol};
use cargo_wasm_native::compiler::verify::{Sandbox, Subject, verify};
use fastrand::Rng;
use iced_x86::{Code as Opcode, FlowControl, Formatter, Instruction, Mnemonic, OpKind, Register};

use crate::intervals::{self, Interval, State};
use crate::listing::{Holder, Listing, encode, holder, writes};
use crate::modules;

/// How many mutants of each kind a function gets at most.
const EACH: usize = 6;
/// Each mutant takes a proof of its whole function, so longer ones are left out.
const LONGEST: usize = 1 << 13;

struct Mutant {
    new: Instruction,
    /// Why it does no harm, if that can be seen.
    excuse: Option<&'static str>,
}

type Mutation = fn(&Listing<'_>, &Instruction, &State, &mut Rng) -> Option<Mutant>;

const MUTATIONS: &[(&str, Mutation)] = &[
    ("extension dropped", drop_extension),
    ("extension made signed", sign_extension),
    ("check removed", remove_check),
    ("claim removed", remove_claim),
    ("base swapped", swap_base),
    ("displacement enlarged", enlarge_displacement),
    ("jump moved", move_jump),
];

const REFUSED: &str = "refused";
const MISSED: &str = "missed";

pub fn run() -> Result<()> {
    let counts = Mutex::new(BTreeMap::<_, usize>::new());
    for configuration in modules::configurations("default explicit") {
        for (name, bytes) in modules::find("tests/verify/modules")? {
            modules::examine(&bytes, &configuration, &|sandbox, subjects| {
                for outcome in mutate(&name, sandbox, subjects[0]) {
                    *counts.lock().unwrap().entry(outcome).or_default() += 1;
                }
            })?;
        }
    }
    let counts = counts.into_inner()?;
    for ((kind, outcome), count) in &counts {
        println!("{count:7}  {kind}: {outcome}");
    }
    for (kind, _) in MUTATIONS {
        ensure!(
            counts.contains_key(&(kind, REFUSED)),
            "no {kind} was refused"
        );
    }
    let total = |wanted| -> usize {
        let matching = counts.iter().filter(|((_, outcome), _)| *outcome == wanted);
        matching.map(|(_, count)| count).sum()
    };
    let (refused, missed) = (total(REFUSED), total(MISSED));
    let all: usize = counts.values().sum();
    println!("{all} mutants: {refused} refused, {missed} missed, the rest harmless");
    ensure!(100 * missed <= refused + missed, "over 1% were missed");
    Ok(())
}

/// The kind and the outcome of each of a function's mutants.
fn mutate(
    name: &str,
    sandbox: &Sandbox<'_>,
    subject: Subject<'_>,
) -> Vec<(&'static str, &'static str)> {
    let is_proved = |code: &_| verify(sandbox, &[Subject { code, ..subject }]).is_ok();
    let fits = subject.code.bytes.len() <= LONGEST && is_proved(subject.code);
    let Some(listing) = fits.then(|| Listing::new(subject.code)).flatten() else {
        return Vec::new();
    };
    let memory = (sandbox.env.module.memories.first()).filter(|_| sandbox.env.layout.holds_memory);
    let length = memory.filter(|it| !it.is_64).map(|it| {
        let bytes = |pages: u64| i128::from(pages) << it.page_size_log2;
        Interval(bytes(it.minimum), it.maximum.map_or(1 << 32, bytes))
    });
    let (states, nothing_known) = (intervals::states(&listing, length), State::default());
    let mut rng = Rng::with_seed(subject.code.body_offset.into());
    let (mut outcomes, mut order) = (Vec::new(), Vec::from_iter(listing.instructions.values()));
    order.retain(|it| listing.relocation(it).is_none() && !it.is_ip_rel_memory_operand());
    for (kind, mutation) in MUTATIONS {
        rng.shuffle(&mut order);
        let mutants = order.iter().filter_map(|old| {
            let state = states.get(&old.ip());
            let Mutant { new, excuse } =
                mutation(&listing, old, state.unwrap_or(&nothing_known), &mut rng)?;
            let excuse = state.map_or(Some("it can never run"), |_| excuse);
            let bytes = encode(&new)?;
            let moves = bytes.len() > old.len();
            let code = listing.with(old, &bytes, moves)?;
            if moves {
                let own = &subject.code.bytes[old.ip() as usize..old.next_ip() as usize];
                // Moving it must not be what is refused.
                is_proved(&listing.with(old, own, true)?).then_some(())?;
            }
            let outcome = if is_proved(&code) {
                excuse.unwrap_or(MISSED)
            } else {
                REFUSED
            };
            if outcome == MISSED {
                let (symbol, at, mut text) = (code.symbol, old.ip(), String::new());
                iced_x86::IntelFormatter::new().format(&new, &mut text);
                println!("missed {name} {symbol:?}: {kind} at {at:#x}: {text}");
            }
            Some((*kind, outcome))
        });
        outcomes.extend(mutants.take(EACH));
    }
    outcomes
}

fn accesses_memory(inst: &Instruction) -> bool {
    let is_address = matches!(inst.mnemonic(), Mnemonic::Lea | Mnemonic::Nop);
    !is_address && inst.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// The bits that `inst` extends with zeros, and the access that then takes the result as its index.
fn extended_index(listing: &Listing<'_>, inst: &Instruction) -> Option<(u32, Instruction)> {
    let is_move = matches!(inst.mnemonic(), Mnemonic::Mov | Mnemonic::Movzx);
    let is_wide = inst.op0_register().is_gpr32() || inst.mnemonic() == Mnemonic::Movzx;
    (is_move && is_wide && inst.try_immediate(1).is_err()).then_some(())?;
    let index = inst.op0_register().full_register();
    let is_use = |it: &Instruction| accesses_memory(it) && it.memory_index() == index;
    let ends = |it: &&Instruction| {
        is_use(it) || writes(it, Holder::Register(index)) || it.flow_control() != FlowControl::Next
    };
    let access = listing.run_after(inst).find(ends).filter(|it| is_use(it))?;
    let bytes = inst.op1_register().size().max(inst.memory_size().size());
    Some((8 * bytes as u32, *access))
}

/// The same operands for an opcode that writes 64 bits, and reads them if `whole`.
fn widened(inst: &Instruction, opcode: Opcode, whole: bool) -> Instruction {
    let mut new = *inst;
    new.set_code(opcode);
    new.set_op0_register(inst.op0_register().full_register());
    if whole && inst.op1_kind() == OpKind::Register {
        new.set_op1_register(inst.op1_register().full_register());
    }
    new
}

fn largest_source(inst: &Instruction, state: &State) -> i128 {
    holder(inst, 1).map_or(u64::MAX.into(), |it| state.of(it).1)
}

fn drop_extension(
    listing: &Listing<'_>,
    inst: &Instruction,
    state: &State,
    _: &mut Rng,
) -> Option<Mutant> {
    if inst.segment_prefix() == Register::GS {
        let mut new = *inst;
        new.set_memory_base(inst.memory_base().full_register());
        new.set_memory_index(inst.memory_index().full_register());
        new.set_memory_displacement64(inst.memory_displacement32() as i32 as u64);
        return Some(Mutant { new, excuse: None });
    }
    extended_index(listing, inst)?;
    Some(Mutant {
        new: widened(inst, Opcode::Mov_r64_rm64, true),
        excuse: (largest_source(inst, state) <= 1 << 32).then_some("the value is small already"),
    })
}

fn sign_extension(
    listing: &Listing<'_>,
    inst: &Instruction,
    state: &State,
    _: &mut Rng,
) -> Option<Mutant> {
    let (bits, access) = extended_index(listing, inst)?;
    let opcode = match bits {
        8 => Opcode::Movsx_r64_rm8,
        16 => Opcode::Movsx_r64_rm16,
        _ => Opcode::Movsxd_r64_rm32,
    };
    let lowest = i64::from(access.memory_index_scale()) << (bits - 1);
    let excuse = match access.memory_displacement64() as i64 >= lowest {
        true => Some("the displacement outweighs any negative index"),
        false => {
            (largest_source(inst, state) >> (bits - 1) == 0).then_some("the sign bit is clear")
        }
    };
    let new = widened(inst, opcode, false);
    Some(Mutant { new, excuse })
}

/// The trap that the code at this offset raises at once.
fn trap_at(listing: &Listing<'_>, offset: u64) -> Option<TrapCode> {
    let first = &listing.instructions[&offset];
    let mut run = [first].into_iter().chain(listing.run_after(first));
    let end = run.find(|it| it.flow_control() != FlowControl::Next)?;
    match listing.relocation(end).map(|it| it.target) {
        Some(Symbol::Stub(Stub::Raise(code))) => Some(code),
        _ => {
            let mut sites = listing.code.sites.iter();
            let site = sites.find(|it| u64::from(it.code_offset) == end.ip());
            site.filter(|_| end.code() == Opcode::Ud2)?.trap
        }
    }
}

fn remove_check(
    listing: &Listing<'_>,
    inst: &Instruction,
    _: &State,
    _: &mut Rng,
) -> Option<Mutant> {
    inst.is_jcc_short_or_near().then_some(())?;
    let trap = trap_at(listing, inst.near_branch64())?;
    let guards = [
        MemoryOutOfBounds,
        TableOutOfBounds,
        StackLimit,
        NullReference,
    ];
    let guards_call = [UninitializedElement, IndirectCallTypeMismatch];
    (guards.contains(&trap) || guards_call.contains(&trap)).then_some(())?;
    // A builtin's status is compared with a constant, and only reports an interruption.
    let (_, before) = listing.instructions.range(..inst.ip()).next_back()?;
    (trap != StackLimit || before.op_kinds().all(|it| it != OpKind::Immediate8to64))
        .then_some(())?;
    let mut run = listing.run_after(inst);
    let is_masked = run.any(|it| it.flow_control() == FlowControl::Next && is_conditional(it));
    let excuse = match () {
        () if only_traps(listing, inst.next_ip(), 4) => Some("every way from there traps"),
        () if is_masked && trap != StackLimit => Some("a conditional move clamps the index too"),
        () => None,
    };
    let new = Instruction::with(Opcode::Nopd);
    Some(Mutant { new, excuse })
}

/// The end of the claim of `gs` that starts with this instruction.
fn claim_end(listing: &Listing<'_>, inst: &Instruction) -> Option<u64> {
    let [skip, call] = listing.run_after(inst).take(2).collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_claim = [inst, skip, call].map(|it| it.code())
        == [Opcode::Cmp_rm8_imm8, Opcode::Jne_rel8_64, Opcode::Call_rm64];
    (is_claim && call.memory_base() == Register::R15).then(|| call.next_ip())
}

fn remove_claim(
    listing: &Listing<'_>,
    inst: &Instruction,
    _: &State,
    _: &mut Rng,
) -> Option<Mutant> {
    let end = claim_end(listing, inst)?;
    let (mut pending, mut seen, mut is_used) = (vec![end], BTreeSet::new(), false);
    while let Some(at) = pending.pop() {
        let inst = &listing.instructions[&at];
        is_used |= inst.has_segment_prefix();
        if seen.insert(at)
            && inst.mnemonic() != Mnemonic::Call
            && claim_end(listing, inst).is_none()
        {
            pending.extend(listing.successors(inst)?);
        }
    }
    let excuse = match () {
        () if !is_used => Some("nothing uses `gs` before the next claim"),
        () => listing
            .is_claimed(inst.ip(), |it| claim_end(listing, it))
            .then_some("`gs` is claimed already"),
    };
    let new = Instruction::with_branch(Opcode::Jmp_rel8_64, end).ok()?;
    Some(Mutant {
        new: at_place_of(inst, new),
        excuse,
    })
}

fn at_place_of(old: &Instruction, mut new: Instruction) -> Instruction {
    new.set_ip(old.ip());
    new
}

fn is_conditional(inst: &Instruction) -> bool {
    inst.condition_code() != iced_x86::ConditionCode::None && inst.op_count() == 2
}

/// Whether each way from this offset traps within so many branches, without a store or a call.
fn only_traps(listing: &Listing<'_>, offset: u64, branches: u32) -> bool {
    let inst = &listing.instructions[&offset];
    let goes_on = |to| branches > 0 && only_traps(listing, to, branches - 1);
    match inst.flow_control() {
        _ if listing.relocation(inst).is_some() && trap_at(listing, offset).is_some() => true,
        FlowControl::Exception => true,
        FlowControl::Next if !accesses_memory(inst) => {
            only_traps(listing, inst.next_ip(), branches)
        }
        FlowControl::ConditionalBranch => goes_on(inst.near_branch64()) && goes_on(inst.next_ip()),
        FlowControl::UnconditionalBranch if listing.relocation(inst).is_none() => {
            goes_on(inst.near_branch64())
        }
        _ => false,
    }
}

fn is_context(listing: &Listing<'_>, register: Register, at: u64) -> bool {
    let origins = listing.origins(Holder::Register(register), at);
    origins
        .iter()
        .all(|it| matches!(it, Err(Holder::Register(Register::R15))))
}

fn swap_base(
    listing: &Listing<'_>,
    inst: &Instruction,
    _: &State,
    rng: &mut Rng,
) -> Option<Mutant> {
    use Register::*;
    let base = rng.choice([
        RAX, RCX, RDX, RBX, RSI, RDI, R8, R9, R10, R11, R12, R13, R14,
    ])?;
    (accesses_memory(inst) && base != inst.memory_base()).then_some(())?;
    let mut new = *inst;
    if inst.has_segment_prefix() {
        new.set_segment_prefix(rng.choice([None, FS])?);
        return Some(Mutant {
            new,
            excuse: Option::None,
        });
    }
    new.set_memory_base(base);
    new.set_memory_displ_size(inst.memory_displ_size().max(1));
    let is_copy = [base, inst.memory_base()].map(|it| is_context(listing, it, inst.ip()));
    let excuse = (is_copy == [true; 2]).then_some("both registers hold the context");
    Some(Mutant { new, excuse })
}

fn enlarge_displacement(
    listing: &Listing<'_>,
    inst: &Instruction,
    state: &State,
    rng: &mut Rng,
) -> Option<Mutant> {
    // Any displacement in `gs` wraps, and so is no fault.
    (accesses_memory(inst) && !inst.has_segment_prefix()).then_some(())?;
    let offset = inst
        .memory_displacement64()
        .wrapping_add(rng.u64(GUARD_BYTES..1 << 30));
    let mut new = *inst;
    new.set_memory_displacement64(offset);
    new.set_memory_displ_size(8);
    let Interval(_, end) = state.address(&new, |it| is_context(listing, it, inst.ip()));
    let is_inside = end + 32 <= (RESERVED_BYTES + GUARD_BYTES).into();
    let excuse = is_inside.then_some("the index is small, so it stays in the reservation");
    Some(Mutant { new, excuse })
}

/// To a place nearby at which no instruction starts.
fn move_jump(
    listing: &Listing<'_>,
    inst: &Instruction,
    _: &State,
    rng: &mut Rng,
) -> Option<Mutant> {
    (inst.is_jcc_short_or_near() || inst.is_jmp_short_or_near()).then_some(())?;
    let target = inst.near_branch64().checked_add_signed(rng.i64(-16..=16))?;
    (!listing.instructions.contains_key(&target)).then_some(())?;
    let mut new = *inst;
    new.set_near_branch64(target);
    Some(Mutant { new, excuse: None })
}

//! Moves the scale and the constant part of an index into the address mode.
//!
//! before: `i32.load ((x << 24 >> 22) + 1024)`    after: `[base + zext8(x) * 4 + 1024]`
//!
//! `(x << L) >> R` with 0 < R < L is the low bits of `x`, extended and scaled by L - R. So are
//! `(x & 255) << 2`, `(x << 2) & 1020` and `extend8_s(x) << 2`. Accesses share one extension of
//! each value and sign, and on x86-64 an index that was just loaded is extended by that load.
//!
//! Sound because the address stays the same number. The new index equals the old one modulo 2³²,
//! and its range shows that it lies where they are simply equal. A 64-bit sum wraps as the host's
//! does.
//!
//! Nothing is rewritten that an address does not claim. Declines where the sum may wrap, where
//! anything but such addresses needs the arithmetic, for R ≥ L, which is a cast or a bit-field,
//! and for a scale that the CPU lacks: above 8 on x86-64, other than the access's size on aarch64.

mod extend;
mod terms;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Value};

use crate::compiler::ir::analysis::{Access, Flow, Ranges, use_counts};
use crate::compiler::ir::build::set_address;
use crate::compiler::ir::dead_code::remove_dead;
use crate::compiler::ir::matching::{definition, is_pure};
use crate::compiler::passes::Unit;
use extend::Extensions;
use terms::Addresses;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (env, func, arch) = (unit.env, &mut *unit.func, unit.cpu.arch());
    let flow = Flow::new(func);
    let (mut ranges, mut candidates) = (None, Vec::new());
    for inst in flow.forward().flat_map(|it| func.layout.block_insts(it)) {
        let Some(access) = Access::of(env, func, inst) else {
            continue;
        };
        let forms = terms::forms(func, arch, &access, &mut |value| {
            let analyse = || Ranges::new(env, func, &flow).with_accesses(env, func);
            ranges.get_or_insert_with(analyse).at(func, value, inst)
        });
        if forms.iter().any(|(_, form)| form.is_some()) {
            candidates.push((access, forms));
        }
    }
    let mut count = 0;
    if !candidates.is_empty() {
        count += claim(func, &flow, &candidates);
    }
    count + extend::while_loading(func, arch)
}

/// Gives each access the furthest of its forms that frees all the arithmetic on the way there.
fn claim(func: &mut Function, flow: &Flow, found: &[(Access, Addresses)]) -> u64 {
    let mut uses = use_counts(func);
    // What would be left if every access took its furthest form.
    for (_, forms) in found {
        let furthest = forms.iter().rev().find_map(|(_, form)| *form);
        uses[furthest.expect("it has one").term.source()] += 1;
    }
    for (access, _) in found {
        release(func, &mut uses, access.spelled.address);
    }

    let (mut extensions, mut count) = (Extensions::new(func, flow), 0);
    for (access, forms) in found {
        let freed = forms
            .iter()
            .take_while(|(bypassed, _)| uses[*bypassed] == 0);
        let Some((bypassed, form)) = freed.filter_map(|(it, form)| Some((*it, (*form)?))).last()
        else {
            continue;
        };
        let innermost = func.dfg.value_def(bypassed).unwrap_inst();
        let address = extensions.address(func, access, &form, innermost);
        set_address(func, access.inst, address, form.offset);
        count += 1;
    }
    if count > 0 {
        // Lowering skips unused arithmetic, but would not fold a load that such arithmetic names.
        remove_dead(func);
    }
    count
}

/// Takes one use from `value`, and from the operands of whatever arithmetic that leaves unused.
fn release(func: &Function, uses: &mut SecondaryMap<Value, u32>, value: Value) {
    let mut pending = smallvec::SmallVec::<[Value; 8]>::from_slice(&[value]);
    while let Some(value) = pending.pop() {
        uses[value] -= 1;
        let unused = definition(func, value).filter(|_| uses[value] == 0);
        if let Some((inst, _)) = unused
            .filter(|(inst, _)| is_pure(func, *inst) && func.dfg.inst_results(*inst).len() == 1)
        {
            pending.extend_from_slice(func.dfg.inst_args(inst));
        }
    }
}

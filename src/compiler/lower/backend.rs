//! Cranelift, set up for one CPU variant.

use cranelift_codegen::ir::{Function, Opcode};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use crate::compiler::ir::analysis::instructions;
use crate::target::{Arch, Cpu, Target};

/// One of Cranelift's register allocators.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Allocator {
    Backtracking,
    /// Gives a *sketch*, which is only good for `reallocate`: however large its frame, it does not
    /// probe the stack.
    SinglePass,
}

pub struct Backend {
    pub cpu: Cpu,
    /// Whether the object gets an `.eh_frame` or a `.pdata`.
    pub has_frame_table: bool,
    pub optimizing: OwnedTargetIsa,
    /// This does not optimise, so it cannot undo the late passes.
    pub lowering: OwnedTargetIsa,
    /// The same with [`Allocator::SinglePass`].
    pub sketching: OwnedTargetIsa,
    /// Whether so few CPUs will run its code that compile time comes first.
    pub is_hurried: bool,
    /// The lesser variant whose code is to be made along with this one's.
    pub baseline: Option<Box<Self>>,
}

impl Backend {
    pub fn new(target: &Target, cpu: Cpu, verify: bool) -> Self {
        let has_frame_table = !target.is_apple();
        let is_x86 = cpu.arch() == Arch::X86_64;
        let build = |opt_level, allocator| {
            const KNOWN: &str = "the pinned Cranelift has this setting";
            let mut flags = settings::builder();
            flags.set("opt_level", opt_level).expect(KNOWN);
            let (is_sketch, algorithm) = match allocator {
                Allocator::Backtracking => (false, "backtracking"),
                Allocator::SinglePass => (true, "single_pass"),
            };
            flags.set("regalloc_algorithm", algorithm).expect(KNOWN);
            flags.set("probestack_strategy", "inline").expect(KNOWN);
            for (name, is_on) in [
                ("enable_verifier", verify),
                ("is_pic", true),
                ("enable_pinned_reg", is_x86),
                ("use_colocated_libcalls", true),
                ("preserve_frame_pointers", true),
                ("enable_multi_ret_implicit_sret", true),
                ("enable_probestack", !is_sketch),
                ("regalloc_checker", verify && is_sketch),
                ("unwind_info", has_frame_table && !is_x86),
            ] {
                flags.set(name, &is_on.to_string()).expect(KNOWN);
            }
            let mut isa =
                isa::lookup(target.code_triple()).expect("both architectures are built in");
            features(cpu)
                .iter()
                .for_each(|feature| isa.enable(feature).expect(KNOWN));
            isa.finish(settings::Flags::new(flags))
                .expect("the settings agree")
        };
        Self {
            cpu,
            has_frame_table,
            optimizing: build("speed", Allocator::Backtracking),
            lowering: build("none", Allocator::Backtracking),
            sketching: build("none", Allocator::SinglePass),
            is_hurried: false,
            baseline: None,
        }
    }

    /// Whether lowering is sure to use none of this variant's [`features`] for `func`.
    pub fn lowers_as_baseline(&self, func: &Function) -> bool {
        use Opcode::{AtomicCas, AtomicRmw, IaddPairwise};
        let may_differ = |opcode| matches!(opcode, AtomicCas | AtomicRmw | IaddPairwise);
        self.cpu == Cpu::Armv8Dot
            && !instructions(func).any(|inst| may_differ(func.dfg.insts[inst].opcode()))
    }
}

fn features(cpu: Cpu) -> &'static [&'static str] {
    match cpu {
        Cpu::X86_64 | Cpu::Armv8 => &[],
        // The preset leaves AVX itself out.
        Cpu::X86_64V3 => &["x86-64-v3", "has_avx"],
        Cpu::Armv8Dot => &["has_dotprod", "has_lse"],
    }
}

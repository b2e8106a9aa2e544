//! Cranelift, set up for one CPU variant.

use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use crate::target::{Arch, Cpu, Target};

pub struct Backend {
    pub cpu: Cpu,
    /// Whether the object gets an `.eh_frame`.
    pub has_frame_table: bool,
    optimizing: OwnedTargetIsa,
    /// This does not optimise, so it cannot undo the late passes.
    lowering: OwnedTargetIsa,
}

impl Backend {
    pub fn new(target: &Target, cpu: Cpu, verify: bool) -> Self {
        let has_frame_table = !target.is_macos();
        let build = |opt_level| {
            const KNOWN: &str = "the pinned Cranelift has this setting";
            let mut flags = settings::builder();
            for (name, value) in [
                ("opt_level", opt_level),
                ("enable_verifier", if verify { "true" } else { "false" }),
                ("is_pic", "true"),
                (
                    "enable_pinned_reg",
                    if cpu.arch() == Arch::X86_64 {
                        "true"
                    } else {
                        "false"
                    },
                ),
                ("use_colocated_libcalls", "true"),
                ("preserve_frame_pointers", "true"),
                ("enable_multi_ret_implicit_sret", "true"),
                ("enable_probestack", "true"),
                ("probestack_strategy", "inline"),
                (
                    "unwind_info",
                    if has_frame_table && cpu.arch() == Arch::Aarch64 {
                        "true"
                    } else {
                        "false"
                    },
                ),
            ] {
                flags.set(name, value).expect(KNOWN);
            }
            let mut isa =
                isa::lookup(target.triple().clone()).expect("both architectures are built in");
            features(cpu)
                .iter()
                .for_each(|feature| isa.enable(feature).expect(KNOWN));
            isa.finish(settings::Flags::new(flags))
                .expect("the settings agree")
        };
        Self {
            cpu,
            has_frame_table,
            optimizing: build("speed"),
            lowering: build("none"),
        }
    }

    pub fn optimizing(&self) -> &dyn TargetIsa {
        &*self.optimizing
    }

    pub fn lowering(&self) -> &OwnedTargetIsa {
        &self.lowering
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

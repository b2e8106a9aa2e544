//! Collects a module's variants into one object file with one global symbol.

use std::collections::BTreeMap;

use anyhow::Result;
use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_module::{FuncId, Linkage, Module as _, ModuleReloc, ModuleRelocTarget};
use cranelift_object::{ObjectBuilder, ObjectModule};

use super::Variant;
use super::debug::DebugInfo;
use super::descriptor::{self, Data};
use super::unwind::FrameTable;
use crate::compiler::ir::{Plan, Symbol};
use crate::compiler::lower::Code;
use crate::wasm::Module;
use crate::wasm::dwarf::Dwarf;

/// An aarch64 branch reaches 128 MiB. Past this, each function gets a section of its own,
/// between which the linker can put veneers.
const ONE_SECTION_BYTES: usize = 96 << 20;

pub struct Object<'a> {
    pub isa: OwnedTargetIsa,
    pub module: &'a Module<'a>,
    pub plan: &'a Plan,
    /// What to call each function in a debugger.
    pub names: &'a BTreeMap<u32, String>,
    /// The encoded [`ModuleInfo`](crate::abi::info::ModuleInfo).
    pub info: Vec<u8>,
    pub symbol: &'a str,
    /// The module's, if debuggers are to get it.
    pub dwarf: Option<&'a Dwarf<'a>>,
}

impl Object<'_> {
    pub fn write(self, variants: Vec<Variant>) -> Result<Vec<u8>> {
        let code_bytes: usize = variants
            .iter()
            .flat_map(|variant| &variant.code)
            .map(|code| code.bytes.len())
            .sum();
        let mut builder = ObjectBuilder::new(
            self.isa.clone(),
            self.symbol,
            cranelift_module::default_libcall_names(),
        )?;
        let is_aarch64 = matches!(
            self.isa.triple().architecture,
            target_lexicon::Architecture::Aarch64(_)
        );
        builder.per_function_section(is_aarch64 && code_bytes > ONE_SECTION_BYTES);
        let mut object = ObjectModule::new(builder);
        let (mut frames, mut described) = (FrameTable::default(), Data::default());
        let mut debug = DebugInfo::default();
        for variant in variants {
            let ids = self.declare(&mut object, &variant)?;
            let mut targets: BTreeMap<_, _> = ids
                .iter()
                .map(|(symbol, id)| (*symbol, ModuleRelocTarget::from(*id)))
                .collect();
            for (index, entries) in &self.plan.constant_tables {
                let table = descriptor::constant_table(self.module, entries, &ids);
                targets.insert(
                    Symbol::Table(*index),
                    table.define(&mut object, None)?.into(),
                );
            }
            descriptor::variant(
                &mut object,
                &mut described,
                self.module,
                self.plan,
                &variant,
                &ids,
            )?;
            for code in variant.code {
                let relocations = code.relocations.iter().map(|relocation| ModuleReloc {
                    offset: relocation.offset,
                    kind: relocation.kind,
                    name: targets[&relocation.target].clone(),
                    addend: relocation.addend,
                });
                let id = ids[&code.symbol];
                object.define_function_bytes(
                    id,
                    code.alignment.into(),
                    &code.bytes,
                    &relocations.collect::<Vec<_>>(),
                )?;
                self.dwarf
                    .inspect(|it| debug.add(id, &code, self.module, it));
                frames.add(id, code.bytes.len() as u32, code.unwind);
            }
        }
        descriptor::library(&mut object, self.info, described)?
            .define(&mut object, Some(self.symbol))?;
        let mut product = object.finish();
        frames.write(&*self.isa, &mut product)?;
        debug.write(&mut product)?;
        Ok(product.emit()?)
    }

    fn declare(
        &self,
        object: &mut ObjectModule,
        variant: &Variant,
    ) -> Result<BTreeMap<Symbol, FuncId>> {
        // Signatures matter only to code that `cranelift-module` compiles itself.
        let unused = Signature::new(CallConv::Tail);
        let mut declare = |code: &Code| {
            let name = format!("{}.{:?}", self.local_name(code.symbol), variant.cpu);
            Ok((
                code.symbol,
                object.declare_function(&name, Linkage::Local, &unused)?,
            ))
        };
        variant.code.iter().map(&mut declare).collect()
    }

    /// Unique within a variant, and harmless in any tool whatever the module calls its functions.
    fn local_name(&self, symbol: Symbol) -> String {
        let function = |index: u32| {
            let name = self
                .names
                .get(&index)
                .map_or("", String::as_str)
                .trim_start_matches(['.', '_']);
            let tame = |c: char| {
                if c.is_ascii_alphanumeric() || ":<>".contains(c) {
                    c
                } else {
                    '_'
                }
            };
            format!(
                "wasm.{}.{index}",
                name.chars().map(tame).take(120).collect::<String>()
            )
        };
        match symbol {
            Symbol::Function(index) => function(index),
            Symbol::Part { parent, number } => format!("{}.part{number}", function(parent)),
            other => format!("wasm_native.{other:?}")
                .replace('(', ".")
                .replace(')', ""),
        }
    }
}

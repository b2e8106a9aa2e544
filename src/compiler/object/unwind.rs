//! `.eh_frame`, through which debuggers and profilers walk guest frames. Traps and exceptions
//! do not use it, and on Apple's systems those tools follow frame pointers instead.

use anyhow::Result;
use cranelift_codegen::isa::TargetIsa;
use cranelift_module::FuncId;
use cranelift_object::ObjectProduct;
use cranelift_object::object::write::{Relocation, StandardSection};
use cranelift_object::object::{BinaryFormat, RelocationEncoding, RelocationFlags, RelocationKind};
use gimli::write::{
    Address, CallFrameInstruction, EhFrame, EndianVec, FrameDescriptionEntry, RelocateWriter,
    RelocationTarget,
};

use crate::compiler::lower::unwind::{FrameChange, Unwind};

#[derive(Default)]
pub(super) struct FrameTable(Vec<(FuncId, u32, Unwind)>);

impl FrameTable {
    pub fn add(&mut self, function: FuncId, size: u32, info: Option<Unwind>) {
        self.0.extend(info.map(|info| (function, size, info)));
    }

    pub fn write(self, isa: &dyn TargetIsa, product: &mut ObjectProduct) -> Result<()> {
        // GNU's linker fails on an empty `.pdata`.
        if self.0.is_empty() {
            return Ok(());
        }
        if product.object.format() == BinaryFormat::Coff {
            let functions = self.0.iter().map(|(function, size, _)| (*function, *size));
            return super::pdata::write(product, functions);
        }
        let Some(mut common) = isa.create_systemv_cie() else {
            return Ok(());
        };
        common.fde_address_encoding =
            gimli::DwEhPe(gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);
        let mut table = gimli::write::FrameTable::default();
        let common = table.add_cie(common);
        for (symbol, (_, size, info)) in self.0.iter().enumerate() {
            let address = Address::Symbol { symbol, addend: 0 };
            let entry = match info {
                Unwind::Described(changes) => described_entry(address, *size, changes),
                Unwind::FramePointer => frame_pointer_entry(address, *size),
            };
            table.add_fde(common, entry);
        }
        let mut written = EhFrame(Section::default());
        table.write_eh_frame(&mut written)?;
        let section = product.object.section_id(StandardSection::EhFrame);
        let start = product
            .object
            .append_section_data(section, written.0.bytes.slice(), 8);
        for relocation in written.0.relocations {
            let RelocationTarget::Symbol(position) = relocation.target else {
                unreachable!("`.eh_frame` refers only to functions");
            };
            let relocation = Relocation {
                offset: start + relocation.offset as u64,
                symbol: product.function_symbol(self.0[position].0),
                addend: relocation.addend,
                flags: RelocationFlags::Generic {
                    kind: RelocationKind::Relative,
                    encoding: RelocationEncoding::Generic,
                    size: 32,
                },
            };
            product.object.add_relocation(section, relocation)?;
        }
        Ok(())
    }
}

fn described_entry(
    address: Address,
    size: u32,
    changes: &[(u32, FrameChange)],
) -> FrameDescriptionEntry {
    let mut entry = FrameDescriptionEntry::new(address, size);
    for &(at, change) in changes {
        let instruction = match change {
            FrameChange::Height(bytes) => CallFrameInstruction::CfaOffset(bytes as i32),
            FrameChange::Base(register) => {
                CallFrameInstruction::CfaRegister(gimli::Register(register))
            }
            FrameChange::Saved { register, depth } => {
                CallFrameInstruction::Offset(gimli::Register(register), -(depth as i32))
            }
        };
        entry.add_instruction(at, instruction);
    }
    entry
}

fn frame_pointer_entry(address: Address, size: u32) -> FrameDescriptionEntry {
    let mut entry = FrameDescriptionEntry::new(address, size);
    entry.add_instruction(1, CallFrameInstruction::CfaOffset(16));
    entry.add_instruction(1, CallFrameInstruction::Offset(gimli::X86_64::RBP, -16));
    entry.add_instruction(4, CallFrameInstruction::CfaRegister(gimli::X86_64::RBP));
    entry
}

#[derive(Clone)]
pub(super) struct Section {
    pub bytes: EndianVec<gimli::LittleEndian>,
    pub relocations: Vec<gimli::write::Relocation>,
}

impl Default for Section {
    fn default() -> Self {
        Self {
            bytes: EndianVec::new(gimli::LittleEndian),
            relocations: Vec::new(),
        }
    }
}

impl RelocateWriter for Section {
    type Writer = EndianVec<gimli::LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: gimli::write::Relocation) {
        self.relocations.push(relocation);
    }
}

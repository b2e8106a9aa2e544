//! With `debug = true`, DWARF that leads debuggers and profilers from machine code to the guest's
//! source: its lines and its inlined functions, but no variables. Each function is a unit.

use anyhow::Result;
use cranelift_module::FuncId;
use cranelift_object::ObjectProduct;
use cranelift_object::object::write::{Relocation, StandardSegment};
use cranelift_object::object::{
    BinaryFormat, RelocationEncoding, RelocationFlags, RelocationKind, SectionKind,
};
use gimli::write::{
    Address, AttributeValue, LineProgram, LineString, RelocationTarget, Sections, Unit, UnitEntryId,
};

use super::unwind::Section;
use crate::compiler::lower::Code;
use crate::wasm::Module;
use crate::wasm::dwarf::{self, Dwarf, Place};

const ENCODING: gimli::Encoding = gimli::Encoding {
    address_size: 8,
    format: gimli::Format::Dwarf32,
    version: 4,
};

#[derive(Default)]
pub(super) struct DebugInfo {
    units: gimli::write::Dwarf,
    /// By the number that addresses give their symbol.
    functions: Vec<FuncId>,
}

/// DWARF's strings end at a zero, and its files need a name.
fn text(given: Option<&str>) -> Vec<u8> {
    let usable = given.filter(|it| !it.is_empty() && !it.contains('\0'));
    usable.unwrap_or("?").into()
}

impl DebugInfo {
    pub fn add(&mut self, function: FuncId, code: &Code, module: &Module<'_>, dwarf: &Dwarf<'_>) {
        let starts = [(0, code.body_offset)].into_iter();
        let mut rows = Vec::from_iter(
            starts
                .chain(code.origins.iter().copied())
                .map(|(address, offset)| (address, dwarf.places(module.offset_in_file(offset)))),
        );
        // What has no line of its own continues the one before.
        rows.retain(|(_, places)| places.first().is_some_and(|it| it.line > 0));
        rows.dedup_by(|next, last| next.1 == last.1);
        let Some(own) = rows.first().and_then(|(_, places)| places.last()) else {
            return;
        };
        let file = || LineString::String(text(own.file));
        let folder = LineString::String(b".".into());
        let program = LineProgram::new(ENCODING, Default::default(), folder, None, file(), None);
        let mut writer = Writer {
            unit: Unit::new(ENCODING, program),
            symbol: self.functions.len(),
        };
        let (root, size) = (writer.unit.root(), code.bytes.len() as u32);
        let entry = writer.unit.get_mut(root);
        entry.set(gimli::DW_AT_name, AttributeValue::String(text(own.file)));
        entry.set(gimli::DW_AT_comp_dir, AttributeValue::String(b".".into()));
        writer.set_range(root, 0, size);
        writer.add_lines(&rows, size);
        let subprogram = writer.unit.add(root, gimli::DW_TAG_subprogram);
        writer.set_name(subprogram, own);
        writer.set_range(subprogram, 0, size);
        writer.add_inlined(subprogram, &rows, 1, size);
        self.units.units.add(writer.unit);
        self.functions.push(function);
    }

    pub fn write(mut self, product: &mut ObjectProduct) -> Result<()> {
        if self.functions.is_empty() {
            return Ok(());
        }
        let mut sections = Sections::new(Section::default());
        self.units.write(&mut sections)?;
        let (format, mut ids) = (product.object.format(), Vec::new());
        sections.for_each(|id, section| {
            let name = match format {
                BinaryFormat::MachO => id.name().replace('.', "__"),
                _ => id.name().to_owned(),
            };
            if !section.bytes.slice().is_empty() {
                let segment = product.object.segment_name(StandardSegment::Debug).to_vec();
                let own = (product.object).add_section(segment, name.into(), SectionKind::Debug);
                let mut bytes = section.bytes.slice().to_vec();
                // Mach-O has no relocations between these sections.
                for it in (section.relocations.iter()).filter(|_| format == BinaryFormat::MachO) {
                    if let RelocationTarget::Section(_) = it.target {
                        let size = it.size.into();
                        bytes[it.offset..][..size]
                            .copy_from_slice(&it.addend.to_le_bytes()[..size]);
                    }
                }
                product.object.set_section_data(own, bytes, 1);
                ids.push((id, own, &section.relocations));
            }
            anyhow::Ok(())
        })?;
        for (_, own, relocations) in &ids {
            for relocation in *relocations {
                let (symbol, kind) = match (relocation.target, format) {
                    (RelocationTarget::Symbol(number), _) => (
                        product.function_symbol(self.functions[number]),
                        RelocationKind::Absolute,
                    ),
                    (RelocationTarget::Section(_), BinaryFormat::MachO) => continue,
                    (RelocationTarget::Section(id), _) => {
                        let target = ids.iter().find(|it| it.0 == id).expect("it was written").1;
                        let kind = match format {
                            BinaryFormat::Coff => RelocationKind::SectionOffset,
                            _ => RelocationKind::Absolute,
                        };
                        (product.object.section_symbol(target), kind)
                    }
                };
                let relocation = Relocation {
                    offset: relocation.offset as u64,
                    symbol,
                    addend: relocation.addend,
                    flags: RelocationFlags::Generic {
                        kind,
                        encoding: RelocationEncoding::Generic,
                        size: 8 * relocation.size,
                    },
                };
                product.object.add_relocation(*own, relocation)?;
            }
        }
        Ok(())
    }
}

/// From where in a function's code these places hold, innermost first.
type Row<'a> = (u32, Vec<Place<'a>>);

struct Writer {
    unit: Unit,
    symbol: usize,
}

impl Writer {
    fn address(&self, offset: u32) -> Address {
        Address::Symbol {
            symbol: self.symbol,
            addend: offset.into(),
        }
    }

    fn set_range(&mut self, entry: UnitEntryId, start: u32, end: u32) {
        let (low, entry) = (self.address(start), self.unit.get_mut(entry));
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(low));
        let length = AttributeValue::Udata((end - start).into());
        entry.set(gimli::DW_AT_high_pc, length);
    }

    fn set_name(&mut self, entry: UnitEntryId, place: &Place<'_>) {
        let name = text(place.function.map(dwarf::readable).as_deref());
        (self.unit.get_mut(entry)).set(gimli::DW_AT_name, AttributeValue::String(name));
    }

    fn file(&mut self, place: &Place<'_>) -> gimli::write::FileId {
        let program = &mut self.unit.line_program;
        let name = LineString::String(text(place.file));
        program.add_file(name, program.default_directory(), None)
    }

    fn add_lines(&mut self, rows: &[Row<'_>], end: u32) {
        let start = self.address(0);
        self.unit.line_program.begin_sequence(Some(start));
        for (address, places) in rows {
            let file = self.file(&places[0]);
            let row = self.unit.line_program.row();
            (row.address_offset, row.file) = ((*address).into(), file);
            row.line = places[0].line.into();
            self.unit.line_program.generate_row();
        }
        self.unit.line_program.end_sequence(end.into());
    }

    /// Adds an entry for each run of `rows` that lies in one call `depth` levels below the function.
    fn add_inlined(&mut self, parent: UnitEntryId, rows: &[Row<'_>], depth: usize, end: u32) {
        fn call<'a>((_, places): &Row<'a>, depth: usize) -> Option<(Place<'a>, Place<'a>)> {
            let at = places.len().checked_sub(depth + 1)?;
            let callee = Place {
                line: 0,
                ..places[at]
            };
            Some((callee, places[at + 1]))
        }
        let mut runs = (rows.chunk_by(|a, b| call(a, depth) == call(b, depth))).peekable();
        while let Some(run) = runs.next() {
            let Some((callee, caller)) = call(&run[0], depth) else {
                continue;
            };
            let end = runs.peek().map_or(end, |next| next[0].0);
            let inlined = self.unit.add(parent, gimli::DW_TAG_inlined_subroutine);
            self.set_name(inlined, &callee);
            self.set_range(inlined, run[0].0, end);
            let file = AttributeValue::FileIndex(Some(self.file(&caller)));
            let entry = self.unit.get_mut(inlined);
            entry.set(gimli::DW_AT_call_file, file);
            let line = AttributeValue::Udata(caller.line.into());
            entry.set(gimli::DW_AT_call_line, line);
            self.add_inlined(inlined, run, depth + 1, end);
        }
    }
}

//! Adds the imports and exports to the binary, and renumbers every mention of a function.

use std::collections::HashMap;

use wasmparser::{
    BinaryReader, ConstExpr, ElementItems, ExternalKind, Operator, OperatorsReader, Parser,
    Payload, Result, TableInit,
};

use super::splice::{Shifts, Splicer, number};
use super::{MODULE, Override, PREFIX, original};
use crate::abi::info::Item;
use crate::wasm::{FEATURES, Module};

const IMPORT_SECTION: u8 = 2;
const EXPORT_SECTION: u8 = 7;
const FUNCTION: u8 = 0;
const MEMORY: u8 = 2;

struct Rewriter<'a> {
    splicer: Splicer<'a>,
    bytes: &'a [u8],
    first_defined: usize,
    /// The import that stands for each overridden function.
    imports: HashMap<usize, usize>,
}

pub fn binary(module: &Module, overrides: &[Override]) -> Result<(Vec<u8>, Shifts)> {
    let first_defined = module.imported_functions() as usize;
    let functions = overrides.iter().map(|it| it.function as usize);
    let mut rewriter = Rewriter {
        splicer: Splicer::new(module.bytes),
        bytes: module.bytes,
        first_defined,
        imports: functions.zip(first_defined..).collect(),
    };
    let (mut imports, mut exports) = additions(module, overrides);
    let mut parser = Parser::new(0);
    parser.set_features(FEATURES);
    let mut start = 8;
    for payload in parser.parse_all(module.bytes) {
        let payload = payload?;
        let Some((_, contents)) = payload.as_section() else {
            continue;
        };
        let (first, end) = (contents.start as usize, contents.end as usize);
        // A module that defines a function has a function section and a code section.
        match payload {
            Payload::FunctionSection(_) => {
                rewriter.add_section(start, IMPORT_SECTION, &mut imports)
            }
            Payload::StartSection { .. }
            | Payload::ElementSection(_)
            | Payload::DataCountSection { .. }
            | Payload::CodeSectionStart { .. } => {
                rewriter.add_section(start, EXPORT_SECTION, &mut exports)
            }
            _ => {}
        }
        let before = rewriter.splicer.growth;
        match payload {
            Payload::ImportSection(_) => rewriter.append(first, end, &mut imports),
            Payload::ExportSection(_) => rewriter.append(first, end, &mut exports),
            Payload::CodeSectionStart { .. } => rewriter.code(module, first)?,
            _ => {}
        }
        rewriter.section(payload)?;
        rewriter.splicer.enlarge(start + 1, before);
        start = end;
    }
    Ok(rewriter.splicer.finish())
}

/// Encoded imports or exports. They are taken out when they are written.
type Entries = Vec<Vec<u8>>;

fn additions(module: &Module, overrides: &[Override]) -> (Entries, Entries) {
    let text = |text: &str| [&number(text.len(), 1), text.as_bytes()].concat();
    let entry =
        |name: &str, kind, index: usize| [text(name), vec![kind], number(index, 1)].concat();
    let import = |it: &Override| {
        let ty = module.declared_types[(it.function - module.imported_functions()) as usize];
        [text(MODULE), entry(&it.name, FUNCTION, ty as usize)].concat()
    };
    let export = |it: &Override| {
        entry(
            &original(&it.name),
            FUNCTION,
            it.function as usize + overrides.len(),
        )
    };
    let mut exports = Vec::from_iter(overrides.iter().map(export));
    // An override is of little use without the memory.
    let shows_memory = (module.exports.iter()).any(|it| matches!(it.item, Item::Memory(_)));
    if !shows_memory && module.imported_memories == 0 && !module.memories.is_empty() {
        exports.push(entry(&format!("{PREFIX}own_memory"), MEMORY, 0));
    }
    (overrides.iter().map(import).collect(), exports)
}

impl Rewriter<'_> {
    fn add_section(&mut self, at: usize, id: u8, entries: &mut Entries) {
        if !entries.is_empty() {
            let contents = [number(entries.len(), 1), std::mem::take(entries).concat()].concat();
            (self.splicer).insert(at, [vec![id], number(contents.len(), 1), contents].concat());
        }
    }

    fn append(&mut self, first: usize, end: usize, entries: &mut Entries) {
        self.splicer
            .change_number(first, |count| count + entries.len());
        self.splicer.insert(end, std::mem::take(entries).concat());
    }

    fn section(&mut self, payload: Payload) -> Result<()> {
        match payload {
            Payload::TableSection(tables) => {
                for table in tables {
                    if let TableInit::Expr(fill) = table?.init {
                        self.constant(&fill)?;
                    }
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    self.constant(&global?.init_expr)?;
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports.into_iter_with_offsets() {
                    let (at, export) = export?;
                    if matches!(export.kind, ExternalKind::Func | ExternalKind::FuncExact) {
                        self.function(self.after_number(at as usize)? + export.name.len() + 1);
                    }
                }
            }
            Payload::StartSection { range, .. } => self.function(range.start as usize),
            Payload::ElementSection(segments) => {
                for segment in segments {
                    self.elements(segment?.items)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn elements(&mut self, items: ElementItems) -> Result<()> {
        match items {
            ElementItems::Functions(functions) => (functions.into_iter_with_offsets())
                .try_for_each(|it| it.map(|(at, _)| self.function(at as usize))),
            ElementItems::Expressions(_, all) => {
                all.into_iter().try_for_each(|it| self.constant(&it?))
            }
        }
    }

    fn code(&mut self, module: &Module, first: usize) -> Result<()> {
        let mut size = self.after_number(first)?;
        for body in &module.bodies {
            let before = self.splicer.growth;
            self.operators(body.get_operators_reader()?)?;
            self.splicer.enlarge(size, before);
            size = body.range().end as usize;
        }
        Ok(())
    }

    fn constant(&mut self, expression: &ConstExpr) -> Result<()> {
        self.operators(expression.get_operators_reader())
    }

    fn operators(&mut self, mut reader: OperatorsReader) -> Result<()> {
        while !reader.eof() {
            let (operator, at) = reader.read_with_offset()?;
            if let Operator::Call { .. } | Operator::ReturnCall { .. } | Operator::RefFunc { .. } =
                operator
            {
                self.function(at as usize + 1);
            }
        }
        Ok(())
    }

    /// Renumbers the function whose index starts at `at`.
    fn function(&mut self, at: usize) {
        self.splicer
            .change_number(at, |old| match self.imports.get(&old) {
                Some(&import) => import,
                None if old < self.first_defined => old,
                None => old + self.imports.len(),
            });
    }

    fn after_number(&self, at: usize) -> Result<usize> {
        let mut reader = BinaryReader::new(&self.bytes[at..], 0);
        reader.read_var_u32()?;
        Ok(at + reader.original_position() as usize)
    }
}

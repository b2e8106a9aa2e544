//! Reads a module's sections. Function bodies are validated later, in parallel.

use std::collections::HashMap;

use wasmparser::{
    Chunk, DataKind, ElementItems, ElementKind, Encoding, ExternalKind, Parser, Payload, TableInit,
    TypeRef, ValidPayload, Validator, WasmFeatures,
};

use super::types::memory_type;
use super::{Error, FEATURES, Global, Module, Table, limits};
use crate::abi::info::{Element, Export, Import, Item, Placement, Segment};

impl<'a> Module<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        limits::check(bytes.len(), limits::MODULE_BYTES, || {
            "the module's size in bytes".to_owned()
        })?;
        if Parser::is_component(bytes) {
            return Err(Error::Component);
        }
        Self::read(bytes).map_err(|error| match error {
            Error::Invalid { .. } if is_truncated(bytes) => Error::Truncated(bytes.len() as u64),
            other => blame_gc(bytes, other),
        })
    }

    fn read(bytes: &'a [u8]) -> Result<Self, Error> {
        let mut module = Self {
            bytes,
            file: bytes,
            ..Self::default()
        };
        let mut parser = Parser::new(0);
        parser.set_features(FEATURES);
        let mut validator = Validator::new_with_features(FEATURES);
        let mut custom_sections = Vec::new();
        for payload in parser.parse_all(bytes) {
            let payload = payload?;
            if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
                module.resources.get_or_insert(function.resources);
                module.bodies.push(body);
            }
            match payload {
                Payload::CustomSection(section) => custom_sections.push(section),
                payload => module.add_section(payload)?,
            }
        }
        custom_sections
            .iter()
            .for_each(|section| module.add_custom_section(section));
        Ok(module)
    }

    fn add_section(&mut self, payload: Payload<'a>) -> Result<(), Error> {
        match payload {
            Payload::Version {
                encoding: Encoding::Component,
                ..
            } => return Err(Error::Component),
            Payload::TypeSection(types) => {
                let mut known = HashMap::new();
                for ty in types.into_iter_err_on_gc_types() {
                    self.add_type(&ty?, &mut known)?;
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.add_import(import?);
                }
            }
            Payload::FunctionSection(functions) => {
                for ty in functions {
                    let ty = ty?;
                    self.declared_types.push(ty);
                    self.functions.push(self.type_positions[ty as usize]);
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    let table = table?;
                    let fill = match &table.init {
                        TableInit::RefNull => Element::Null,
                        TableInit::Expr(expression) => self.element(expression)?,
                    };
                    self.tables.push(Table {
                        ty: self.table_type(table.ty),
                        fill: Some(fill),
                    });
                }
            }
            Payload::MemorySection(memories) => {
                for ty in memories {
                    self.memories.push(memory_type(ty?));
                }
            }
            Payload::TagSection(tags) => {
                for tag in tags {
                    self.tags
                        .push(self.type_positions[tag?.func_type_idx as usize]);
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let global = global?;
                    let value = Some(self.constant(&global.init_expr)?);
                    self.globals.push(Global {
                        ty: self.global_type(global.ty),
                        value,
                    });
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    let item = match export.kind {
                        ExternalKind::Func | ExternalKind::FuncExact => Item::Func,
                        ExternalKind::Table => Item::Table,
                        ExternalKind::Memory => Item::Memory,
                        ExternalKind::Global => Item::Global,
                        ExternalKind::Tag => Item::Tag,
                    };
                    self.exports.push(Export {
                        name: export.name,
                        item: item(export.index),
                    });
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(segments) => {
                for segment in segments {
                    self.add_elements(segment?)?;
                }
            }
            Payload::DataCountSection { .. } => self.names_data = true,
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let active = match &segment.kind {
                        DataKind::Passive => None,
                        DataKind::Active {
                            memory_index,
                            offset_expr,
                        } => Some(Placement {
                            target: *memory_index,
                            offset: self.constant(offset_expr)?,
                        }),
                    };
                    self.data.push(Segment {
                        active,
                        contents: segment.data,
                    });
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_import(&mut self, import: wasmparser::Import<'a>) {
        fn push<T>(space: &mut Vec<T>, item: T) -> u32 {
            space.push(item);
            space.len() as u32 - 1
        }
        let item = match import.ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                Item::Func(push(&mut self.functions, self.type_positions[ty as usize]))
            }
            TypeRef::Table(ty) => {
                let table = Table {
                    ty: self.table_type(ty),
                    fill: None,
                };
                Item::Table(push(&mut self.tables, table))
            }
            TypeRef::Memory(ty) => {
                self.imported_memories += 1;
                Item::Memory(push(&mut self.memories, memory_type(ty)))
            }
            TypeRef::Global(ty) => {
                let global = Global {
                    ty: self.global_type(ty),
                    value: None,
                };
                Item::Global(push(&mut self.globals, global))
            }
            TypeRef::Tag(tag) => {
                self.imported_tags += 1;
                Item::Tag(push(
                    &mut self.tags,
                    self.type_positions[tag.func_type_idx as usize],
                ))
            }
        };
        self.imports.push((
            Import {
                module: import.module,
                name: import.name,
                ty: self.item_type(item),
            },
            item,
        ));
    }

    fn add_elements(&mut self, segment: wasmparser::Element<'a>) -> Result<(), Error> {
        let active = match &segment.kind {
            ElementKind::Active {
                table_index,
                offset_expr,
            } => Some(Placement {
                target: table_index.unwrap_or(0),
                offset: self.constant(offset_expr)?,
            }),
            ElementKind::Passive | ElementKind::Declared => None,
        };
        let contents = match segment.items {
            _ if matches!(segment.kind, ElementKind::Declared) => Vec::new(),
            ElementItems::Functions(functions) => functions
                .into_iter()
                .map(|index| index.map(Element::Func))
                .collect::<Result<_, _>>()?,
            ElementItems::Expressions(_, items) => items
                .into_iter()
                .map(|item| self.element(&item?))
                .collect::<Result<_, _>>()?,
        };
        self.elements.push(Segment { active, contents });
        Ok(())
    }
}

/// Whether the bytes stop inside the header or a section.
pub(super) fn is_truncated(bytes: &[u8]) -> bool {
    let (mut parser, mut rest) = (Parser::new(0), bytes);
    let mut between_sections = false;
    loop {
        match parser.parse(rest, false) {
            Ok(Chunk::Parsed { consumed, payload }) => {
                rest = &rest[consumed..];
                between_sections = !matches!(
                    payload,
                    Payload::CodeSectionStart { .. } | Payload::CodeSectionEntry(_)
                );
            }
            Ok(Chunk::NeedMoreData(_)) => return !(rest.is_empty() && between_sections),
            Err(_) => return false,
        }
    }
}

/// Names garbage collection as the cause where the validator's own error does not.
pub(super) fn blame_gc(bytes: &[u8], error: Error) -> Error {
    match error {
        Error::Invalid { offset, .. }
            if Validator::new_with_features(FEATURES | WasmFeatures::GC)
                .validate_all(bytes)
                .is_ok() =>
        {
            Error::unsupported(WasmFeatures::GC, offset)
        }
        other => other,
    }
}

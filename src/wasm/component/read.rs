//! Validates a component, and lists what it and the components inside it define.

use std::ops::Range;

use rayon::prelude::*;
use wasmparser::types::Types;
use wasmparser::{
    CanonicalFunction, ComponentAlias, ComponentExport, ComponentImport, ComponentInstance,
    ComponentType, Data, Element, Encoding, Export, FromReader, FuncType, FunctionBody, Global,
    Import, Instance, MemoryType, Parser, Payload, SectionLimited, Table, TagType, ValidPayload,
    Validator, WasmFeatures as F,
};

use crate::wasm::{self, Error, limits};

/// Everything that a component may use.
const FEATURES: F = wasm::FEATURES
    .union(F::COMPONENT_MODEL)
    .union(F::CM_MAP)
    .union(F::CM_IMPLEMENTS);

pub struct Definitions<'a> {
    pub binary: &'a [u8],
    /// The outermost is the first.
    pub components: Vec<Vec<Definition<'a>>>,
    pub modules: Vec<CoreModule<'a>>,
    /// The validator's, for the outermost component.
    pub types: Types,
    /// Each section of WIT's comments.
    pub docs: Vec<&'a [u8]>,
}

/// Core types are left out, since only the validator needs them.
pub enum Definition<'a> {
    Module(usize),
    Component(usize),
    CoreInstance(Instance<'a>),
    Instance(ComponentInstance<'a>),
    Alias(ComponentAlias<'a>),
    Type(ComponentType<'a>),
    Canonical(CanonicalFunction),
    Import(ComponentImport<'a>),
    Export(ComponentExport<'a>),
}

/// Each list holds what the module defines, and so leaves out its imports.
#[derive(Default)]
pub struct CoreModule<'a> {
    pub range: Range<usize>,
    pub types: Vec<FuncType>,
    pub imports: Vec<Import<'a>>,
    pub functions: Vec<u32>,
    pub tables: Vec<Table<'a>>,
    pub memories: Vec<MemoryType>,
    pub tags: Vec<TagType>,
    pub globals: Vec<Global<'a>>,
    pub exports: Vec<Export<'a>>,
    pub start: Option<u32>,
    pub elements: Vec<Element<'a>>,
    pub data: Vec<Data<'a>>,
    pub names_data: bool,
    pub bodies: Vec<FunctionBody<'a>>,
}

pub fn read(binary: &[u8]) -> Result<Definitions<'_>, Error> {
    let what = || "the component's size in bytes".to_owned();
    limits::check(binary.len(), limits::MODULE_BYTES, what)?;
    read_valid(binary).map_err(|error| match error {
        Error::Invalid { offset, .. } => explain(binary, offset).unwrap_or(error),
        other => other,
    })
}

/// Finds the cause where the validator's own error does not name it.
fn explain(binary: &[u8], offset: u64) -> Option<Error> {
    let is_valid = |more| {
        let mut validator = Validator::new_with_features(FEATURES | more);
        validator.validate_all(binary).is_ok()
    };
    let features = [F::GC, F::CM_ASYNC, F::CM_VALUES, F::CM_GC | F::GC];
    let needed = features.into_iter().find(|it| is_valid(*it));
    let cut = || wasm::parse::is_truncated(binary).then_some(Error::Truncated(binary.len() as u64));
    (needed.map(|it| Error::unsupported(it, offset))).or_else(cut)
}

fn read_valid(binary: &[u8]) -> Result<Definitions<'_>, Error> {
    let (mut parser, mut validator) = (Parser::new(0), Validator::new_with_features(FEATURES));
    parser.set_features(FEATURES);
    let (mut components, mut modules) = (vec![Vec::new()], Vec::<CoreModule>::new());
    let (mut open, mut in_module) = (vec![0], false);
    let (mut bodies, mut docs, mut types) = (Vec::new(), Vec::new(), None);
    for payload in parser.parse_all(binary) {
        let payload = payload?;
        match validator.payload(&payload)? {
            ValidPayload::Func(function, body) => bodies.push((function, body)),
            ValidPayload::End(ended) => types = Some(ended),
            _ => {}
        }
        let (next, current) = (components.len(), open.last().copied().unwrap_or(0));
        let list = &mut components[current];
        match payload {
            Payload::Version { encoding, .. } => in_module = encoding == Encoding::Module,
            Payload::End(_) if in_module => in_module = false,
            Payload::End(_) => _ = open.pop(),
            Payload::CustomSection(it) if it.name() == "package-docs" => docs.push(it.data()),
            Payload::ModuleSection {
                unchecked_range: range,
                ..
            } => {
                list.push(Definition::Module(modules.len()));
                modules.push(CoreModule {
                    range: range.start as usize..range.end as usize,
                    ..CoreModule::default()
                });
            }
            Payload::ComponentSection { .. } => {
                list.push(Definition::Component(next));
                open.push(next);
                components.push(Vec::new());
            }
            payload => match modules.last_mut().filter(|_| in_module) {
                Some(module) => module.add(payload)?,
                None => add(list, payload)?,
            },
        }
    }
    let check = |(function, body): (wasmparser::FuncToValidate<_>, FunctionBody)| {
        let mut validator = function.into_validator(Default::default());
        validator.validate(&body).err()
    };
    if let Some(error) = bodies.into_par_iter().find_map_first(check) {
        return Err(error.into());
    }
    Ok(Definitions {
        binary,
        components,
        modules,
        types: types.ok_or(Error::Truncated(binary.len() as u64))?,
        docs,
    })
}

fn all<'a, T: FromReader<'a>>(section: SectionLimited<'a, T>) -> Result<Vec<T>, Error> {
    Ok(section.into_iter().collect::<Result<_, _>>()?)
}

fn add<'a>(list: &mut Vec<Definition<'a>>, payload: Payload<'a>) -> Result<(), Error> {
    use {Definition as D, Payload as P};
    match payload {
        P::InstanceSection(it) => list.extend(all(it)?.into_iter().map(D::CoreInstance)),
        P::ComponentInstanceSection(it) => list.extend(all(it)?.into_iter().map(D::Instance)),
        P::ComponentAliasSection(it) => list.extend(all(it)?.into_iter().map(D::Alias)),
        P::ComponentTypeSection(it) => list.extend(all(it)?.into_iter().map(D::Type)),
        P::ComponentCanonicalSection(it) => list.extend(all(it)?.into_iter().map(D::Canonical)),
        P::ComponentImportSection(it) => list.extend(all(it)?.into_iter().map(D::Import)),
        P::ComponentExportSection(it) => list.extend(all(it)?.into_iter().map(D::Export)),
        _ => {}
    }
    Ok(())
}

impl<'a> CoreModule<'a> {
    pub fn code_bytes(&self) -> usize {
        self.bodies.iter().map(|it| it.as_bytes().len()).sum()
    }

    fn add(&mut self, payload: Payload<'a>) -> Result<(), Error> {
        match payload {
            Payload::TypeSection(it) => {
                self.types = it.into_iter_err_on_gc_types().collect::<Result<_, _>>()?
            }
            Payload::ImportSection(it) => {
                self.imports = it.into_imports().collect::<Result<_, _>>()?
            }
            Payload::FunctionSection(it) => self.functions = all(it)?,
            Payload::TableSection(it) => self.tables = all(it)?,
            Payload::MemorySection(it) => self.memories = all(it)?,
            Payload::TagSection(it) => self.tags = all(it)?,
            Payload::GlobalSection(it) => self.globals = all(it)?,
            Payload::ExportSection(it) => self.exports = all(it)?,
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(it) => self.elements = all(it)?,
            Payload::DataSection(it) => self.data = all(it)?,
            Payload::DataCountSection { .. } => self.names_data = true,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            _ => {}
        }
        Ok(())
    }
}

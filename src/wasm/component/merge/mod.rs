//! Writes every core instance, and the glue between them, as one module.
//!
//! A module's segments are placed before its start function runs. So once any instance has such a
//! function, a later one's segments for what it imports become passive, and wait their turn in the
//! fused module's own start function.

mod renumber;

use std::borrow::Cow;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wasm_encoder::reencode::Reencode;
use wasm_encoder::{self as encoder, ConstExpr, Encode, EntityType, ExportKind, ValType};
use wasmparser::{DataKind, ElementKind};

use self::renumber::{Body, Constant, Renumber};
use super::Places;
use super::code::Code;
use super::glue::Glue;
use super::link::{CoreInstance, Linked};
use super::read::{CoreModule, Definitions};
use crate::wasm::{Error, Module};

#[derive(Default)]
struct Merged {
    types: encoder::TypeSection,
    /// Where each module's types start, and the types of generated functions.
    first_types: BTreeMap<usize, u32>,
    glue_types: FxHashMap<(Vec<ValType>, Vec<ValType>), u32>,
    functions: encoder::FunctionSection,
    tables: encoder::TableSection,
    memories: BTreeMap<u32, encoder::MemoryType>,
    tags: encoder::TagSection,
    globals: encoder::GlobalSection,
    /// What each global starts as.
    constants: Vec<Constant>,
    elements: encoder::ElementSection,
    data: encoder::DataSection,
    names_data: bool,
    bodies: Vec<Body>,
    /// It is empty until an instance has a start function.
    start: Code,
    names: encoder::NameMap,
    global_names: encoder::NameMap,
}

pub fn merge(
    definitions: &Definitions,
    linked: &Linked,
    glue: &Glue,
) -> Result<(Vec<u8>, Places), Error> {
    let (mut merged, numbering) = (Merged::default(), glue.numbering);
    let mut parsed = BTreeMap::new();
    for (number, instance) in linked.instances.iter().enumerate() {
        let module = &definitions.modules[instance.module];
        merged.add_instance(module, instance, glue)?;
        if let Entry::Vacant(entry) = parsed.entry(instance.module) {
            let own = Module::parse(&definitions.binary[module.range.clone()])?;
            entry.insert((own.readable_names(), own.c_stack_pointer()));
        }
        let ((names, stack_pointer), spaces) = (&parsed[&instance.module], &instance.spaces);
        let imported = (spaces.funcs.len() - module.bodies.len()) as u32;
        for (index, name) in names.range(imported..spaces.funcs.len() as u32) {
            (merged.names).append(numbering.function(spaces.funcs[*index as usize]), name);
        }
        if let Some(global) = stack_pointer.filter(|_| numbering.main_instance == Some(number)) {
            (merged.global_names).append(spaces.globals[global as usize], "__stack_pointer");
        }
    }
    for _ in 0..2 * linked.parents.len() {
        let ty = encoder::GlobalType {
            val_type: ValType::I32,
            mutable: true,
            shared: false,
        };
        merged.globals.global(ty, &ConstExpr::i32_const(0));
    }
    Ok(merged.finish(glue, definitions.binary.len() as u32))
}

impl Merged {
    fn add_instance(
        &mut self,
        module: &CoreModule,
        instance: &CoreInstance,
        glue: &Glue,
    ) -> Result<(), Error> {
        let is_new = !self.first_types.contains_key(&instance.module);
        let mut renumber = Renumber {
            instance,
            numbering: glue.numbering,
            first_type: *(self.first_types.entry(instance.module)).or_insert(self.types.len()),
            constants: &[],
        };
        for ty in module.types.iter().filter(|_| is_new) {
            self.types.ty().func_type(&renumber.func_type(ty.clone())?);
        }
        for ty in &module.functions {
            self.functions.function(renumber.type_index(*ty)?);
        }
        for (number, ty) in (instance.first.memories..).zip(&module.memories) {
            (self.memories).insert(glue.numbering.memory(number), (*ty).into());
        }
        for tag in &module.tags {
            self.tags.tag(renumber.tag_type(*tag)?);
        }
        for global in &module.globals {
            let value = renumber.with(&self.constants).evaluate(&global.init_expr)?;
            (self.globals).global(renumber.global_type(global.ty)?, &value.to_expr());
            self.constants.push(value);
        }
        let constants = std::mem::take(&mut self.constants);
        let mut renumber = renumber.with(&constants);
        for table in &module.tables {
            renumber.parse_table(&mut self.tables, table.clone())?;
        }
        self.add_elements(module, renumber)?;
        self.add_data(module, renumber)?;
        if let Some(start) = module.start {
            self.start.op().call(renumber.function_index(start)?);
        }
        let bodies = module.bodies.par_iter().map(|it| renumber.body(it));
        self.bodies.extend(bodies.collect::<Result<Vec<_>, _>>()?);
        self.constants = constants;
        Ok(())
    }

    /// Whether a segment for the table or memory with this number must wait. `own` is the number
    /// of its instance's first.
    fn must_wait(&self, target: u32, own: u32) -> bool {
        !self.start.bytes.is_empty() && target < own
    }

    fn add_elements(&mut self, module: &CoreModule, mut renumber: Renumber) -> Result<(), Error> {
        let instance = renumber.instance;
        for (index, segment) in (instance.first.elements..).zip(module.elements.clone()) {
            let items = renumber.element_items(segment.items.clone())?;
            let ElementKind::Active {
                table_index,
                offset_expr,
            } = &segment.kind
            else {
                renumber.parse_element(&mut self.elements, segment)?;
                continue;
            };
            let table = instance.spaces.tables[table_index.unwrap_or(0) as usize];
            let offset = renumber.evaluate(offset_expr)?;
            if self.must_wait(table, instance.first.tables) {
                let length = match &items {
                    encoder::Elements::Functions(it) => it.len(),
                    encoder::Elements::Expressions(_, it) => it.len(),
                };
                offset.push(&mut self.start);
                self.start.op().i32_const(0).i32_const(length as i32);
                self.start.op().table_init(table, index).elem_drop(index);
                self.elements.passive(items);
            } else {
                (self.elements).active(Some(table), &offset.to_expr(), items);
            }
        }
        Ok(())
    }

    fn add_data(&mut self, module: &CoreModule, renumber: Renumber) -> Result<(), Error> {
        let instance = renumber.instance;
        self.names_data |= module.names_data;
        for (index, segment) in (instance.first.data..).zip(&module.data) {
            let bytes = segment.data.iter().copied();
            let DataKind::Active {
                memory_index,
                offset_expr,
            } = &segment.kind
            else {
                self.data.passive(bytes);
                continue;
            };
            let number = instance.spaces.memories[*memory_index as usize];
            let (memory, offset) = (
                renumber.numbering.memory(number),
                renumber.evaluate(offset_expr)?,
            );
            if self.must_wait(number, instance.first.memories) {
                offset.push(&mut self.start);
                self.start.op().i32_const(0).i32_const(bytes.len() as i32);
                self.start.op().memory_init(memory, index).data_drop(index);
                self.data.passive(bytes);
                self.names_data = true;
            } else {
                self.data.active(memory, &offset.to_expr(), bytes);
            }
        }
        Ok(())
    }

    fn glue_type(&mut self, params: &[ValType], results: &[ValType]) -> u32 {
        let key = (params.to_vec(), results.to_vec());
        *self.glue_types.entry(key).or_insert_with(|| {
            self.types.ty().function(params.to_vec(), results.to_vec());
            self.types.len() - 1
        })
    }

    fn finish(mut self, glue: &Glue, file_end: u32) -> (Vec<u8>, Places) {
        let mut imports = encoder::ImportSection::new();
        for (module, name, params) in &glue.imports {
            let ty = self.glue_type(&vec![ValType::I64; *params], &[ValType::I64]);
            imports.import(module, name, EntityType::Function(ty));
        }
        let mut exports = encoder::ExportSection::new();
        exports.export("[busy]", ExportKind::Global, glue.numbering.busy(0));
        for (name, function) in &glue.exports {
            exports.export(name, ExportKind::Func, *function);
        }
        let mut start = std::mem::take(&mut self.start);
        start.name = "[start]".into();
        let start = Some(&start).filter(|it| !it.bytes.is_empty());
        let (mut index, mut place) = (glue.numbering.first_glue, file_end);
        for code in glue.functions.iter().chain(start) {
            let ty = self.glue_type(&code.params, &code.results);
            self.functions.function(ty);
            self.names.append(index, &code.name);
            let body = Body::generated(code.to_function(), place);
            (index, place) = (index + 1, place + body.bytes.len() as u32);
            self.bodies.push(body);
        }
        // A module's exports declared some of these, and it has none any more.
        let referenced = BTreeSet::from_iter(self.bodies.iter().flat_map(|it| &it.referenced));
        if !referenced.is_empty() {
            let functions = Cow::Owned(referenced.into_iter().copied().collect());
            (self.elements).declared(encoder::Elements::Functions(functions));
        }
        let mut memories = encoder::MemorySection::new();
        self.memories
            .values()
            .for_each(|it| _ = memories.memory(*it));

        let mut module = encoder::Module::new();
        (module.section(&self.types).section(&imports)).section(&self.functions);
        module.section(&self.tables).section(&memories);
        if !self.tags.is_empty() {
            module.section(&self.tags);
        }
        module.section(&self.globals).section(&exports);
        if start.is_some() {
            let function_index = index - 1;
            module.section(&encoder::StartSection { function_index });
        }
        module.section(&self.elements);
        if self.names_data {
            let count = self.data.len();
            module.section(&encoder::DataCountSection { count });
        }
        let places = add_code(&mut module, &self.bodies);
        let mut names = encoder::NameSection::new();
        names.functions(&self.names);
        names.globals(&self.global_names);
        module.section(&self.data).section(&names);
        (module.finish(), places)
    }
}

fn add_code(module: &mut encoder::Module, bodies: &[Body]) -> Places {
    let (mut data, mut places) = (Vec::new(), Vec::new());
    bodies.len().encode(&mut data);
    for body in bodies {
        body.bytes.encode(&mut data);
        let start = (data.len() - body.bytes.len()) as u32;
        places.extend(body.places.iter().map(|(new, old)| (start + new, *old)));
    }
    let id = encoder::SectionId::Code as u8;
    module.section(&encoder::RawSection { id, data: &data });
    let start = (module.len() - data.len()) as u32;
    places.iter_mut().for_each(|it| it.0 += start);
    Places(places)
}

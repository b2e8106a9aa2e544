//! Describes a module to the runtime.

use std::collections::BTreeMap;

use super::data::Segments;
use crate::abi::TableType;
use crate::abi::info::{
    ConstOp, Counters, Element, Export, FunctionName, Global, Item, ModuleInfo, Segment, Table,
};
use crate::abi::wire::Wire;
use crate::compiler::ir::Plan;
use crate::options::{Bounds, Options};
use crate::wasm::Module;

pub fn encode_names(module: &Module<'_>, names: &BTreeMap<u32, String>) -> Vec<u8> {
    let name = |index| FunctionName {
        offset: module.offset_in_file(module.body_offset(index)),
        index: module.origin.index_in_file(index),
        name: names.get(&index).map(String::as_str),
    };
    let defined = module.imported_functions()..module.functions.len() as u32;
    let (mut all, mut encoded) = (Vec::from_iter(defined.map(name)), Vec::new());
    // A component need not instantiate its modules in the order of its file.
    all.sort_by_key(|it| it.offset);
    all.iter().for_each(|it| it.put(&mut encoded));
    encoded
}

pub fn describe<'a>(
    module: &Module<'a>,
    options: &Options,
    plan: &Plan,
    names: &'a [u8],
    counters_file: Option<&'a str>,
    data: &'a Segments<'_>,
) -> ModuleInfo<'a> {
    let reference = |function: u32| plan.references[&function];
    let element = |element: &Element| match *element {
        Element::Func(function) => Element::Func(reference(function)),
        other => other,
    };
    let const_op = |op: &ConstOp| match *op {
        ConstOp::Func(function) => ConstOp::Func(reference(function)),
        other => other,
    };
    let exports = module
        .kept_exports(options)
        .map(|export| match export.item {
            Item::Func(function) => Export {
                name: export.name,
                item: Item::Func(reference(function)),
            },
            item => Export {
                name: export.name,
                item,
            },
        });
    // A constant table keeps its index as an empty one, and its segments as dropped ones.
    let tables = (0..).zip(&module.tables).filter_map(|(index, table)| {
        match plan.constant_tables.contains_key(&index) {
            true => Some(Table {
                ty: TableType {
                    minimum: 0,
                    ..table.ty
                },
                fill: Element::Null,
            }),
            false => Some(Table {
                ty: table.ty,
                fill: element(table.fill.as_ref()?),
            }),
        }
    });
    let elements = module
        .elements
        .iter()
        .map(|segment| match plan.absorbs(segment) {
            true => Segment {
                active: None,
                contents: Vec::new(),
            },
            false => Segment {
                active: segment.active.clone(),
                contents: segment.contents.iter().map(element).collect(),
            },
        });
    let globals = module.globals.iter().filter_map(|global| {
        Some(Global {
            ty: global.ty,
            value: global.value.as_ref()?.iter().map(const_op).collect(),
        })
    });
    ModuleInfo {
        types: module.types.clone(),
        imports: module
            .imports
            .iter()
            .map(|(import, _)| import.clone())
            .collect(),
        exports: exports.collect(),
        references: plan
            .references
            .keys()
            .map(|function| module.functions[*function as usize])
            .collect(),
        tables: tables.collect(),
        memories: module.memories[module.imported_memories as usize..].to_vec(),
        globals: globals.collect(),
        tags: module.tags[module.imported_tags as usize..].to_vec(),
        elements: elements.collect(),
        data: Vec::from_iter(data.iter().map(|segment| Segment {
            active: segment.active.clone(),
            contents: &*segment.contents,
        })),
        start: module.start.map(reference),
        guarded: options.bounds == Bounds::Guard,
        interruptible: options.interruptible,
        is_async: options.is_async,
        fuel: options.fuel,
        counters: counters_file.map(|file_name| Counters {
            file_name,
            count: module.bytes.len() as u64,
        }),
        names,
        last_words: module.last_words(),
    }
}

//! The data through which the runtime finds its way around a library: see [`crate::abi::code`].

use std::collections::BTreeMap;
use std::mem::offset_of;

use anyhow::Result;
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module as _};
use cranelift_object::ObjectModule;

use crate::abi::code::{self, Array, Function, Handler, Library, Site};
use crate::abi::{Cpu, VERSION};
use crate::compiler::ir::{Plan, Symbol, TableEntry};
use crate::compiler::lower::Code;
use crate::wasm::Module;

/// All of a module's code for one CPU.
pub struct Variant {
    pub cpu: Cpu,
    pub code: Vec<Code>,
    pub stack_slack: u64,
}

/// Read-only data that is built one record at a time. Fields are named by their offset.
#[derive(Default)]
pub(super) struct Data {
    bytes: Vec<u8>,
    records: usize,
    current: usize,
    functions: Vec<(usize, FuncId)>,
    arrays: Vec<(usize, DataId)>,
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            records: bytes.len(),
            bytes,
            ..Self::default()
        }
    }
}

impl Data {
    fn record(&mut self, size: usize) -> &mut Self {
        (self.current, self.records) = (self.bytes.len(), self.records + 1);
        self.bytes.resize(self.current + size, 0);
        self
    }

    fn set<const N: usize>(&mut self, field: usize, bytes: [u8; N]) -> &mut Self {
        self.bytes[self.current + field..][..N].copy_from_slice(&bytes);
        self
    }

    fn set_u32(
        &mut self,
        field: usize,
        value: impl TryInto<u32, Error: std::fmt::Debug>,
    ) -> &mut Self {
        self.set(
            field,
            value
                .try_into()
                .expect("a module's size limit keeps it small")
                .to_le_bytes(),
        )
    }

    fn set_function(&mut self, field: usize, function: Option<&FuncId>) -> &mut Self {
        self.functions
            .extend(function.map(|function| (self.current + field, *function)));
        self
    }

    fn set_array(
        &mut self,
        object: &mut ObjectModule,
        field: usize,
        items: Self,
    ) -> Result<&mut Self> {
        self.set(
            field + offset_of!(Array<u8>, length),
            (items.records as u64).to_le_bytes(),
        );
        self.arrays.push((
            self.current + field + offset_of!(Array<u8>, start),
            items.define(object, None)?,
        ));
        Ok(self)
    }

    /// Adds it to the object, under a global name or none.
    pub fn define(mut self, object: &mut ObjectModule, name: Option<&str>) -> Result<DataId> {
        let id = match name {
            Some(name) => object.declare_data(name, Linkage::Export, false, false)?,
            None => object.declare_anonymous_data(false, false)?,
        };
        // An empty array still needs an address of its own.
        self.bytes.resize(self.bytes.len().max(1), 0);
        let mut description = DataDescription::new();
        description.set_align(16);
        description.define(self.bytes.into());
        for (offset, function) in self.functions {
            let function = object.declare_func_in_data(function, &mut description);
            description.write_function_addr(offset.try_into()?, function);
        }
        for (offset, array) in self.arrays {
            let array = object.declare_data_in_data(array, &mut description);
            description.write_data_addr(offset.try_into()?, array, 0);
        }
        object.define_data(id, &description)?;
        Ok(id)
    }
}

pub(super) fn constant_table(
    module: &Module<'_>,
    entries: &[Option<u32>],
    ids: &BTreeMap<Symbol, FuncId>,
) -> Data {
    let mut table = Data::default();
    for entry in entries {
        let tag = TableEntry::type_tag(entry.map(|function| module.functions[function as usize]));
        // A table that no live code calls through keeps none of its functions alive.
        let code = entry.and_then(|function| ids.get(&Symbol::Function(function)));
        table
            .record(TableEntry::SIZE)
            .set_function(0, code)
            .set_u32(TableEntry::TYPE as usize, tag);
    }
    table
}

/// Adds a [`code::Variant`] to `variants`.
pub(super) fn variant(
    object: &mut ObjectModule,
    variants: &mut Data,
    module: &Module<'_>,
    plan: &Plan,
    variant: &Variant,
    ids: &BTreeMap<Symbol, FuncId>,
) -> Result<()> {
    let (mut functions, mut handlers, mut sites) = (Data::default(), Data::default(), Vec::new());
    for code in &variant.code {
        (functions.record(size_of::<Function>()))
            .set_function(offset_of!(Function, start), Some(&ids[&code.symbol]))
            .set_u32(offset_of!(Function, size), code.bytes.len())
            .set_u32(offset_of!(Function, sites), sites.len())
            .set_u32(offset_of!(Function, first_handler), handlers.records)
            .set_u32(offset_of!(Function, handler_count), code.handlers.len());
        let body = Site {
            code_offset: 0,
            trap: None,
            wasm_offset: code.body_offset,
        };
        let mut all = [&[body], &code.sites[..]].concat();
        for site in &mut all {
            site.wasm_offset = module.offset_in_file(site.wasm_offset);
        }
        Site::encode(&all, &mut sites);
        for handler in &code.handlers {
            (handlers.record(size_of::<Handler>()))
                .set_u32(offset_of!(Handler, return_offset), handler.return_offset)
                .set_u32(offset_of!(Handler, handler_offset), handler.handler_offset)
                .set_u32(offset_of!(Handler, frame_size), handler.frame_size);
        }
    }
    let addresses = |symbols: &mut dyn Iterator<Item = Symbol>| {
        symbols.fold(Data::default(), |mut data, symbol| {
            data.record(size_of::<usize>())
                .set_function(0, ids.get(&symbol));
            data
        })
    };
    let references = addresses(
        &mut plan
            .references
            .keys()
            .map(|function| Symbol::Function(*function)),
    );
    let entries = addresses(&mut (0..module.types.len() as u32).map(Symbol::Entry));
    (variants.record(size_of::<code::Variant>()))
        .set(
            offset_of!(code::Variant, cpu),
            (variant.cpu as u64).to_le_bytes(),
        )
        .set(
            offset_of!(code::Variant, stack_slack),
            variant.stack_slack.to_le_bytes(),
        )
        .set_array(object, offset_of!(code::Variant, functions), functions)?
        .set_array(object, offset_of!(code::Variant, references), references)?
        .set_array(object, offset_of!(code::Variant, entries), entries)?
        .set_array(object, offset_of!(code::Variant, sites), sites.into())?
        .set_array(object, offset_of!(code::Variant, handlers), handlers)?;
    Ok(())
}

pub(super) fn library(object: &mut ObjectModule, info: Vec<u8>, variants: Data) -> Result<Data> {
    let mut library = Data::default();
    (library.record(size_of::<Library>()))
        .set(offset_of!(Library, version), VERSION.to_le_bytes())
        .set_array(object, offset_of!(Library, info), info.into())?
        .set_array(object, offset_of!(Library, variants), variants)?;
    Ok(library)
}

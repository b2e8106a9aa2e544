//! Makes an interpreted instance's state the initial one of its module.

use std::collections::HashMap;
use std::ops::Range;

use wasmi::{Func, Nullable, Store, Val};

use crate::abi::info::{ConstOp, Element, Placement, Segment};
use crate::wasm::Module;
use crate::wasm::constant::literal;
use crate::wasm::interpreter::{Event, Guest};

/// A segment ends before a block of this many zeros or nulls.
const BLOCK: usize = 1024;

pub fn module<'a, H>(original: &Module<'a>, store: &'a Store<Guest<H>>) -> Module<'a> {
    let (mut module, guest) = (original.clone(), store.data());
    module.start = None;
    // Instructions name segments by their indices, so the used ones stay, empty.
    empty(&mut module.data, |it| {
        guest.has_seen(store, Event::DataDrop(it))
    });
    empty(&mut module.elements, |it| {
        guest.has_seen(store, Event::ElementDrop(it))
    });

    // wasmi's handles can be told apart only by their text.
    let identity = |function: &Func| format!("{function:?}");
    let indices: HashMap<_, u32> = guest.functions.iter().map(identity).zip(0..).collect();
    let index = |it: Option<Nullable<&Func>>| Some(indices[&identity(it?.val()?)]);

    for (target, memory) in (0..).zip(&guest.memories) {
        module.memories[target as usize].minimum = memory.size(store);
        let bytes = memory.data(store);
        let runs = runs(bytes, 0).into_iter();
        (module.data).extend(runs.map(|run| segment(target, run.start, &bytes[run])));
    }
    for (target, table) in (0..).zip(&guest.tables) {
        module.tables[target as usize].ty.minimum = table.size(store);
        // Nothing at build time makes a reference to anything but a function.
        let entries = (0..).map_while(|at| table.get(store, at));
        let entries = entries.map(|it| index(it.as_func()).map_or(Element::Null, Element::Func));
        let entries = Vec::from_iter(entries);
        let runs = runs(&entries, Element::Null).into_iter();
        (module.elements).extend(runs.map(|run| segment(target, run.start, entries[run].to_vec())));
    }
    for (global, now) in module.globals.iter_mut().zip(&guest.globals) {
        global.value = Some(match now.get(store) {
            Val::I32(it) => literal((it as u32).into()),
            Val::I64(it) => literal((it as u64).into()),
            Val::F32(it) => literal(it.to_bits().into()),
            Val::F64(it) => literal(it.to_bits().into()),
            Val::V128(it) => literal(it.as_u128()),
            other => index(other.funcref()).map_or(literal(0), |it| vec![ConstOp::Func(it)]),
        });
    }
    // What it imports must have the size that it has grown to.
    let types = Vec::from_iter(module.imports.iter().map(|it| module.item_type(it.1)));
    (module.imports.iter_mut().zip(types)).for_each(|((import, _), ty)| import.ty = ty);
    module
}

fn empty<T: Default>(segments: &mut [Segment<T>], is_dropped: impl Fn(u32) -> bool) {
    for (index, segment) in (0..).zip(segments) {
        if segment.active.take().is_some() || is_dropped(index) {
            segment.contents = T::default();
        }
    }
}

fn segment<T>(target: u32, offset: usize, contents: T) -> Segment<T> {
    let offset = vec![ConstOp::Bits(offset as u64)];
    Segment {
        active: Some(Placement { target, offset }),
        contents,
    }
}

/// Ranges that hold all that is not `blank`, and start and end with some of it.
fn runs<T: Copy + PartialEq>(items: &[T], blank: T) -> Vec<Range<usize>> {
    let (mut runs, blanks) = (Vec::<Range<usize>>::new(), [blank; BLOCK]);
    let blocks = (0..).step_by(BLOCK).zip(items.chunks(BLOCK));
    for (start, block) in blocks.filter(|it| *it.1 != blanks[..it.1.len()]) {
        match runs.last_mut() {
            Some(run) if run.end == start => run.end += block.len(),
            _ => runs.push(start..start + block.len()),
        }
    }
    for run in &mut runs {
        let (items, is_blank) = (&items[run.clone()], |it: &&T| **it == blank);
        run.start += items.iter().take_while(is_blank).count();
        run.end -= items.iter().rev().take_while(is_blank).count();
    }
    runs
}

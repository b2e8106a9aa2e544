//! The source lines of a library's trap sites and calls: see [`crate::abi::lines`].

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use rustc_hash::FxHashMap;

use super::Variant;
use crate::abi::code::Site;
use crate::abi::lines::{Inlined, Lines, Row, Scope};
use crate::abi::wire::Wire;
use crate::compiler::ir::Plan;
use crate::wasm::dwarf::{self, Dwarf, Place};
use crate::wasm::{Facts, Module};

pub struct Source<'a> {
    pub module: &'a Module<'a>,
    pub facts: &'a Facts,
    pub plan: &'a Plan,
    pub dwarf: &'a Dwarf<'a>,
}

impl Source<'_> {
    pub fn encode_lines(&self, variants: &[Variant], out: &mut Vec<u8>) {
        let (mut offsets, mut functions) = (Vec::new(), BTreeSet::new());
        for code in variants.iter().flat_map(|variant| &variant.code) {
            functions.extend(code.symbol.function());
            let sites = code.sites.iter().map(|site| site.wasm_offset);
            offsets.extend(sites.filter(|offset| *offset > Site::CALL_OF_PART));
        }
        offsets.extend(&self.plan.inlined_calls);
        for offset in &mut offsets {
            *offset = self.module.offset_in_file(*offset);
        }
        offsets.sort_unstable();
        offsets.dedup();

        let (mut tables, mut rows, mut last) = (Tables::default(), Vec::<Row>::new(), 0);
        for offset in offsets {
            let (scope, line) = tables.scope(&self.dwarf.places(offset));
            if rows.last().map(|row| (row.scope, row.line)) != Some((scope, line)) {
                let distance = offset - std::mem::replace(&mut last, offset);
                rows.push(Row {
                    distance,
                    scope,
                    line,
                });
            }
        }
        let lines = Lines {
            strings: tables.strings.iter().map(String::as_str).collect(),
            scopes: tables.scopes,
            rows,
            inlined: (functions.into_iter().flat_map(|it| self.inlined_into(it))).collect(),
        };
        lines.put(out);
    }

    /// A site does not say which copy of an inlined function it lies in, so one with several
    /// copies is left out.
    fn inlined_into(&self, outer: u32) -> impl Iterator<Item = Inlined> {
        // Each inlined call's offset, with the position here of the call that it lies in.
        let (mut links, mut innermost) = (Vec::new(), BTreeMap::new());
        let mut pending = vec![(outer, None)];
        while let Some((caller, within)) = pending.pop() {
            let calls = self.facts.functions[caller as usize].calls.iter();
            for call in calls.filter(|call| self.plan.inlined_calls.contains(&call.offset)) {
                let own = Some(links.len());
                links.push((self.module.offset_in_file(call.offset), within));
                (innermost.entry(call.callee).and_modify(|it| *it = None)).or_insert(own);
                pending.push((call.callee, own));
            }
        }
        let origin = &self.module.origin;
        innermost.into_iter().filter_map(move |(inner, first)| {
            let way = successors(Some(links[first?]), |link| Some(links[link.1?]));
            Some(Inlined {
                inner: origin.index_in_file(inner),
                outer: origin.index_in_file(outer),
                calls: way.map(|link| link.0).collect(),
            })
        })
    }
}

#[derive(Default)]
struct Tables<'a> {
    strings: Vec<String>,
    string_links: FxHashMap<&'a [u8], u32>,
    scopes: Vec<Scope>,
    scope_links: FxHashMap<Scope, u32>,
}

impl<'a> Tables<'a> {
    /// The link to the innermost place's scope, and its line.
    fn scope(&mut self, places: &[Place<'a>]) -> (u32, u32) {
        places.iter().rfold((0, 0), |(caller, caller_line), place| {
            let scope = Scope {
                name: self.string(place.function),
                file: self.string(place.file.map(str::as_bytes)),
                caller,
                caller_line,
            };
            let link = self.scope_links.entry(scope).or_insert_with(|| {
                self.scopes.push(scope);
                self.scopes.len() as u32
            });
            (*link, place.line)
        })
    }

    fn string(&mut self, text: Option<&'a [u8]>) -> u32 {
        text.map_or(0, |text| {
            *self.string_links.entry(text).or_insert_with(|| {
                self.strings.push(dwarf::readable(text));
                self.strings.len() as u32
            })
        })
    }
}

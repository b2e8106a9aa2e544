//! Where a module's DWARF says that its instructions come from. It is advice, so whatever is
//! malformed counts as absent.

use std::collections::HashMap;
use std::ops::Range;

use gimli::{EndianSlice, LittleEndian};
use wasmparser::{Parser, Payload};

use super::names::demangle;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// `addr2line` recurses once for each level of entries.
const DEEPEST_ENTRY: isize = 1000;
/// Of the functions that are inlined at one place, only the innermost are named.
const MOST_PLACES: usize = 64;

/// That of a module, or of each module in a component.
pub struct Dwarf<'a> {
    /// Each with its code section.
    modules: Vec<(Range<u32>, addr2line::Context<Reader<'a>>)>,
}

/// A line of a function in the source.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place<'a> {
    /// As it is linked: see [`readable`].
    pub function: Option<&'a [u8]>,
    pub file: Option<&'a str>,
    /// 0 if it is not known.
    pub line: u32,
}

pub fn readable(function: &[u8]) -> String {
    demangle(&String::from_utf8_lossy(function))
}

/// Each module's code section and DWARF, if it has any.
pub fn sections(binary: &[u8]) -> Vec<(Range<u32>, gimli::Dwarf<Reader<'_>>)> {
    let (mut found, mut code, mut named) = (Vec::new(), 0..0, HashMap::new());
    for payload in Parser::new(0).parse_all(binary).map_while(Result::ok) {
        match payload {
            Payload::CodeSectionStart {
                unchecked_range: range,
                ..
            } => code = range.start as u32..range.end as u32,
            Payload::CustomSection(it) => _ = named.insert(it.name(), it.data()),
            Payload::End(_) => {
                let (code, named) = (std::mem::take(&mut code), std::mem::take(&mut named));
                let load = |id: gimli::SectionId| {
                    let bytes = named.get(id.name()).copied().unwrap_or_default();
                    gimli::Result::Ok(Reader::new(bytes, LittleEndian))
                };
                if named.contains_key(".debug_info") {
                    found.extend(gimli::Dwarf::load(load).map(|dwarf| (code, dwarf)));
                }
            }
            _ => {}
        }
    }
    found
}

fn is_shallow(dwarf: &gimli::Dwarf<Reader<'_>>) -> gimli::Result<bool> {
    let mut units = dwarf.units();
    while let Some(unit) = units.next()? {
        let abbreviations = dwarf.abbreviations(&unit)?;
        let mut entries = unit.entries_raw(&abbreviations, None)?;
        while !entries.is_empty() {
            if entries.next_depth() > DEEPEST_ENTRY {
                return Ok(false);
            } else if let Some(entry) = entries.read_abbreviation()? {
                entries.skip_attributes(entry.attributes())?;
            }
        }
    }
    Ok(true)
}

impl<'a> Dwarf<'a> {
    pub fn read(binary: &'a [u8]) -> Option<Self> {
        let usable = (sections(binary).into_iter()).filter(|it| is_shallow(&it.1) == Ok(true));
        let modules = Vec::from_iter(
            usable.filter_map(|(code, it)| Some((code, addr2line::Context::from_dwarf(it).ok()?))),
        );
        (!modules.is_empty()).then_some(Self { modules })
    }

    /// The place of the instruction at this offset in the file, then those that it is inlined into.
    pub fn places(&self, offset: u32) -> Vec<Place<'_>> {
        let after = self.modules.partition_point(|it| it.0.end <= offset);
        let module = self.modules.get(after).filter(|it| it.0.start <= offset);
        let frames = module.and_then(|(code, context)| {
            let address = u64::from(offset - code.start);
            context.find_frames(address).skip_all_loads().ok()
        });
        let Some(mut frames) = frames else {
            return Vec::new();
        };
        let places = std::iter::from_fn(|| frames.next().ok().flatten()).map(|frame| {
            let file = frame.location.as_ref().and_then(|it| it.file);
            Place {
                function: frame.function.map(|it| it.name.slice()),
                file: file.map(|it| it.trim_start_matches("./")),
                line: frame.location.and_then(|it| it.line).unwrap_or(0),
            }
        });
        places.take(MOST_PLACES).collect()
    }
}

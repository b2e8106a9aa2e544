//! Asks clang what a header declares, so that we parse no C.
//!
//! The preprocessor gives the macros, and the syntax tree the other names. Then each name becomes a
//! probe: a line of C that defines a variable of its type, or with its value. The lines that do not
//! compile are dropped, and the object file of the rest has the types in its DWARF.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::error::Error;

use camino::Utf8Path;
use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolInfo};

use super::comments::Comments;
use super::description::{Definition, Function, Header, Named, Ty, Value};
use super::dwarf::Types;
use super::preprocessed::{Preprocessed, Span};
use super::syntax::{self, Item, Kind};
use crate::wasm::dwarf;

/// What the probes call their file.
const FILE: &str = "wasm-native-probes";
const PROBE: &str = "wasm_native_probe_";
const NO_CONSTANT: &str = "it is no constant number, text or pointer";

pub struct Survey {
    source: Preprocessed,
    items: Vec<Item>,
    transparent_unions: Vec<Span>,
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

impl Survey {
    /// Takes what `clang -E -dD` prints.
    pub fn new(preprocessed: Vec<u8>) -> Self {
        Self {
            source: Preprocessed::new(preprocessed),
            items: Vec::new(),
            transparent_unions: Vec::new(),
        }
    }

    /// What to make the syntax tree of.
    pub fn text(&self) -> &[u8] {
        &self.source.text
    }

    /// The header, and those that it includes, less the system's.
    pub fn files(&self) -> &[String] {
        &self.source.files
    }

    pub fn declare(&mut self, tree: &[u8]) -> Result<()> {
        let macros = self.source.macros.iter().map(|it| Item {
            name: it.name.clone(),
            span: it.span.clone(),
            kind: match it.has_params {
                true => Kind::Unbound("it is a macro with parameters"),
                false => Kind::Constant,
            },
        });
        let (mut items, mut seen) = (syntax::items(tree, &self.source)?, HashSet::new());
        let unions = items.extract_if(.., |it| matches!(it.kind, Kind::Transparent));
        self.transparent_unions = unions.map(|it| it.span).collect();
        items.extend(macros);
        // A struct may be declared long before the definition that has its comment.
        items.retain(|it| matches!(it.kind, Kind::Tag(_)) || seen.insert(it.name.clone()));
        self.items = items;
        Ok(())
    }

    /// Code to compile after the header, with a line for each item. One more line takes the blame
    /// for a bracket that a macro has left open.
    pub fn probes(&self) -> String {
        let lines = self.items.iter().enumerate().map(|(number, item)| {
            let (name, probe) = (&item.name, format!("{PROBE}{number}"));
            match &item.kind {
                Kind::Constant => format!("{PROBE}constant __typeof__({name}) {probe} = {name};\n"),
                Kind::Tag(tag) => format!("{tag} {name} *{probe};\n"),
                Kind::Unbound(_) => "\n".to_owned(),
                _ => format!("__typeof__({name}) *{probe};\n"),
            }
        });
        format!(
            "#ifdef __cplusplus\n\
             #define {PROBE}constant __attribute__((require_constant_initialization)) extern\\\n const\n\
             #else\n#define {PROBE}constant const\n#endif\n#line 1 \"{FILE}\"\n{}\
             int {PROBE}end;\n",
            String::from_iter(lines)
        )
    }

    /// Drops the probes that clang has complained of. Returns whether there were any.
    pub fn reject(&mut self, complaints: &str) -> bool {
        let mut has_rejected = false;
        for line in complaints.lines().filter(|it| it.contains(": error: ")) {
            let number = (line.strip_prefix(FILE)).and_then(|it| it.split(':').nth(1));
            let number = number.and_then(|it| it.parse::<usize>().ok()?.checked_sub(1));
            if let Some(item) = number.and_then(|it| self.items.get_mut(it)) {
                item.kind = Kind::Unbound(match item.kind {
                    Kind::Unbound(_) => continue,
                    Kind::Constant => NO_CONSTANT,
                    Kind::Function { .. } => "it is overloaded, or not available",
                    _ => "it cannot be named outside its scope",
                });
                has_rejected = true;
            }
        }
        has_rejected
    }

    /// Takes the object file of the probes, and the text of each of the [`Self::files`].
    pub fn finish(self, object: &[u8], texts: &[String]) -> Result<Header> {
        let comments = Vec::from_iter(texts.iter().map(|it| Comments::new(it)));
        let about = |span: &Span| comments[span.file].about(span.lines.clone());
        let mut header = Header::default();
        let sections = dwarf::sections(object);
        let first =
            |(_, dwarf): &(_, gimli::Dwarf<_>)| dwarf.unit(dwarf.units().next().ok()??).ok();
        let unit = sections.first().and_then(first);
        let types = (unit.as_ref()).map(|it| Types::new(it.unit_ref(&sections[0].1)));
        let (mut types, mut values) = (types.transpose()?, values(object)?);
        let (mut type_docs, mut case_docs) = (Vec::new(), HashMap::new());
        for (number, Item { name, span, kind }) in self.items.into_iter().enumerate() {
            let (probe, docs) = (format!("{PROBE}{number}"), about(&span));
            if matches!(kind, Kind::Constant | Kind::Unbound(_)) {
                case_docs.insert(name.clone(), docs.clone());
            }
            if let Kind::Unbound(reason) = kind {
                header.unbound.push((name, reason.into()));
                continue;
            }
            let types = types.as_mut().ok_or("it has no DWARF")?;
            let offset = types.variables.get(&probe).ok_or("a probe has no type")?;
            let it = match (types.read(Some(*offset), &name)?, &kind) {
                (Ty::Pointer { to, .. }, kind) if !matches!(kind, Kind::Constant) => *to,
                (ty, _) => ty,
            };
            if let (Ty::Defined(number), Kind::Typedef | Kind::Tag(_)) = (&it, &kind) {
                type_docs.push((*number, docs.clone()));
            }
            match (kind, it) {
                (
                    Kind::Function {
                        symbol,
                        linkage,
                        params,
                    },
                    Ty::Function(prototype),
                ) => header.functions.push(Function {
                    name,
                    docs,
                    symbol,
                    linkage,
                    params,
                    prototype: *prototype,
                }),
                (Kind::Constant, ty) => match values.remove(&*probe) {
                    Some(bytes) => {
                        let it = Value { ty, bytes };
                        header.constants.push(Named { name, docs, it });
                    }
                    None => header.unbound.push((name, NO_CONSTANT.into())),
                },
                (Kind::Variable, it) => header.variables.push(Named { name, docs, it }),
                (Kind::Typedef, it) => header.aliases.push(Named { name, docs, it }),
                _ => {}
            }
        }
        let files = self.source.files.iter().map(Utf8Path::new);
        let files = HashMap::<_, usize>::from_iter(files.zip(0..));
        let file = |path: &str| files.get(Utf8Path::new(path)).copied();
        let mut member_docs = |path: &str, line| {
            file(path).map_or(String::new(), |file| comments[file].about(line..=line))
        };
        let is_transparent = |path: &str, line| {
            let mut unions = self.transparent_unions.iter();
            unions.any(|it| it.lines.contains(&line) && file(path) == Some(it.file))
        };
        if let Some(types) = types {
            header.definitions = types.definitions(&mut member_docs, &is_transparent)?;
        }
        for (number, docs) in type_docs {
            let own = &mut header.definitions[number].docs;
            if own.is_empty() {
                *own = docs;
            }
        }
        header.settle_cases(case_docs);
        Ok(header)
    }
}

impl Header {
    /// To C a named enum's cases are plain integers, so the probes have found them a second time.
    /// One whose name they have found to mean another value, as for a case inside a C++ class,
    /// takes its enum's name too.
    fn settle_cases(&mut self, mut docs: HashMap<String, String>) {
        let values = self.constants.iter().map(|it| (&it.name, &it.it.bytes));
        let (values, mut names) = (HashMap::<_, _>::from_iter(values), HashSet::new());
        for definition in &mut self.definitions {
            if let Definition::Enum { cases, .. } = &mut definition.it {
                for case in cases {
                    case.docs = docs.remove(&case.name).unwrap_or_default();
                    let value = values.get(&case.name);
                    if value.is_some_and(|it| !case.it.to_le_bytes().starts_with(it)) {
                        case.name = format!("{}_{}", definition.name, case.name);
                    }
                    names.insert(case.name.clone());
                }
            }
        }
        self.constants.retain(|it| !names.contains(&it.name));
        self.unbound.retain(|it| !names.contains(&it.0));
    }
}

/// The bytes of each variable, unless they hold an address that only the linker knows.
fn values(object: &[u8]) -> Result<HashMap<&str, Vec<u8>>> {
    let (mut segments, mut symbols, mut relocated) = (Vec::new(), Vec::new(), BTreeSet::new());
    for payload in Parser::new(0).parse_all(object) {
        match payload? {
            Payload::DataSection(section) => {
                let start = section.range().start;
                for segment in section {
                    let segment = segment?;
                    let within = segment.range.start - start..segment.range.end - start;
                    segments.push((within, segment.data));
                }
            }
            Payload::CustomSection(section) => match section.as_known() {
                KnownCustom::Linking(linking) => {
                    for part in linking.subsections() {
                        if let Linking::SymbolTable(table) = part? {
                            symbols = table.into_iter().collect::<wasmparser::Result<_>>()?;
                        }
                    }
                }
                KnownCustom::Reloc(relocations) if section.name() == "reloc.DATA" => {
                    for entry in relocations.entries() {
                        relocated.insert(u64::from(entry?.offset));
                    }
                }
                _ => {}
            },
            _ => {}
        }
    }
    let value = |symbol| {
        let SymbolInfo::Data { name, symbol, .. } = symbol else {
            return None;
        };
        let symbol = symbol?;
        let (within, bytes) = segments.get(symbol.index as usize)?;
        let bytes = (bytes.get(symbol.offset as usize..)?).get(..symbol.size as usize)?;
        (relocated.range(within.clone()).next().is_none()).then(|| (name, bytes.to_vec()))
    };
    Ok(symbols.into_iter().filter_map(value).collect())
}

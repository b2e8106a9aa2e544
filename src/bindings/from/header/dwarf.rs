//! Types and layouts from the DWARF of one object file.

use std::collections::HashMap;

use gimli::{AttributeValue, DwAt, UnitOffset, UnitRef};

use super::description::{Definition, Member, Named, Prototype, Ty};
use crate::wasm::dwarf::Reader;

type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;
type Result<T> = gimli::Result<T>;

/// Typedefs of function pointers can double a type's size with each line.
const MOST_PARTS: usize = 400;

pub struct Types<'a, 'd> {
    unit: UnitRef<'a, Reader<'d>>,
    /// The global variables, each with its type.
    pub variables: HashMap<String, UnitOffset>,
    /// The name that a typedef gives to a struct, union or enum.
    typedefs: HashMap<UnitOffset, String>,
    /// Each definition that has been met, with its name.
    met: Vec<(UnitOffset, String)>,
    numbers: HashMap<UnitOffset, usize>,
    parts_left: usize,
}

fn target(entry: &Entry<'_>) -> Option<UnitOffset> {
    match entry.attr_value(gimli::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

fn number(entry: &Entry<'_>, name: DwAt) -> Option<u64> {
    let value = entry.attr(name)?;
    (value.udata_value()).or_else(|| Some(value.sdata_value()? as u64))
}

impl<'a, 'd> Types<'a, 'd> {
    pub fn new(unit: UnitRef<'a, Reader<'d>>) -> Result<Self> {
        let mut this = Self {
            unit,
            variables: HashMap::new(),
            typedefs: HashMap::new(),
            met: Vec::new(),
            numbers: HashMap::new(),
            parts_left: 0,
        };
        for entry in this.children(unit.header.root_offset())? {
            let (Some(name), Some(target)) = (this.name(&entry), target(&entry)) else {
                continue;
            };
            if entry.tag() == gimli::DW_TAG_variable {
                this.variables.insert(name, target);
            } else if entry.tag() == gimli::DW_TAG_typedef {
                let is_tag = this.name(&unit.entry(target)?).as_ref() == Some(&name);
                if is_tag || !this.typedefs.contains_key(&target) {
                    this.typedefs.insert(target, name);
                }
            }
        }
        Ok(this)
    }

    fn name(&self, entry: &Entry<'d>) -> Option<String> {
        self.text(entry.attr_value(gimli::DW_AT_name)?)
    }

    fn text(&self, value: AttributeValue<Reader<'d>>) -> Option<String> {
        Some(self.unit.attr_string(value).ok()?.to_string_lossy().into())
    }

    fn children(&self, parent: UnitOffset) -> Result<Vec<Entry<'d>>> {
        let (mut tree, mut found) = (self.unit.entries_tree(Some(parent))?, Vec::new());
        let mut children = tree.root()?.children();
        while let Some(child) = children.next()? {
            found.push(child.entry().clone());
        }
        Ok(found)
    }

    /// What is left of a type without its typedefs and qualifiers, and whether one was `const`.
    fn bare(&self, mut offset: Option<UnitOffset>) -> Result<(Option<Entry<'d>>, bool)> {
        let mut is_const = false;
        while let Some(entry) = offset.map(|it| self.unit.entry(it)).transpose()? {
            match entry.tag() {
                gimli::DW_TAG_const_type => is_const = true,
                gimli::DW_TAG_typedef
                | gimli::DW_TAG_volatile_type
                | gimli::DW_TAG_restrict_type
                | gimli::DW_TAG_atomic_type => {}
                _ => return Ok((Some(entry), is_const)),
            }
            offset = target(&entry);
        }
        Ok((None, is_const))
    }

    /// `hint` names a struct, union or enum in it that has no name.
    pub fn read(&mut self, offset: Option<UnitOffset>, hint: &str) -> Result<Ty> {
        self.parts_left = MOST_PARTS;
        self.ty(offset, hint)
    }

    fn ty(&mut self, offset: Option<UnitOffset>, hint: &str) -> Result<Ty> {
        let Some(entry) = self.bare(offset)?.0 else {
            return Ok(Ty::Void);
        };
        let size = number(&entry, gimli::DW_AT_byte_size).unwrap_or(0);
        self.parts_left = self.parts_left.saturating_sub(1);
        Ok(match entry.tag() {
            gimli::DW_TAG_base_type => self.base(&entry, size),
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type => Ty::Pointer {
                is_const: self.bare(target(&entry))?.1,
                to: Box::new(match self.parts_left {
                    0 => Ty::Void,
                    _ => self.ty(target(&entry), hint)?,
                }),
            },
            // A vector states its size only if that is more than its items'.
            gimli::DW_TAG_array_type if size == 0 => {
                let item = self.ty(target(&entry), hint)?;
                (self.children(entry.offset())?.iter()).rfold(item, |item, range| {
                    Ty::Array(item.into(), number(range, gimli::DW_AT_count))
                })
            }
            gimli::DW_TAG_subroutine_type => {
                let mut prototype = Prototype {
                    params: Vec::new(),
                    result: self.ty(target(&entry), hint)?,
                    is_variadic: false,
                };
                for param in self.children(entry.offset())? {
                    match param.tag() {
                        gimli::DW_TAG_formal_parameter => {
                            prototype.params.push(self.ty(target(&param), hint)?);
                        }
                        // C before 2023 says the same of `f()`.
                        _ => prototype.is_variadic = !prototype.params.is_empty(),
                    }
                }
                Ty::Function(prototype.into())
            }
            gimli::DW_TAG_enumeration_type if size > 8 => Ty::Foreign(size),
            gimli::DW_TAG_structure_type
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type => {
                let name = (self.typedefs.get(&entry.offset()).cloned()).or(self.name(&entry));
                Ty::Defined(*self.numbers.entry(entry.offset()).or_insert_with(|| {
                    self.met.push((entry.offset(), name.unwrap_or(hint.into())));
                    self.met.len() - 1
                }))
            }
            _ => Ty::Foreign(size),
        })
    }

    fn base(&self, entry: &Entry<'d>, size: u64) -> Ty {
        let Some(AttributeValue::Encoding(encoding)) = entry.attr_value(gimli::DW_AT_encoding)
        else {
            return Ty::Foreign(size);
        };
        let bits = (8 * size) as u8;
        let is_char = self.name(entry).as_deref() == Some("char");
        match (encoding, size) {
            (gimli::DW_ATE_unsigned_char, _) if is_char => Ty::UnsignedChar,
            _ if is_char => Ty::Char,
            (gimli::DW_ATE_boolean, 1) => Ty::Bool,
            (gimli::DW_ATE_float, 4 | 8) => Ty::Float(bits),
            (gimli::DW_ATE_signed | gimli::DW_ATE_signed_char, 1 | 2 | 4 | 8 | 16) => {
                Ty::Signed(bits)
            }
            (
                gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF,
                1 | 2 | 4 | 8 | 16,
            ) => Ty::Unsigned(bits),
            _ => Ty::Foreign(size),
        }
    }

    /// All that have been met, and those that they lead to. Both functions take a file and a line.
    pub fn definitions(
        mut self,
        docs: &mut dyn FnMut(&str, u32) -> String,
        is_transparent: &dyn Fn(&str, u32) -> bool,
    ) -> Result<Vec<Named<Definition>>> {
        let mut definitions = Vec::new();
        while let Some((offset, name)) = self.met.get(definitions.len()).cloned() {
            let entry = self.unit.entry(offset)?;
            let size = number(&entry, gimli::DW_AT_byte_size).unwrap_or(0);
            let mut members = Vec::new();
            let it = if entry.tag() == gimli::DW_TAG_enumeration_type {
                self.enumeration(&entry, size)?
            } else if entry.tag() == gimli::DW_TAG_union_type
                && self
                    .line(&entry)
                    .is_some_and(|it| is_transparent(&it.0, it.1))
            {
                // DWARF does not show that it is passed in another way than other unions.
                Definition::Opaque { size }
            } else if self.add_members(&entry, &name, (0, false), docs, &mut members)? {
                Definition::Record { size, members }
            } else {
                Definition::Opaque { size }
            };
            let docs = String::new();
            definitions.push(Named { name, docs, it });
        }
        Ok(definitions)
    }

    fn enumeration(&mut self, entry: &Entry<'d>, size: u64) -> Result<Definition> {
        let scope = (self.name(entry)).filter(|_| entry.has_attr(gimli::DW_AT_enum_class));
        let prefix = scope.map_or(String::new(), |it| it + "_");
        let case = |it: &Entry<'d>| {
            Some(Named {
                name: prefix.clone() + &self.name(it)?,
                docs: String::new(),
                it: number(it, gimli::DW_AT_const_value)?,
            })
        };
        let cases = self.children(entry.offset())?;
        Ok(Definition::Enum {
            cases: cases.iter().filter_map(case).collect(),
            number: match self.read(target(entry), "")? {
                Ty::Char => Ty::Signed(8),
                Ty::Bool | Ty::UnsignedChar => Ty::Unsigned(8),
                Ty::Void => Ty::Unsigned(8 * size.clamp(1, 8) as u8),
                number => number,
            },
        })
    }

    /// Returns whether the record is complete, and no more than its members.
    fn add_members(
        &mut self,
        record: &Entry<'d>,
        owner: &str,
        (start, is_in_union): (u64, bool),
        docs: &mut dyn FnMut(&str, u32) -> String,
        members: &mut Vec<Named<Member>>,
    ) -> Result<bool> {
        let by_reference = AttributeValue::CallingConvention(gimli::DW_CC_pass_by_reference);
        let mut is_plain = !record.has_attr(gimli::DW_AT_declaration)
            && record.attr_value(gimli::DW_AT_calling_convention) != Some(by_reference);
        let is_in_union = is_in_union || record.tag() == gimli::DW_TAG_union_type;
        for entry in self.children(record.offset())? {
            is_plain &= entry.tag() != gimli::DW_TAG_inheritance;
            if entry.tag() != gimli::DW_TAG_member || entry.has_attr(gimli::DW_AT_declaration) {
                continue;
            }
            let in_bytes = number(&entry, gimli::DW_AT_data_member_location).map(|it| 8 * it);
            let own = number(&entry, gimli::DW_AT_data_bit_offset).or(in_bytes);
            let first_bit = start + own.unwrap_or(0);
            match (self.name(&entry), self.bare(target(&entry))?.0) {
                (Some(name), _) => members.push(Named {
                    docs: (self.line(&entry)).map_or(String::new(), |it| docs(&it.0, it.1)),
                    it: Member {
                        ty: self.read(target(&entry), &format!("{owner}_{name}"))?,
                        first_bit,
                        width: number(&entry, gimli::DW_AT_bit_size),
                        is_in_union,
                    },
                    name,
                }),
                (None, Some(inner)) if inner.tag() != gimli::DW_TAG_base_type => {
                    let place = (first_bit, is_in_union);
                    is_plain &= self.add_members(&inner, owner, place, docs, members)?;
                }
                (None, _) => {}
            }
        }
        Ok(is_plain)
    }

    fn line(&self, entry: &Entry<'d>) -> Option<(String, u32)> {
        let header = self.unit.line_program.as_ref()?.header();
        let file = header.file(number(entry, gimli::DW_AT_decl_file)?)?;
        let folder = camino::Utf8PathBuf::from(self.text(file.directory(header)?)?);
        let line = number(entry, gimli::DW_AT_decl_line)?;
        Some((
            folder.join(self.text(file.path_name())?).into(),
            line as u32,
        ))
    }
}

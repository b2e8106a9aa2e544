//! The types and functions that a module registers as it starts.
//!
//! The tool compiles this file too. It runs the module's constructors to write the binding, whose
//! methods then name a [`Callable`] by its position. Nothing that the module says is trusted.

use std::collections::BTreeMap;

/// The address of a C++ type's `type_info`.
pub type TypeId = u32;
/// A position in the module's table.
pub type Pointer = u32;

/// One call of an import `_embind_register_KIND`: the kind, its arguments, and the name and the list
/// of types that those point to.
pub type Entry = (String, Vec<u32>, String, Vec<TypeId>);

/// (kind, its fewest and its most arguments, the one that is a name, the one that counts the types
/// in the list that follows it). Releases have added arguments at the end.
type Layout = (&'static str, [usize; 2], Option<usize>, Option<usize>);

#[rustfmt::skip]
const KINDS: &[Layout] = &[
    ("void", [2, 2], None, None),
    ("bool", [4, 5], None, None),
    ("integer", [5, 5], None, None),
    ("bigint", [3, 7], Some(1), None),
    ("float", [3, 3], None, None),
    ("std_string", [2, 2], Some(1), None),
    ("std_wstring", [3, 3], None, None),
    ("emval", [1, 2], None, None),
    ("user_type", [2, 2], None, None),
    ("user_type_definition", [3, 3], None, None),
    ("optional", [2, 2], None, None),
    ("memory_view", [3, 3], Some(2), None),
    ("enum", [4, 5], Some(1), None),
    ("enum_value", [3, 3], Some(1), None),
    ("value_object", [6, 8], Some(1), None),
    ("value_array", [6, 8], Some(1), None),
    ("value_object_field", [10, 10], Some(1), None),
    ("value_array_element", [9, 9], None, None),
    ("class", [13, 13], Some(10), None),
    ("smart_ptr", [12, 12], None, None),
    ("iterable", [4, 4], None, None),
    ("function", [6, 8], Some(0), Some(1)),
    ("class_constructor", [6, 6], None, Some(1)),
    ("class_function", [8, 10], Some(1), Some(2)),
    ("class_class_function", [7, 9], Some(1), Some(2)),
    ("class_property", [10, 10], Some(1), None),
    ("class_class_property", [8, 8], Some(1), None),
    // Its value is an `f64`, in two halves.
    ("constant", [4, 4], Some(0), None),
];

const LONGEST_NAME: u32 = 1024;
const MOST_PARAMS: u32 = 128;
/// An entry counts again for each so many bytes of its name and its types.
const ENTRY_BYTES: usize = 128;
const MOST_ENTRIES: usize = 1 << 17;

/// The name of a kind that takes so many arguments.
pub fn kind(name: &str, args: usize) -> Option<&'static str> {
    layout(name, args).map(|it| it.0)
}

fn layout(kind: &str, args: usize) -> Option<&'static Layout> {
    (KINDS.iter()).find(|it| it.0 == kind && (it.1[0]..=it.1[1]).contains(&args))
}

/// `byte` reads the module's memory.
pub fn read(kind: &str, args: &[u32], byte: impl Fn(u32) -> Option<u8>) -> Result<Entry, String> {
    let fault = |what| format!("the module registers a `{kind}` {what}");
    let &(_, _, name, count) =
        layout(kind, args.len()).ok_or_else(|| fault("of an unknown form"))?;
    let at = |start: u32, offset| start.checked_add(offset).and_then(&byte);
    let text = |start| {
        let end = (0..LONGEST_NAME).find(|&offset| at(start, offset).is_none_or(|it| it == 0))?;
        let bytes: Option<Vec<u8>> = (0..=end).map(|offset| at(start, offset)).collect();
        Some(String::from_utf8_lossy(&bytes?[..end as usize]).into_owned())
    };
    let name = name.map_or(Some(String::new()), |place| text(args[place]));
    let list = |count: u32, start| {
        let word = |index: u32| {
            let bytes = [0, 1, 2, 3].map(|offset| at(start, 4 * index + offset));
            Some(u32::from_le_bytes([
                bytes[0]?, bytes[1]?, bytes[2]?, bytes[3]?,
            ]))
        };
        (count <= MOST_PARAMS).then(|| (0..count).map(word).collect())?
    };
    let types = count.map_or(Some(Vec::new()), |it| list(args[it], args[it + 1]));
    Ok((
        kind.into(),
        args.into(),
        name.ok_or_else(|| fault("whose name is too long, or outside its memory"))?,
        types.ok_or_else(|| fault("whose types are too many, or outside its memory"))?,
    ))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Bool,
    Integer(Integer),
    Float {
        is_double: bool,
    },
    Text(Encoding),
    Val,
    /// It crosses as a `val`. If what it holds is no type, it is a user's name for `val`.
    Optional(TypeId),
    /// Embind's number for the type of its items, or `None` for clamped bytes.
    View(Option<u32>),
    /// Each of these has a position in its list in the [`Registry`].
    Enum(usize),
    Record(usize),
    /// A class, by value or by reference.
    Object(usize),
    Pointer(usize),
    Smart(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u8,
    pub is_signed: bool,
}

impl Integer {
    fn new(bytes: u32, is_signed: bool) -> Option<Self> {
        let bits = [1, 2, 4, 8].contains(&bytes).then(|| bytes as u8 * 8)?;
        Some(Self { bits, is_signed })
    }

    /// The number that these bits stand for.
    pub fn of(self, bits: u64) -> i128 {
        let unused = 64 - self.bits;
        match self.is_signed {
            true => ((bits << unused) as i64 >> unused).into(),
            false => (bits << unused >> unused).into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    /// A `std::basic_string<unsigned char>`.
    Bytes,
    Utf16,
    Utf32,
}

#[derive(Clone)]
pub struct Enum {
    pub name: String,
    pub integer: Integer,
    pub cases: Vec<(String, i64)>,
}

/// A value object, or a value array, whose fields have no names.
#[derive(Clone)]
pub struct Record {
    pub name: String,
    pub is_array: bool,
    pub constructor: Pointer,
    pub destructor: Pointer,
    pub fields: Vec<Field>,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub getter: Accessor,
    pub setter: Accessor,
}

#[derive(Clone, Copy)]
pub struct Accessor {
    pub ty: TypeId,
    pub function: Pointer,
    /// Its first argument.
    pub context: u32,
}

#[derive(Clone)]
pub struct Class {
    pub name: String,
    pub base: TypeId,
    /// Gives an object's dynamic type.
    pub actual_type: Pointer,
    /// To its base, and from it.
    pub upcast: Pointer,
    pub downcast: Pointer,
    pub destructor: Pointer,
}

#[derive(Clone, Copy)]
pub struct Smart {
    pub pointee: TypeId,
    pub sharing: Sharing,
    pub get: Pointer,
    /// Makes a null one.
    pub constructor: Pointer,
    pub destructor: Pointer,
}

/// Whether a smart pointer to a derived class can pass for one to its base.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Never,
    Intrusive,
    /// As `std::shared_ptr` does.
    Aliased,
}

/// Each is called as `invoker(context, params...)`.
#[derive(Clone)]
pub struct Callable {
    pub role: Role,
    pub name: String,
    pub class: Option<TypeId>,
    pub invoker: Pointer,
    pub context: u32,
    /// The first is the object, for a role that has one.
    pub params: Vec<TypeId>,
    pub result: Option<TypeId>,
    pub is_async: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Free, or static if it has a class.
    Function,
    Constructor,
    Method,
    Getter {
        is_static: bool,
    },
    Setter {
        is_static: bool,
    },
    /// It has no invoker, only what that would return.
    Constant(f64),
}

#[derive(Clone, Default)]
pub struct Registry {
    types: BTreeMap<TypeId, Type>,
    pub enums: Vec<Enum>,
    pub records: Vec<Record>,
    pub classes: Vec<Class>,
    pub smart_pointers: Vec<Smart>,
    pub callables: Vec<Callable>,
    entries: usize,
}

fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}

impl Registry {
    pub fn ty(&self, id: TypeId) -> Option<Type> {
        self.types.get(&id).copied()
    }

    pub fn class(&self, id: TypeId) -> Option<usize> {
        match self.ty(id)? {
            Type::Object(class) | Type::Pointer(class) => Some(class),
            _ => None,
        }
    }

    /// A class, then its base, and so on. It is cut short where a class derives from itself.
    pub fn lineage(&self, class: usize) -> impl Iterator<Item = usize> + '_ {
        const DEEPEST: usize = 64;
        let base = |&class: &usize| self.class(self.classes[class].base);
        std::iter::successors(Some(class), base).take(DEEPEST)
    }

    pub fn add(&mut self, entry: &Entry) -> Result<(), String> {
        self.entries += 1 + (entry.2.len() + size_of_val(&entry.3[..])) / ENTRY_BYTES;
        if self.entries > MOST_ENTRIES {
            return Err(format!(
                "the module registers more than {MOST_ENTRIES} things"
            ));
        }
        let added = layout(&entry.0, entry.1.len()).and_then(|_| self.add_checked(entry));
        added.ok_or_else(|| format!("the module registers a `{}` that makes no sense", entry.0))
    }

    fn add_checked(&mut self, entry: &Entry) -> Option<()> {
        let (kind, args, name, _) = entry;
        let name = name.clone();
        let ty = match kind.as_str() {
            "void" => Type::Void,
            "bool" => Type::Bool,
            "integer" => Type::Integer(Integer::new(args[2], args[3] != 0)?),
            "bigint" => Type::Integer(Integer::new(args[2], !name.starts_with('u'))?),
            "float" => Type::Float {
                is_double: [4, 8].contains(&args[2]).then_some(args[2] == 8)?,
            },
            "std_string" if name == "std::string" => Type::Text(Encoding::Utf8),
            "std_string" => Type::Text(Encoding::Bytes),
            "std_wstring" if args[1] == 2 => Type::Text(Encoding::Utf16),
            "std_wstring" => Type::Text(Encoding::Utf32),
            "emval" | "user_type" | "user_type_definition" => Type::Val,
            "optional" => Type::Optional(args[1]),
            "memory_view" => Type::View(Some(args[1]).filter(|_| !name.contains("clamped"))),
            "enum" => {
                let (integer, cases) = (Integer::new(args[2], args[3] != 0)?, Vec::new());
                Type::Enum(push(
                    &mut self.enums,
                    Enum {
                        name,
                        integer,
                        cases,
                    },
                ))
            }
            "value_object" | "value_array" => {
                let record = Record {
                    name,
                    is_array: kind == "value_array",
                    constructor: args[3],
                    destructor: args[5],
                    fields: Vec::new(),
                };
                Type::Record(push(&mut self.records, record))
            }
            "class" => {
                let class = Class {
                    name,
                    base: args[3],
                    actual_type: args[5],
                    upcast: args[7],
                    downcast: args[9],
                    destructor: args[12],
                };
                let class = push(&mut self.classes, class);
                self.types
                    .extend([args[1], args[2]].map(|id| (id, Type::Pointer(class))));
                Type::Object(class)
            }
            "smart_ptr" => {
                let policies = [Sharing::Never, Sharing::Intrusive, Sharing::Aliased];
                let smart = Smart {
                    pointee: args[1],
                    sharing: *policies.get(args[3] as usize)?,
                    get: args[5],
                    constructor: args[7],
                    destructor: args[11],
                };
                Type::Smart(push(&mut self.smart_pointers, smart))
            }
            "iterable" => return Some(()),
            "enum_value" | "value_object_field" | "value_array_element" => {
                return self.add_member(kind, args, name);
            }
            _ => return self.add_callable(entry),
        };
        // Null stands for no type, as where a class has no base.
        (args[0] != 0).then(|| _ = self.types.insert(args[0], ty))
    }

    fn add_member(&mut self, kind: &str, args: &[u32], name: String) -> Option<()> {
        match (kind, self.ty(args[0])?) {
            ("enum_value", Type::Enum(place)) => {
                let Enum { integer, cases, .. } = &mut self.enums[place];
                cases.push((name, integer.of(args[2] as i32 as u64) as i64));
            }
            ("value_object_field" | "value_array_element", Type::Record(place)) => {
                let accessor = |from_end: usize| {
                    let args = &args[args.len() - from_end..];
                    let (ty, function, context) = (args[0], args[2], args[3]);
                    Accessor {
                        ty,
                        function,
                        context,
                    }
                };
                let (getter, setter) = (accessor(8), accessor(4));
                let record = &mut self.records[place];
                // Minified glue registers both kinds with functions that look the same.
                record.is_array = kind == "value_array_element";
                record.fields.push(Field {
                    name,
                    getter,
                    setter,
                });
            }
            _ => return None,
        }
        Some(())
    }

    fn add_callable(&mut self, (kind, args, name, types): &Entry) -> Option<()> {
        let is_free = kind == "function" || kind == "constant";
        let blank = Callable {
            role: Role::Function,
            name: name.clone(),
            class: (!is_free).then_some(args[0]),
            invoker: 0,
            context: 0,
            params: types.iter().skip(1).copied().collect(),
            result: types.first().copied(),
            is_async: false,
        };
        let function = |role, invoker: usize, is_async: usize| Callable {
            role,
            invoker: args[invoker],
            context: args[invoker + 1],
            is_async: args.get(is_async).is_some_and(|&it| it != 0),
            ..blank.clone()
        };
        let property = |is_static: bool, getter: [usize; 3], setter: [usize; 3]| {
            let object = (!is_static).then_some(args[0]);
            let [ty, invoker, context] = getter.map(|place| args[place]);
            let getter = Callable {
                role: Role::Getter { is_static },
                invoker,
                context,
                params: object.into_iter().collect(),
                result: Some(ty),
                ..blank.clone()
            };
            let [ty, invoker, context] = setter.map(|place| args[place]);
            let setter = (invoker != 0).then(|| Callable {
                role: Role::Setter { is_static },
                invoker,
                context,
                params: object.into_iter().chain([ty]).collect(),
                ..blank.clone()
            });
            [getter].into_iter().chain(setter).collect()
        };
        let added: Vec<Callable> = match kind.as_str() {
            "function" => vec![function(Role::Function, 4, 6)],
            "class_constructor" => vec![function(Role::Constructor, 4, 6)],
            "class_function" if types.len() > 1 => vec![function(Role::Method, 5, 8)],
            "class_class_function" => vec![function(Role::Function, 5, 7)],
            "class_property" => property(false, [2, 4, 5], [6, 8, 9]),
            "class_class_property" => property(true, [2, 5, 3], [2, 7, 3]),
            "constant" => vec![Callable {
                role: Role::Constant(f64::from_bits(
                    u64::from(args[3]) << 32 | u64::from(args[2]),
                )),
                result: Some(args[1]),
                ..blank.clone()
            }],
            _ => return None,
        };
        self.callables.extend(added);
        Some(())
    }
}

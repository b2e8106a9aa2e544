//! Random types and values, as a component and the tests of its binding.
//!
//! Each function goes from the host through a chain of memories, each with its own encoding, to the
//! host's import, and its result comes all the way back. A second export gives the same value from a
//! data segment. That is laid out here, so that two mistakes which cancel out do not pass.

use std::fmt::Write;
use std::rc::Rc;

use fastrand::Rng;

const FUNCTIONS: usize = 60;
const ENCODINGS: [&str; 3] = ["utf8", "utf16", "latin1+utf16"];
/// WIT's name, Rust's, and the size.
const SCALARS: [(&str, &str, usize); 12] = [
    ("bool", "bool", 1),
    ("u8", "u8", 1),
    ("s8", "i8", 1),
    ("u16", "u16", 2),
    ("s16", "i16", 2),
    ("u32", "u32", 4),
    ("s32", "i32", 4),
    ("u64", "u64", 8),
    ("s64", "i64", 8),
    ("f32", "f32", 4),
    ("f64", "f64", 8),
    ("char", "char", 4),
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scalar(usize),
    String,
    List,
    Record,
    Tuple,
    Variant,
    Enum,
    Option,
    Result,
    Flags,
}

struct Type {
    kind: Kind,
    /// Fields, cases, flags or the one item.
    parts: Vec<Option<Rc<Type>>>,
    /// How the component and Rust refer to it.
    wat: String,
    rust: String,
}

impl Type {
    fn present(&self) -> impl Iterator<Item = &Type> {
        self.parts.iter().flatten().map(|it| &**it)
    }

    fn is_copy(&self) -> bool {
        !matches!(self.kind, Kind::String | Kind::List) && self.present().all(Self::is_copy)
    }

    fn tag_size(&self) -> usize {
        if self.parts.len() > 256 { 2 } else { 1 }
    }

    fn align(&self) -> usize {
        let widest = self.present().map(Self::align).max().unwrap_or(1);
        match self.kind {
            Kind::Scalar(_) | Kind::Flags => self.size(),
            Kind::String | Kind::List => 4,
            Kind::Record | Kind::Tuple => widest,
            _ => widest.max(self.tag_size()),
        }
    }

    fn payload_offset(&self) -> usize {
        (self.tag_size()).next_multiple_of(self.present().map(Self::align).max().unwrap_or(1))
    }

    fn size(&self) -> usize {
        let end = match self.kind {
            Kind::Scalar(it) => return SCALARS[it].2,
            Kind::Flags => return [1, 2, 4, 4][(self.parts.len() - 1) / 8],
            Kind::String | Kind::List => 8,
            Kind::Record | Kind::Tuple => (self.present()).fold(0usize, |end, it| {
                end.next_multiple_of(it.align()) + it.size()
            }),
            _ => self.payload_offset() + self.present().map(Self::size).max().unwrap_or(0),
        };
        end.next_multiple_of(self.align())
    }

    fn flat(&self) -> Vec<&'static str> {
        match self.kind {
            Kind::Scalar(it) => vec![match SCALARS[it] {
                (float @ ("f32" | "f64"), ..) => float,
                (.., 8) => "i64",
                _ => "i32",
            }],
            Kind::String | Kind::List => vec!["i32"; 2],
            Kind::Record | Kind::Tuple => self.present().flat_map(Self::flat).collect(),
            _ => {
                let cases = Vec::from_iter(self.present().map(Self::flat));
                let join = |at| {
                    let column = cases.iter().filter_map(|it| it.get(at).copied());
                    column.reduce(|a: &str, b| match a == b {
                        true => a,
                        false if a.ends_with("32") && b.ends_with("32") => "i32",
                        false => "i64",
                    })
                };
                ["i32"].into_iter().chain((0..).map_while(join)).collect()
            }
        }
    }
}

/// A value in Rust: as it is returned, and as an export takes it.
struct Value {
    owned: String,
    lent: String,
}

struct Generator {
    random: Rng,
    types: usize,
    /// The component's definitions of types.
    definitions: String,
    /// The data segment, and the encoding of the strings that are being added to it.
    image: Vec<u8>,
    encoding: usize,
}

fn rust_tuple(items: impl Iterator<Item = String>, brackets: [char; 2]) -> String {
    let items = Vec::from_iter(items);
    match items.len() {
        ..=12 => format!("({},)", items.join(", ")),
        length => format!(
            "Tuple{length}{}{}{}",
            brackets[0],
            items.join(", "),
            brackets[1]
        ),
    }
}

impl Generator {
    fn any_type(&mut self, depth: u32) -> Rc<Type> {
        use Kind::*;
        let compound = [
            List, List, Record, Record, Tuple, Variant, Variant, Enum, Option, Result, Flags,
        ];
        let kind = match self.random.u32(..depth * 3 + 4) {
            0..3 => Scalar(self.random.usize(..SCALARS.len())),
            3 => String,
            _ => compound[self.random.usize(..compound.len())],
        };
        let count = match kind {
            Scalar(_) | String => 0,
            List => 1,
            Option | Result => 2,
            Flags => self.random.usize(1..=32),
            Enum => [1, 3, 256, 257][self.random.usize(..4)],
            _ => self.random.usize(1..5),
        };
        let part = |place| match kind {
            Enum | Flags => None,
            Option if place == 0 => None,
            Variant | Result if self.random.u32(..4) == 0 => None,
            _ => Some(self.any_type(depth - 1)),
        };
        let parts = (0..count).map(part).collect();
        self.define(kind, parts)
    }

    fn define(&mut self, kind: Kind, parts: Vec<Option<Rc<Type>>>) -> Rc<Type> {
        self.types += 1;
        let number = self.types;
        let wat = |at: usize| parts[at].as_ref().map_or("", |it| &it.wat);
        let rust = |at: usize| parts[at].as_ref().map_or("()", |it| &it.rust);
        let each = |text: &dyn Fn(usize) -> String| String::from_iter((0..parts.len()).map(text));
        let nominal = |text| (text, None);
        let (definition, structural) = match kind {
            Kind::Scalar(it) => (SCALARS[it].0.into(), Some(SCALARS[it].1.into())),
            Kind::String => ("string".into(), Some("String".into())),
            Kind::List => (
                format!("(list {})", wat(0)),
                Some(format!("Vec<{}>", rust(0))),
            ),
            Kind::Option => (
                format!("(option {})", wat(1)),
                Some(format!("Option<{}>", rust(1))),
            ),
            Kind::Result => {
                let error = parts[1]
                    .as_ref()
                    .map_or(String::new(), |it| format!("(error {})", it.wat));
                (
                    format!("(result {} {error})", wat(0)),
                    Some(format!("Result<{}, {}>", rust(0), rust(1))),
                )
            }
            Kind::Tuple => (
                format!("(tuple {})", each(&|it| format!("{} ", wat(it)))),
                Some(rust_tuple(
                    (0..parts.len()).map(|it| rust(it).into()),
                    ['<', '>'],
                )),
            ),
            Kind::Record => nominal(format!(
                "(record {})",
                each(&|it| format!("(field \"m{it}\" {})", wat(it)))
            )),
            Kind::Variant => nominal(format!(
                "(variant {})",
                each(&|it| format!("(case \"m{it}\" {})", wat(it)))
            )),
            Kind::Enum => nominal(format!("(enum {})", each(&|it| format!("\"m{it}\" ")))),
            Kind::Flags => nominal(format!("(flags {})", each(&|it| format!("\"m{it}\" ")))),
        };
        self.definitions += &match structural {
            Some(_) => format!("(type $t{number} {definition})\n"),
            None => format!(
                "(type $d{number} {definition}) (import \"kind{number}\" (type $t{number} (eq $d{number})))\n"
            ),
        };
        Rc::new(Type {
            kind,
            parts,
            wat: format!("$t{number}"),
            rust: structural.unwrap_or(format!("Kind{number}")),
        })
    }

    fn reserve(&mut self, size: usize) -> usize {
        let start = self.image.len().next_multiple_of(8);
        self.image.resize(start + size, 0xaa);
        start
    }

    fn put(&mut self, at: usize, size: usize, bits: u64) {
        self.image[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    fn scalar(&mut self, rust: &str, size: usize) -> (String, u64) {
        let bits = [0, u64::MAX, self.random.u64(..), self.random.u64(..)][self.random.usize(..4)];
        let (letter, float) = (self.random.char(..), f64::from(self.random.i16(..)) / 8.0);
        match rust {
            "bool" => ((bits as u8 != 0).to_string(), bits),
            "char" => (format!("'{}'", letter.escape_unicode()), letter.into()),
            "f32" => (format!("{float:?}"), (float as f32).to_bits().into()),
            "f64" => (format!("{float:?}"), float.to_bits()),
            _ => (
                format!(
                    "{}u{} as {rust}",
                    bits & u64::MAX >> (64 - 8 * size),
                    8 * size
                ),
                bits,
            ),
        }
    }

    fn string(&mut self, at: usize) -> Value {
        let widest = ['z', 'ÿ', '\u{d7ff}', char::MAX][self.random.usize(..4)];
        let text =
            String::from_iter((0..self.random.usize(..7)).map(|_| self.random.char(..=widest)));
        let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        let (length, bytes) = match self.encoding {
            0 => (text.len(), text.clone().into_bytes()),
            2 if widest <= 'ÿ' => (wide.len() / 2, text.chars().map(|it| it as u8).collect()),
            encoding => (wide.len() / 2 + ((encoding - 1) << 31), wide),
        };
        let start = self.reserve(bytes.len());
        self.image[start..].copy_from_slice(&bytes);
        self.put(at, 8, (length << 32 | start) as u64);
        let lent = format!("\"{}\"", text.escape_unicode());
        let owned = format!("String::from({lent})");
        Value { owned, lent }
    }

    fn fields(&mut self, ty: &Type, mut at: usize) -> Vec<Value> {
        let field = |field: &Type| {
            let start = at.next_multiple_of(field.align());
            at = start + field.size();
            self.value(field, start)
        };
        ty.present().map(field).collect()
    }

    /// Also lays it out at `at` in the image.
    fn value(&mut self, ty: &Type, at: usize) -> Value {
        let name = &ty.rust;
        let owned = match ty.kind {
            Kind::String => return self.string(at),
            Kind::Scalar(it) => {
                let (text, bits) = self.scalar(name, SCALARS[it].2);
                self.put(at, ty.size(), bits);
                text
            }
            Kind::Flags => {
                let bits = self.random.u32(..);
                self.put(at, ty.size(), bits.into());
                let set = (0..ty.parts.len()).filter(|it| bits >> it & 1 == 1);
                format!(
                    "{name}::empty(){}",
                    String::from_iter(set.map(|it| format!(" | {name}::M{it}")))
                )
            }
            Kind::List => {
                let (item, count) = (ty.present().next().unwrap(), self.random.usize(..4));
                let start = self.reserve(count * item.size());
                self.put(at, 8, (count << 32 | start) as u64);
                let items = (0..count).map(|it| self.value(item, start + it * item.size()).owned);
                let items = Vec::from_iter(items).join(", ");
                let (owned, lent) = (format!("vec![{items}]"), format!("&[{items}]"));
                return Value { owned, lent };
            }
            Kind::Record => {
                let fields = (0..).zip(self.fields(ty, at));
                format!(
                    "{name} {{ {} }}",
                    String::from_iter(fields.map(|(at, it)| format!("m{at}: {}, ", it.owned)))
                )
            }
            Kind::Tuple => {
                let items = self.fields(ty, at);
                return Value {
                    owned: rust_tuple(items.iter().map(|it| it.owned.clone()), ['(', ')']),
                    lent: rust_tuple(items.iter().map(|it| it.lent.clone()), ['(', ')']),
                };
            }
            Kind::Variant | Kind::Enum | Kind::Option | Kind::Result => {
                let case = [self.random.usize(..ty.parts.len()), ty.parts.len() - 1]
                    [self.random.usize(..2)];
                self.put(at, ty.tag_size(), case as u64);
                let payload = ty.parts[case]
                    .as_ref()
                    .map(|it| self.value(it, at + ty.payload_offset()));
                let with = |pick: fn(&Value) -> &String| {
                    let payload = payload.as_ref().map(|it| format!("({})", pick(it)));
                    match ty.kind {
                        Kind::Option => {
                            ["None", "Some"][case].to_owned() + &payload.unwrap_or_default()
                        }
                        Kind::Result => {
                            ["Ok", "Err"][case].to_owned() + &payload.unwrap_or("(())".into())
                        }
                        _ => format!("{name}::M{case}{}", payload.unwrap_or_default()),
                    }
                };
                let (owned, lent) = (with(|it| &it.owned), with(|it| &it.lent));
                if matches!(ty.kind, Kind::Option | Kind::Result) {
                    return Value { owned, lent };
                }
                owned
            }
        };
        let lent = format!("{}{owned}", if ty.is_copy() { "" } else { "&" });
        Value { owned, lent }
    }
}

fn options(memory: usize) -> String {
    let encoding = ENCODINGS[memory % 3];
    format!("(memory $memory{memory}) (realloc $realloc{memory}) string-encoding={encoding}")
}

/// Lowers the function `$from` into `memory`, and lifts that again as `$to`.
fn hop(params: &Type, result: &Type, [ty, from, to]: [&str; 3], memory: usize) -> String {
    let flat = Some(params.flat())
        .filter(|it| it.len() <= 16)
        .unwrap_or(vec!["i32"]);
    let (options, types) = (options(memory), flat.join(" "));
    let lowered = format!("(core func ${to}-lowered (canon lower (func ${from}) {options}))");
    if result.flat().len() == 1 {
        return format!(
            "{lowered} (func ${to} (type ${ty}) (canon lift (core func ${to}-lowered) {options}))\n"
        );
    }
    let args = String::from_iter((0..flat.len()).map(|it| format!("local.get {it} ")));
    format!(
        r#"{lowered}
        (core module ${to} (import "" "f" (func (param {types} i32)))
            (func (export "f") (param {types}) (result i32) {args} (call 0 (i32.const 0x80000)) i32.const 0x80000))
        (core instance ${to} (instantiate ${to} (with "" (instance (export "f" (func ${to}-lowered))))))
        (func ${to} (type ${ty}) (canon lift (core func ${to} "f") {options}))
        "#
    )
}

/// The component's text, and Rust's. `FUZZ_SEEDS` gives the seed by its start.
pub fn generate() -> (String, String) {
    let seeds = std::env::var("FUZZ_SEEDS").unwrap_or_default();
    let seed = seeds.split("..").next().and_then(|it| it.parse().ok());
    let mut generator = Generator {
        random: Rng::with_seed(seed.unwrap_or(0)),
        types: 0,
        definitions: String::new(),
        image: Vec::new(),
        encoding: 0,
    };
    let [mut functions, mut constants, mut methods, mut tests] = [const { String::new() }; 4];
    for number in 0..FUNCTIONS {
        let (count, depth) = [(1, 0), (1, 1), (1, 2), (1, 3), (3, 1), (4, 2), (14, 0)][number % 7];
        let parts = Vec::from_iter((0..count).map(|_| Some(generator.any_type(depth))));
        let params = generator.define(Kind::Tuple, parts.clone());
        let result = parts[0]
            .clone()
            .filter(|_| count == 1)
            .unwrap_or(params.clone());
        let listed = |text: fn(usize, &Type) -> String| {
            Vec::from_iter((0..).zip(params.present()).map(|(at, it)| text(at, it)))
        };
        let named = listed(|at, it| format!("(param \"p{at}\" {})", it.wat)).concat();
        let ty = format!("type{number}");
        writeln!(
            functions,
            "(type ${ty} (func {named} (result {})))",
            result.wat
        )
        .unwrap();
        writeln!(
            functions,
            "(import \"host{number}\" (func $f{number}-0 (type ${ty})))"
        )
        .unwrap();
        for step in 0..3 {
            let [from, to] = [step, step + 1].map(|it| format!("f{number}-{it}"));
            functions += &hop(
                &params,
                &result,
                [&ty, &from, &to],
                generator.random.usize(..6),
            );
        }
        writeln!(functions, "(export \"relay{number}\" (func $f{number}-3))").unwrap();
        let returned = |items: Vec<String>| match count {
            1 => items.concat(),
            _ => rust_tuple(items.into_iter(), ['(', ')']),
        };
        let signature = listed(|at, it| format!("p{at}: {}", it.rust)).join(", ");
        let body = returned(listed(|at, _| format!("p{at}")));
        writeln!(
            methods,
            "fn host{number}(&mut self, {signature}) -> Result<{}, Trap> {{ Ok({body}) }}",
            result.rust
        )
        .unwrap();

        writeln!(
            tests,
            "#[test] fn function{number}() {{ let mut it = Instance::new(Echo).unwrap();"
        )
        .unwrap();
        for (round, encoding) in ENCODINGS.iter().enumerate() {
            // A second field makes it too large to be returned flat.
            generator.encoding = round;
            let at = generator.reserve(params.size() + 8);
            let values = generator.fields(&params, at);
            let args = Vec::from_iter(values.iter().map(|it| it.lent.clone())).join(", ");
            let expected = returned(values.into_iter().map(|it| it.owned).collect());
            let name = format!("constant{number}x{round}");
            writeln!(
                constants,
                "(func (export \"{name}\") (result i32) i32.const {at})"
            )
            .unwrap();
            writeln!(
                functions,
                "(func (export \"{name}\") (result (tuple {} u8)) (canon lift (core func $constants \"{name}\")
                    (memory $image) string-encoding={}))",
                result.wat, encoding
            )
            .unwrap();
            writeln!(tests, "let expected: {} = {expected};", result.rust).unwrap();
            writeln!(
                tests,
                "assert_eq!(it.relay{number}({args}).unwrap(), expected);"
            )
            .unwrap();
            writeln!(tests, "assert_eq!(it.{name}().unwrap(), (expected, 0xaa));").unwrap();
        }
        tests += "}\n";
    }
    let image = String::from_iter(generator.image.iter().map(|it| format!("\\{it:02x}")));
    let memories = String::from_iter((0..6).map(|it| {
        format!(
            r#"(core instance $heap{it} (instantiate $heap))
            (alias core export $heap{it} "memory" (core memory $memory{it}))
            (alias core export $heap{it} "realloc" (core func $realloc{it}))"#
        )
    }));
    let component = format!(
        r#"(component
        (core module $heap (memory (export "memory") 16) (global $next (mut i32) (i32.const 1))
            (func (export "realloc") (param i32 i32 i32 i32) (result i32) (local $at i32)
                (local.set $at (i32.and (i32.add (global.get $next) (i32.sub (local.get 2) (i32.const 1))) (i32.sub (i32.const 0) (local.get 2))))
                (global.set $next (i32.add (local.get $at) (local.get 3)))
                local.get $at))
        {memories}
        (core module $constants (memory (export "memory") 16) (data (i32.const 0) "{image}") {constants})
        (core instance $constants (instantiate $constants))
        (alias core export $constants "memory" (core memory $image))
        {}{functions})"#,
        generator.definitions
    );
    (
        component,
        format!("use relay::*;\nstruct Echo;\nimpl WorldImports for Echo {{\n{methods}}}\n{tests}"),
    )
}

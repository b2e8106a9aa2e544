//! Random structs and unions, and a Rust test that holds their bindings against Clang's own word.

use std::fmt::Write;

use fastrand::Rng;

/// With their bits.
const INTEGERS: &[(&str, u32)] = &[
    ("signed char", 8),
    ("unsigned char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long long", 64),
    ("unsigned long long", 64),
];
const OTHERS: &[&str] = &[
    "char",
    "float",
    "double",
    "void *",
    "enum small",
    "callback",
];

#[derive(Default)]
pub struct Program {
    pub header: String,
    pub source: String,
    pub test: String,
}

struct Generator {
    random: Rng,
    program: Program,
    /// Those so far, as C names them.
    records: Vec<String>,
    members: usize,
}

pub fn generate(seed: u64, records: usize) -> Program {
    let mut this = Generator {
        random: Rng::with_seed(seed),
        program: Program::default(),
        records: Vec::new(),
        members: 0,
    };
    this.program.header += "#include <stddef.h>\ntypedef void (*callback)(int);\n\
        enum __attribute__((packed)) small { ONE = 1 };\nvoid fill(void *bytes, size_t count);\n";
    this.program.source += "#include \"layouts.h\"\nvoid fill(void *bytes, size_t count) {\n\
        while (count--) ((char *)bytes)[count] = 1 + count * 7 % 61; }\n";
    this.program.test += "#![cfg(test)]\nuse layouts::*;\n";
    (0..records).for_each(|number| this.record(number).expect("it is a string"));
    this.program
}

impl Generator {
    fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    fn record(&mut self, number: usize) -> std::fmt::Result {
        let tag = if self.one_in(5) { "union" } else { "struct" };
        let (c, rust) = (format!("{tag} rec{number}"), format!("Rec{number}"));
        writeln!(
            self.program.test,
            "#[test] fn rec{number}() -> Result<(), Trap> {{\n\
             let (mut guest, mut filled) = (Instance::new().unwrap(), {rust}::default());\n\
             assert_eq!(size_of::<{rust}>(), SIZE_{number} as usize);\n\
             guest.fill(&mut filled, SIZE_{number})?;\n\
             assert_eq!(guest.echo{number}(1, filled, 2.0)?, filled);"
        )?;
        let mut after = String::new();
        let body = self.members(&c, &rust, 0, &mut after)?;
        let (pack, attribute) = match self.random.u32(..8) {
            0 => ("1", ""),
            1 => ("2", ""),
            2 => ("", "__attribute__((packed))"),
            3 => ("", "__attribute__((aligned(16)))"),
            _ => ("", ""),
        };
        let echo = format!("{c} echo{number}(int before, {c} it, double after)");
        writeln!(
            self.program.header,
            "#pragma pack({pack})\n{c} {{ {body}}} {attribute};\n#pragma pack()\n\
             #define SIZE_{number} sizeof({c})\n{echo};\n{after}"
        )?;
        let check = "if (before != 1 || after != 2) __builtin_trap();";
        writeln!(self.program.source, "{echo} {{ {check} return it; }}")?;
        self.records.push(c);
        writeln!(self.program.test, "Ok(()) }}")
    }

    /// Adds to `after` what the header declares about them.
    fn members(
        &mut self,
        c: &str,
        rust: &str,
        depth: u32,
        after: &mut String,
    ) -> Result<String, std::fmt::Error> {
        let mut body = String::new();
        let most = if self.one_in(3) { 1 } else { 7 };
        for _ in 0..self.random.u32(1..=most) {
            self.members += 1;
            let (n, (integer, bits)) = (self.members, *self.random.choice(INTEGERS).unwrap());
            if self.one_in(8) {
                write!(body, "{integer} : {}; ", self.random.u32(..bits))?;
            }
            if depth < 2 && self.one_in(10) {
                let tag = if self.random.bool() {
                    "union"
                } else {
                    "struct"
                };
                write!(
                    body,
                    "{tag} {{ {} }}; ",
                    self.members(c, rust, depth + 1, after)?
                )?;
            } else if self.one_in(3) {
                write!(body, "{integer} m{n} : {}; ", self.random.u32(1..=bits))?;
                let swap = format!("{integer} swap{n}({c} *it, {integer} new)");
                writeln!(after, "{swap};")?;
                let code = format!("{integer} old = it->m{n}; it->m{n} = new; return old;");
                writeln!(self.program.source, "{swap} {{ {code} }}")?;
                writeln!(
                    self.program.test,
                    "let (mut ours, mut theirs, new) = (filled, filled, {}u64 as _);\n\
                     assert_eq!(guest.swap{n}(&mut theirs, new)?, ours.m{n}());\n\
                     ours.set_m{n}(new);\nassert_eq!(ours, theirs);",
                    self.random.u64(..)
                )?;
            } else {
                let ty = match self.random.u32(..6) {
                    0 if !self.records.is_empty() => self
                        .random
                        .choice(&self.records[..self.records.len().min(12)])
                        .unwrap(),
                    1 | 2 => *self.random.choice(OTHERS).unwrap(),
                    _ => integer,
                };
                let ends = [
                    "",
                    "",
                    "",
                    "",
                    "[1]",
                    "[3]",
                    "[2][2]",
                    " __attribute__((aligned(8)))",
                    " __attribute__((packed))",
                ];
                write!(body, "{ty} m{n}{}; ", self.random.choice(ends).unwrap())?;
                writeln!(after, "#define AT_{n} offsetof({c}, m{n})")?;
                let test = &mut self.program.test;
                writeln!(test, "assert_eq!({rust}::M{n}.offset(), AT_{n} as usize);")?;
            }
        }
        Ok(body)
    }
}

//! Random modules whose functions depend on each other in every way, and small edits to them.

use std::fmt::Write;

use fastrand::Rng;

const GLOBALS: usize = 3;
const ENTRIES: usize = 5;

#[derive(Clone)]
struct Function {
    name: usize,
    /// In which `@N` is function `N`, with the arguments that it then takes.
    statements: Vec<String>,
    is_wide: bool,
    reads_second: bool,
    is_exported: bool,
}

/// Every function takes an `i32` and an `i32` or `i64`. Edits keep the names, but not the indices.
pub struct Program {
    functions: Vec<Function>,
    imports: usize,
    spare_types: usize,
    pages: usize,
    /// Each one's value, and whether it may change.
    globals: [(u32, bool); GLOBALS],
    table: Vec<usize>,
    exports_table: bool,
    tag_has_value: bool,
    names_stack_pointer: bool,
}

impl Program {
    pub fn new(random: &mut Rng) -> Self {
        let mut program = Self {
            functions: Vec::new(),
            imports: 1,
            spare_types: 0,
            pages: 1,
            globals: [(8, false); GLOBALS],
            table: Vec::new(),
            exports_table: random.u8(..4) == 0,
            tag_has_value: false,
            names_stack_pointer: true,
        };
        (0..14).for_each(|_| program.add_function(random));
        program.table = (0..ENTRIES).map(|_| program.any_name(random)).collect();
        program
    }

    fn any_name(&self, random: &mut Rng) -> usize {
        random.usize(..self.functions.len().max(1))
    }

    /// It mostly calls the latest one, so that chains of calls grow long.
    fn add_function(&mut self, random: &mut Rng) {
        let name = self.functions.len();
        let mut statements = Vec::from_iter((0..random.usize(..4)).map(|_| self.statement(random)));
        if name > 0 && random.u8(..5) > 0 {
            statements.push(format!("(local.set 0 (call @{}))", name - 1));
        }
        let function = Function {
            name,
            statements,
            is_wide: random.u8(..3) == 0,
            reads_second: random.bool(),
            is_exported: random.bool(),
        };
        self.functions.insert(random.usize(..=name), function);
    }

    fn statement(&self, random: &mut Rng) -> String {
        let (callee, global) = (self.any_name(random), random.usize(..GLOBALS));
        let set = |value: String| format!("(local.set 0 {value})");
        let indirect = |index: &str| {
            set(format!(
                "(call_indirect (type $narrow) (local.get 0) (i32.const 1) {index})"
            ))
        };
        match random.u8(..22) {
            0..3 => set(format!("(call @{callee})")),
            3 => format!("(if (local.get 0) (then (drop (call @{callee}))))"),
            4 => format!("(block $caught (try_table (catch_all $caught) (drop (call @{callee}))))"),
            5 => "(if (local.get 0) (then (throw $tag VALUE)))".into(),
            6 => format!("(if (local.get 0) (then (return_call @{callee})))"),
            7 => "unreachable".into(),
            8 => indirect("(local.get 0)"),
            9 => indirect(&format!("(i32.const {})", random.usize(..ENTRIES))),
            10 => set("(call_indirect (type $wide) (local.get 0) (i64.const 1) (local.get 0))".into()),
            11 => set(format!("(i32.add (local.get 0) (global.get $g{global}))")),
            12 => format!("(global.set $reference (ref.func $f{callee}))"),
            13 => set("(i32.add (local.get 0) (table.size))".into()),
            14 => set("(i32.load (i32.const 70000))".into()),
            15 => "(call $import0)".into(),
            16 => "(loop $next (i32.store (local.get 0) (i32.shl (local.get 0) (local.get 0)))
                     (br_if $next (local.tee 0 (i32.load (local.get 0)))))".into(),
            17 => set("(i32.popcnt (local.get 0))".into()),
            18 => "(local.get 0) (@metadata.code.branch_hint \"\\00\") if (call $import0) end".into(),
            19 => "(i32.store (local.tee $frame (i32.sub (global.get $sp) (i32.const 16))) (local.get 0))
                   (local.set 0 (i32.load (local.get $frame)))".into(),
            _ => "(i32.store offset=4 (local.get 0) (i32.load (local.get 0)))".repeat(5),
        }
    }

    pub fn edit(&mut self, random: &mut Rng) {
        let (statement, name) = (self.statement(random), self.any_name(random));
        let function = &mut self.functions[name];
        let position = random.usize(..=function.statements.len());
        match random.u8(..24) {
            0..5 => function.statements.insert(position, statement),
            5..8 => function.statements.truncate(position),
            8 | 9 => function.reads_second ^= true,
            10 => function.is_wide ^= true,
            11 => function.is_exported ^= true,
            12 => (function.statements.iter_mut()).for_each(|it| *it = it.replace("\\00", "\\01")),
            13 => self.add_function(random),
            14 => random.shuffle(&mut self.functions),
            15 => self.imports += 1,
            16 => self.spare_types += 1,
            17 => self.globals[random.usize(..GLOBALS)].0 += 1,
            18 | 19 => self.table[random.usize(..ENTRIES)] = name,
            20 => self.table.push(name),
            21 => self.exports_table ^= true,
            _ => match random.u8(..4) {
                0 => self.pages ^= 3,
                1 => self.globals[random.usize(..GLOBALS)].1 ^= true,
                2 => self.tag_has_value ^= true,
                _ => self.names_stack_pointer ^= true,
            },
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::from("(module\n");
        let mut line = |line: String| writeln!(text, "{line}").unwrap();
        (0..self.spare_types)
            .for_each(|it| line(format!("(type (func (param {})))", "f32 ".repeat(it))));
        line("(type $narrow (func (param i32 i32) (result i32)))".into());
        line("(type $wide (func (param i32 i64) (result i32)))".into());
        (0..self.imports)
            .rev()
            .for_each(|it| line(format!(r#"(import "m" "{it}" (func $import{it}))"#)));
        line(format!("(memory {})", self.pages));
        line("(global $sp (mut i32) (i32.const 4096))".into());
        line("(global $reference (mut funcref) (ref.null func))".into());
        for (index, (value, is_exported)) in self.globals.iter().enumerate() {
            let export = format!(r#"(export "g{index}")"#).repeat(usize::from(*is_exported));
            line(format!(
                "(global $g{index} {export} (mut i32) (i32.const {value}))"
            ));
        }
        let export = r#"(export "table")"#.repeat(self.exports_table.into());
        let entries = String::from_iter(self.table.iter().map(|it| format!(" $f{it}")));
        line(format!("(table {export} funcref (elem{entries}))"));
        let all = String::from_iter(self.functions.iter().map(|it| format!(" $f{}", it.name)));
        line(format!("(elem declare func{all})"));
        line(format!(
            "(tag $tag {})",
            "(param i32)".repeat(self.tag_has_value.into())
        ));
        self.functions.iter().for_each(|it| line(self.function(it)));
        let text = text.replace("VALUE", &"(local.get 0)".repeat(self.tag_has_value.into())) + ")";
        match self.names_stack_pointer {
            true => text.replace("$sp", "$__stack_pointer"),
            false => text,
        }
    }

    fn function(&self, function: &Function) -> String {
        let mut body = function.statements.join("\n  ");
        for callee in &self.functions {
            let (name, ty) = (callee.name, if callee.is_wide { "i64" } else { "i32" });
            body = body.replace(
                &format!("@{name})"),
                &format!("$f{name} (local.get 0) ({ty}.const 7))"),
            );
        }
        let (name, (kind, ty)) = (
            function.name,
            if function.is_wide {
                ("wide", "i64")
            } else {
                ("narrow", "i32")
            },
        );
        let export = format!(r#"(export "f{name}")"#).repeat(function.is_exported.into());
        let second = format!("({ty}.store (local.get 0) (local.get 1))")
            .repeat(function.reads_second.into());
        format!(
            "(func $f{name} {export} (type ${kind}) (local $frame i32) {second}\n  {body} (local.get 0))"
        )
    }
}

//! Parses a script, the scripts that it imports from its package, and their type declarations.
//!
//! The parser recurses without a limit of its own. So it runs on a stack that has room for the
//! deepest nesting that a text of so many tokens can have; only the part in use takes memory. What
//! it returns is then held to [`DEPTH`], so that those who read it may recurse.

use std::collections::{BTreeSet, VecDeque};
use std::{panic, thread};

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{
    AssignmentTarget, BindingPattern, Expression, Program, Statement, TSType, TSTypeName,
};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType};

use super::Error;
use crate::bindings::from::with_plain_lines;
use crate::bindings::model::names::quoted;

/// For all files together. Glue may hold its module, as base64.
pub const GLUE_BYTES: usize = 128 << 20;
const FILES: usize = 256;
const DEPTH: usize = 500;
/// For each file. A word or a sign is one token, and an opening bracket counts as eight.
const TOKENS: usize = 8_000_000;
const STACK_PER_TOKEN: usize = if cfg!(debug_assertions) { 4096 } else { 512 };
const STACK_FOR_READERS: usize = 64 << 20;

/// Gives the text at a path from the package's root, or `None` if no file is there.
pub type Load<'a> = dyn FnMut(&str) -> Result<Option<String>, String> + 'a;

pub struct Package<'a> {
    /// The glue comes first.
    pub scripts: Vec<Script<'a>>,
    /// The `.d.ts` files.
    pub declarations: Vec<Script<'a>>,
}

pub struct Script<'a> {
    /// From the package's root.
    pub path: String,
    pub text: &'a str,
    /// Parentheses have no nodes.
    pub program: Program<'a>,
}

impl Package<'_> {
    /// Calls `work` with the script at `path` and all that it leads to.
    pub fn with<T: Send>(
        path: &str,
        load: &mut Load,
        work: impl FnOnce(&Package) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let files = gather(path, load)?;
        let tokens = files.iter().map(|(_, text)| tokens(text)).max();
        on_stack_for(tokens.unwrap_or(0), || {
            let allocator = Allocator::default();
            let parsed = (files.iter()).map(|(path, text)| Script::parse(&allocator, path, text));
            let parsed: Vec<_> = parsed.collect::<Result<_, _>>()?;
            let (declarations, scripts) = parsed.into_iter().partition(|it| declares(&it.path));
            work(&Package {
                scripts,
                declarations,
            })
        })
    }
}

fn too_much(message: String) -> Error {
    let help = "set `glue` to the file that the module's compiler wrote, not to a bundle";
    Error::new(message, help)
}

/// The path and text of each file, nearest first.
fn gather(first: &str, load: &mut Load) -> Result<Vec<(String, String)>, Error> {
    let (mut files, mut bytes) = (Vec::new(), 0);
    let mut asked = BTreeSet::new();
    // Of each list of paths, the first that exists is meant.
    let mut wanted = VecDeque::from([vec![first.to_owned()]]);
    while let Some(paths) = wanted.pop_front() {
        for path in paths {
            if files.iter().any(|(known, _)| *known == path) {
                break;
            }
            if !asked.insert(path.clone()) {
                continue;
            }
            let unreadable = |why| {
                let message = format!("cannot read {}: {why}", quoted(&path));
                Error::new(message, "restore the file from its package")
            };
            let Some(text) = load(&path).map_err(unreadable)? else {
                continue;
            };
            bytes += text.len();
            if bytes > GLUE_BYTES || files.len() == FILES {
                return Err(too_much(format!(
                    "it leads to more than {FILES} files or {} MiB, the limit for glue",
                    GLUE_BYTES >> 20
                )));
            }
            let text = with_plain_lines(&text);
            wanted.extend(neighbours(&path, &text)?);
            files.push((path, text));
            break;
        }
    }
    Ok(files)
}

/// What a file imports, and its declarations.
fn neighbours(path: &str, text: &str) -> Result<Vec<Vec<String>>, Error> {
    let tokens = tokens(text);
    if tokens > TOKENS {
        return Err(too_much(format!(
            "{} has more than {TOKENS} tokens, the limit for glue",
            quoted(path)
        )));
    }
    let specifiers = on_stack_for(tokens, || {
        let (allocator, mut imports) = (Allocator::default(), Imports::default());
        imports.visit_program(&Script::parse(&allocator, path, text)?.program);
        Ok(imports.0)
    })?;
    let imported = specifiers.iter().filter_map(|it| resolve(path, it));
    if declares(path) {
        return Ok(imported.map(|it| declarations_of(&it)).collect());
    }
    let script = |path: String| match stem(&path) {
        Some(_) => vec![path],
        None => vec![format!("{path}.js"), format!("{path}/index.js")],
    };
    let is_code = |path: &String| !path.ends_with(".wasm") && !path.ends_with(".json");
    let imported = imported.filter(is_code).map(script);
    Ok(imported.chain([declarations_of(path)]).collect())
}

fn declares(path: &str) -> bool {
    [".d.ts", ".d.mts", ".d.cts"]
        .iter()
        .any(|it| path.ends_with(it))
}

fn stem(path: &str) -> Option<&str> {
    [".js", ".mjs", ".cjs"]
        .iter()
        .find_map(|it| path.strip_suffix(it))
}

fn declarations_of(path: &str) -> Vec<String> {
    if declares(path) {
        return vec![path.to_owned()];
    }
    let stem = stem(path).unwrap_or(path);
    let endings = [".d.ts", ".d.mts", ".d.cts", "/index.d.ts"];
    let mut paths = Vec::from(endings.map(|ending| format!("{stem}{ending}")));
    // wasm-bindgen declares what is in `NAME_bg.js` for `NAME.js`.
    paths.extend(stem.strip_suffix("_bg").map(|it| format!("{it}.d.ts")));
    paths
}

/// Where a relative specifier leads, unless that is out of the package.
fn resolve(from: &str, specifier: &str) -> Option<String> {
    let is_relative = specifier.starts_with("./") || specifier.starts_with("../");
    if !is_relative || specifier.contains(|it: char| it.is_control() || "\\:".contains(it)) {
        return None;
    }
    let mut parts = Vec::from_iter(from.split('/'));
    parts.pop();
    for part in specifier.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    (!parts.is_empty()).then(|| parts.join("/"))
}

/// At least as many as the text has: what is inside a string or a comment counts too.
fn tokens(text: &str) -> usize {
    let (mut count, mut in_word) = (0, false);
    for byte in text.bytes() {
        let is_letter = byte.is_ascii_alphanumeric() || byte == b'_';
        count += match byte {
            b'(' | b'[' | b'{' | b'<' => 8,
            _ if is_letter => usize::from(!in_word),
            _ => usize::from(!byte.is_ascii_whitespace()),
        };
        in_word = is_letter;
    }
    count
}

fn on_stack_for<T: Send>(
    tokens: usize,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    thread::scope(|scope| {
        let stack = tokens.saturating_mul(STACK_PER_TOKEN);
        let thread = thread::Builder::new().stack_size(stack.saturating_add(STACK_FOR_READERS));
        let thread = (thread.spawn_scoped(scope, work))
            .map_err(|error| too_much(format!("there is no room to parse it: {error}")))?;
        thread.join().unwrap_or_else(|it| panic::resume_unwind(it))
    })
}

impl<'a> Script<'a> {
    fn parse(allocator: &'a Allocator, path: &str, text: &'a str) -> Result<Self, Error> {
        let options = ParseOptions {
            allow_return_outside_function: true,
            preserve_parens: false,
            ..ParseOptions::default()
        };
        let kind = match declares(path) {
            true => SourceType::d_ts(),
            false => SourceType::unambiguous(),
        };
        let parsed = Parser::new(allocator, text, kind).with_options(options);
        let parsed = parsed.parse();
        let place = |offset: u32| {
            let before = text.get(..offset as usize).unwrap_or_default();
            let line = before.split('\n').count();
            let column = before.chars().rev().take_while(|it| *it != '\n').count() + 1;
            format!("{} at line {line}, column {column}", quoted(path))
        };
        // Declarations only add names and docs, so what could be read of them will do.
        if let Some(fault) = parsed.diagnostics.first().filter(|_| !declares(path)) {
            let offset = fault.labels.first().map_or(0, |label| label.offset());
            return Err(Error::new(
                format!(
                    "{} is not JavaScript: {}",
                    place(offset),
                    fault.message.escape_debug()
                ),
                "set `glue` to the `.js` file that was built with the module",
            ));
        }
        let mut nesting = Nesting::default();
        nesting.visit_program(&parsed.program);
        if let Some(offset) = nesting.too_deep_at {
            return Err(too_much(format!(
                "{} nests more than {DEPTH} deep, the limit for glue",
                place(offset)
            )));
        }
        Ok(Self {
            path: path.to_owned(),
            text,
            program: parsed.program,
        })
    }
}

#[derive(Default)]
struct Nesting {
    depth: usize,
    too_deep_at: Option<u32>,
}

/// Every cycle in the syntax passes through one of these.
macro_rules! count_depth {
    ($($visit:ident $walk:ident $node:ident,)*) => {$(
        fn $visit(&mut self, node: &$node<'a>) {
            if self.depth == DEPTH {
                self.too_deep_at.get_or_insert(node.span().start);
                return;
            }
            self.depth += 1;
            walk::$walk(self, node);
            self.depth -= 1;
        }
    )*};
}

impl<'a> Visit<'a> for Nesting {
    count_depth! {
        visit_expression walk_expression Expression,
        visit_statement walk_statement Statement,
        visit_binding_pattern walk_binding_pattern BindingPattern,
        visit_assignment_target walk_assignment_target AssignmentTarget,
        visit_ts_type walk_ts_type TSType,
        visit_ts_type_name walk_ts_type_name TSTypeName,
    }
}

/// The specifiers of `import`, `export ... from` and `require`.
#[derive(Default)]
struct Imports(Vec<String>);

impl<'a> Visit<'a> for Imports {
    fn enter_node(&mut self, node: AstKind<'a>) {
        let literal = match node {
            AstKind::ImportDeclaration(it) => Some(&it.source),
            AstKind::ExportFromDeclaration(it) => Some(&it.source),
            AstKind::ExportAllDeclaration(it) => Some(&it.source),
            AstKind::CallExpression(it) => it.common_js_require(),
            _ => None,
        };
        self.0.extend(literal.map(|it| it.value.to_string()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(files: &[(&str, &str)]) -> Result<Vec<String>, String> {
        let mut load = |path: &str| {
            assert!(!path.contains(".."), "{path}");
            let file = files.iter().find(|it| it.0 == path);
            Ok(file.map(|it| it.1.to_owned()))
        };
        let paths = Package::with(files[0].0, &mut load, |package| {
            let all = package.scripts.iter().chain(&package.declarations);
            Ok(all.map(|it| it.path.clone()).collect())
        });
        paths.map_err(|error| error.message)
    }

    #[test]
    fn imports_are_followed_inside_the_package() {
        let files = [
            (
                "a/x.js",
                "\u{feff}import './x.wasm'; export * from './x_bg.js';\r\nrequire('../../out')",
            ),
            ("a/x_bg.js", "import './x.js'; require('../b'); import 'c'"),
            ("b/index.js", "return"),
            ("a/x.d.ts", "import { T } from './types.js'"),
            ("a/types.d.ts", "export type T = ;"),
            ("c.js", ""),
            ("out.js", ""),
        ];
        let expected = Vec::from_iter(files[..5].iter().map(|it| it.0));
        assert_eq!(paths(&files).unwrap(), expected);
    }

    #[test]
    fn a_syntax_error_has_its_place() {
        for line_end in ["\n", "\r\n", "\r"] {
            let error = paths(&[("x.js", &format!("let a;{line_end}let é = ;"))]).unwrap_err();
            assert!(error.starts_with("`x.js` at line 2, column 9 is not JavaScript"));
        }
    }

    #[test]
    fn nesting_of_any_kind_is_an_error_and_no_overflow() {
        #[rustfmt::skip]
        let scripts = [
            ("(", ")"), ("[", "]"), ("{", "}"), ("!", ""), ("a=", ""), ("a=>", ""), ("a?a:", ""),
            ("if(a)", ""), ("new ", ""), ("`${", "}`"), ("a+", ""), ("a**", ""), ("a:", ""),
        ];
        for (open, close) in scripts {
            let text = format!("{}a{}", open.repeat(200_000), close.repeat(200_000));
            let outcome = paths(&[("x.js", &text)]);
            // Parentheses leave no nodes.
            assert!(
                open == "(" || outcome.unwrap_err().contains("500 deep"),
                "{open}"
            );
        }
        let text = format!("type T = {}a", "keyof ".repeat(200_000));
        let error = paths(&[("x.js", ""), ("x.d.ts", &text)]).unwrap_err();
        assert!(error.contains("500 deep"), "{error}");
    }
}

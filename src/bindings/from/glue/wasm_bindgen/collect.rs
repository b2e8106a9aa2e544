//! Finds the functions, classes and enums in glue, whichever loader it was written for.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use oxc_ast::ast::{self, Expression, MethodDefinitionKind};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;
use oxc_syntax::scope::ScopeFlags;

use super::helpers::{Helper, stem};
use super::syntax::{Expr, Function, Literal, Reader, Stmt};
use super::{Class, Described, Enum, Role, Wrapper, shims};
use crate::bindings::from::glue::declarations::{Declarations, Member};
use crate::bindings::from::glue::script::{Package, Script};
use crate::wasm::Interface;

pub fn collect(package: &Package, interface: &Interface) -> Described {
    let mut found = Described {
        declarations: Declarations::read(package),
        ..Described::default()
    };
    let imports = HashSet::from_iter(interface.imports.iter().map(|it| it.name.as_str()));
    for script in &package.scripts {
        let holder = holder(script, interface);
        let mut collector = Collector {
            script,
            holder: &holder,
            imports: &imports,
            found: &mut found,
            functions: Vec::new(),
            public: BTreeMap::new(),
            shadowed: BTreeSet::new(),
            has_shims: false,
        };
        collector.visit_program(&script.program);
        collector.finish();
    }
    found
}

/// The variable that most often has one of the module's exports read from it.
fn holder(script: &Script, interface: &Interface) -> String {
    struct Votes<'a>(HashSet<&'a str>, HashMap<String, usize>);

    impl<'s> Visit<'s> for Votes<'_> {
        fn visit_static_member_expression(&mut self, it: &ast::StaticMemberExpression<'s>) {
            if let Expression::Identifier(object) = &it.object
                && self.0.contains(it.property.name.as_str())
                && !object.name.ends_with("exports")
            {
                *self.1.entry(object.name.to_string()).or_default() += 1;
            }
            walk::walk_static_member_expression(self, it);
        }
    }

    let exports = interface.exports.iter().map(|it| it.name.as_str());
    let mut votes = Votes(exports.collect(), HashMap::new());
    votes.visit_program(&script.program);
    let best = votes.1.into_iter().map(|(name, count)| (count, name)).max();
    best.map_or("wasm".into(), |it| it.1)
}

struct Collector<'a, 's> {
    script: &'a Script<'s>,
    holder: &'a str,
    imports: &'a HashSet<&'a str>,
    found: &'a mut Described,
    /// Those that name an export, under their own names.
    functions: Vec<Wrapper>,
    /// The name under which the script exports each of its own.
    public: BTreeMap<String, String>,
    shadowed: BTreeSet<String>,
    has_shims: bool,
}

impl Collector<'_, '_> {
    fn reader(&self) -> Reader<'_> {
        Reader::new(self.script.text, self.holder)
    }

    fn finish(self) {
        if self.has_shims {
            self.found.shadowed.extend(self.shadowed);
        }
        // Another script may be the same glue for another loader.
        if !self.found.functions.is_empty() {
            return;
        }
        let mut seen = HashSet::new();
        for mut function in self.functions {
            // A package's own loader may hand a function out in any way, but leaves its name alone.
            match self.public.get(&function.name) {
                Some(name) => function.name.clone_from(name),
                None if function.name == function.export() && !is_closure(&function.name) => {}
                None => continue,
            }
            if seen.insert((function.name.clone(), function.export().to_owned())) {
                self.found.functions.push(function);
            }
        }
    }

    /// Notes that `name` is given a value by the code at `start`. Says whether that is all there is to it.
    fn define(&mut self, name: &str, value: Expr, start: u32) -> bool {
        if self.imports.contains(name) && !matches!(value, Expr::Name(_)) {
            self.has_shims = true;
            self.found.shims.entry(name.into()).or_insert(value);
            return true;
        }
        let comment = || Member::commented(self.script, start);
        match value {
            Expr::Function(function) if Helper::named(name).is_some() => {
                self.found
                    .helpers
                    .entry(stem(name).into())
                    .or_insert(function);
            }
            Expr::Function(code) if is_wrapper(&code) => self.functions.push(Wrapper {
                name: name.into(),
                role: Role::Static,
                comment: comment(),
                code,
            }),
            _ if stem(name) == "heap" => self.found.heap_constants = heap_size(&value),
            _ if matches!(name, "u32CvtShim" | "int64CvtShim" | "uint64CvtShim") => {
                self.found.constants.insert(name.into(), value);
            }
            _ if let Some(found) = cases_of_text(name, &value) => {
                self.add_enum(Some(found));
                self.found.constants.insert(name.into(), value);
            }
            _ => self.add_enum(cases(name, &value, || comment().docs)),
        }
        false
    }

    fn add_enum(&mut self, found: Option<Enum>) {
        let enums = &mut self.found.enums;
        let is_new = |new: &Enum| enums.iter().all(|it| it.name != new.name);
        enums.extend(found.filter(|it| !it.cases.is_empty()).filter(is_new));
    }

    fn add_class(&mut self, name: &str, class: &ast::Class, start: u32) {
        let members = class.body.body.iter().filter_map(|element| {
            let ast::ClassElement::MethodDefinition(it) = element else {
                return None;
            };
            Some(Wrapper {
                name: it.key.static_name()?.into(),
                role: match it.kind {
                    MethodDefinitionKind::Constructor => Role::Constructor,
                    _ if it.r#static && it.kind == MethodDefinitionKind::Set => Role::StaticSetter,
                    _ if it.r#static => Role::Static,
                    MethodDefinitionKind::Set => Role::Setter,
                    MethodDefinitionKind::Get | MethodDefinitionKind::Method => Role::Method,
                },
                comment: Member::commented(self.script, it.span.start),
                code: self.reader().function(&it.value),
            })
        });
        let mut members = Vec::from_iter(members);
        let is_ours = members.iter().any(|it| it.name == "__destroy_into_raw");
        members.retain(|it| is_wrapper(&it.code));
        if is_ours && self.found.classes.iter().all(|it| it.name != name) {
            self.found.classes.push(Class {
                name: name.into(),
                inner_name: class.id.as_ref().map(|it| it.name.to_string()),
                docs: Member::commented(self.script, start).docs,
                members,
            });
        }
    }
}

fn is_wrapper(function: &Function) -> bool {
    function.exports.iter().any(|it| !is_internal(it))
}

/// Whether an export only serves to call or to drop a Rust closure.
fn is_closure(export: &str) -> bool {
    export.starts_with("wasm_bindgen__") || export.starts_with("__wasm_bindgen_")
}

/// Whether an export is one that wasm-bindgen adds for its own use.
pub fn is_internal(export: &str) -> bool {
    export.starts_with("__wbindgen_") || export.starts_with("__externref_") || export == "memory"
}

/// The `n` of `new Array(n).fill(undefined)`.
fn heap_size(value: &Expr) -> Option<u32> {
    let Expr::Call(fill, _) = value else {
        return None;
    };
    match fill.property()? {
        (Expr::New(_, args), "fill") => Some(args.first()?.as_number()? as u16 as u32),
        _ => None,
    }
}

/// Reads `Object.freeze({ A: 1, "1": "A" })`.
fn cases(name: &str, value: &Expr, docs: impl FnOnce() -> String) -> Option<Enum> {
    let Expr::Call(freeze, args) = value else {
        return None;
    };
    let ("freeze", [Expr::Object(properties)]) = (freeze.property()?.1, &args[..]) else {
        return None;
    };
    let numbered = properties.iter().filter_map(|(name, value)| {
        Some((
            name.clone(),
            value.as_number().filter(|it| it.fract() == 0.0)? as i64,
        ))
    });
    let mut seen = HashSet::new();
    let cases = Vec::from_iter(numbered.filter(|it| seen.insert(it.1)));
    (2 * cases.len() == properties.len()).then(|| Enum {
        name: name.into(),
        docs: docs(),
        cases,
    })
}

/// Reads the list of an enum whose cases are strings, which cross as their places in it.
fn cases_of_text(name: &str, value: &Expr) -> Option<Enum> {
    let Expr::Array(items) = value else {
        return None;
    };
    let cases = items.iter().zip(0..).map(|(item, place)| match item {
        Expr::Literal(Literal::Text(text)) => Some((text.clone(), place)),
        _ => None,
    });
    Some(Enum {
        name: name.strip_prefix("__wbindgen_enum_")?.into(),
        docs: String::new(),
        cases: cases.collect::<Option<_>>()?,
    })
}

impl<'s> Visit<'s> for Collector<'_, 's> {
    fn visit_function(&mut self, it: &ast::Function<'s>, flags: ScopeFlags) {
        if let Some(id) = it.id.as_ref().filter(|_| it.is_declaration()) {
            let function = self.reader().function(it);
            if self.define(&id.name, Expr::Function(function), it.span.start) {
                return;
            }
        }
        walk::walk_function(self, it, flags);
    }

    fn visit_class(&mut self, it: &ast::Class<'s>) {
        if let Some(id) = it.id.as_ref().filter(|_| it.is_declaration()) {
            self.visit_binding_identifier(id);
            self.add_class(&id.name, it, it.span.start);
        }
    }

    fn visit_variable_declarator(&mut self, it: &ast::VariableDeclarator<'s>) {
        match (it.id.get_identifier_name(), &it.init) {
            (Some(name), Some(Expression::ClassExpression(class))) => {
                self.add_class(&name, class, it.span.start);
            }
            (Some(name), Some(value)) => {
                let value = self.reader().expr(value);
                self.define(&name, value, it.span.start);
            }
            _ => {}
        }
        walk::walk_variable_declarator(self, it);
    }

    fn visit_assignment_expression(&mut self, it: &ast::AssignmentExpression<'s>) {
        let target = it.left.as_member_expression();
        if let Some(name) = target.and_then(|it| it.static_property_name()) {
            let value = self.reader().expr(&it.right);
            let own = value.name().unwrap_or(name).to_owned();
            if self.define(name, value, it.span.start) {
                return;
            }
            self.public.entry(own).or_insert(name.to_string());
        }
        walk::walk_assignment_expression(self, it);
    }

    fn visit_object_property(&mut self, it: &ast::ObjectProperty<'s>) {
        let name = it.key.static_name();
        let is_shim = name
            .filter(|name| self.imports.contains(&**name))
            .is_some_and(|name| {
                let value = self.reader().expr(&it.value);
                self.define(&name, value, it.span().start)
            });
        if !is_shim {
            walk::walk_object_property(self, it);
        }
    }

    fn visit_export_declaration(&mut self, it: &ast::ExportDeclaration<'s>) {
        let names = match &it.declaration {
            ast::Declaration::VariableDeclaration(all) => Vec::from_iter(
                all.declarations
                    .iter()
                    .filter_map(|it| it.id.get_binding_identifier()),
            ),
            other => Vec::from_iter(other.id()),
        };
        (self.public).extend(
            names
                .iter()
                .map(|it| (it.name.to_string(), it.name.to_string())),
        );
        walk::walk_export_declaration(self, it);
    }

    fn visit_export_specifier(&mut self, it: &ast::ExportSpecifier<'s>) {
        let own = self.public.entry(it.local.name().to_string());
        own.or_insert(it.exported.name().to_string());
    }

    fn visit_binding_identifier(&mut self, it: &ast::BindingIdentifier<'s>) {
        if shims::is_global(&it.name) {
            self.shadowed.insert(it.name.to_string());
        }
    }
}

/// The function that an import is, if it has `count` parameters. Older glue passes a global
/// function on as it is: `typeof f == 'function' ? f : notDefined('f')`.
pub fn shim_function(value: &Expr, count: usize) -> Function {
    let callee = match value {
        Expr::Function(function) => return function.clone(),
        Expr::Choice(_, callee, missing) if matches!(&**missing, Expr::Call(it, _) if it.name() == Some("notDefined")) => {
            callee
        }
        other => other,
    };
    let params = Vec::from_iter((0..count).map(|place| format!("arg{place}")));
    let args = params.iter().cloned().map(Expr::Name).collect();
    Function {
        body: vec![Stmt::Return(Expr::Call(callee.clone().into(), args))],
        params,
        exports: Vec::new(),
    }
}

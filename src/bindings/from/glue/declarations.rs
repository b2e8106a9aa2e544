//! What a package's `.d.ts` files and doc comments say: names, types as text, and documentation.

use std::collections::BTreeMap;

use oxc_ast::ast::{self, MethodDefinitionKind};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;
use serde::{Deserialize, Serialize};

use super::script::{Package, Script};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Declarations {
    /// Classes, interfaces, enums and aliases. Functions are the members of the empty name.
    owners: BTreeMap<String, Owner>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Owner {
    docs: String,
    /// Each with its overloads. A setter is `set NAME`, and a constructor is `constructor`.
    members: BTreeMap<String, Vec<Member>>,
}

/// A function, a case of an enum, or a property, whose type is then its result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Member {
    pub docs: String,
    pub params: Vec<Param>,
    pub result: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Param {
    pub name: String,
    /// That of an optional one ends in `| undefined`.
    pub ty: Option<String>,
}

impl Declarations {
    pub(super) fn read(package: &Package) -> Self {
        let mut found = Self::default();
        for script in &package.declarations {
            let (found, owner) = (&mut found, String::new());
            let mut reader = Reader {
                script,
                found,
                owner,
            };
            reader.visit_program(&script.program);
        }
        found
    }

    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.owners.keys().map(String::as_str)
    }

    pub fn has(&self, ty: &str) -> bool {
        self.owners.contains_key(ty)
    }

    pub fn docs(&self, ty: &str) -> &str {
        self.owners.get(ty).map_or("", |it| &it.docs)
    }

    pub fn overloads(&self, owner: &str, name: &str) -> &[Member] {
        let owner = self.owners.get(owner);
        (owner.and_then(|it| it.members.get(name))).map_or(&[], Vec::as_slice)
    }
}

impl Member {
    /// What the doc comment before the code at `start` says.
    pub(super) fn commented(script: &Script, start: u32) -> Self {
        let comments = &script.program.comments;
        let last = comments[..comments.partition_point(|it| it.span.end <= start)].last();
        let is_modifier = |word| matches!(word, "export" | "declare" | "default" | "const");
        let adjacent = last.filter(|it| {
            let between = Span::new(it.span.end, start).source_text(script.text);
            between.split_whitespace().all(is_modifier)
        });
        let text = adjacent.and_then(|it| it.span.source_text(script.text).strip_prefix("/**"));
        let mut member = Self::default();
        for line in text.unwrap_or_default().trim_end_matches("*/").lines() {
            let line = line.trim_start().strip_prefix('*').unwrap_or(line);
            let line = member.without_tag(line.strip_prefix(' ').unwrap_or(line));
            member.docs.extend(line.map(|it| it + "\n"));
        }
        member.docs = member.docs.trim().to_owned();
        member
    }

    /// Notes what a line's tag says, and gives what is left for a reader.
    fn without_tag(&mut self, line: &str) -> Option<String> {
        let Some(tagged) = line.trim().strip_prefix('@') else {
            return Some(line.into());
        };
        let (tag, rest) = tagged.split_once(' ').unwrap_or((tagged, ""));
        let (ty, rest) = braced(rest.trim_start());
        let words = |text: &str| Some(text.trim_start_matches([' ', '-']).to_owned());
        match tag {
            "param" => {
                let (name, rest) = rest.split_once(' ').unwrap_or((rest, ""));
                let ty = ty.map(|ty| optional(ty, name.starts_with('[')));
                let name = name.trim_matches(['[', ']']).to_owned();
                let said = words(rest).filter(|it| !it.is_empty());
                let line = said.map(|it| format!("- `{name}`: {it}"));
                self.params.push(Param { name, ty });
                line
            }
            "returns" | "return" => {
                self.result = ty.map(String::from);
                (words(rest).filter(|it| !it.is_empty())).map(|it| format!("\nReturns: {it}"))
            }
            "enum" | "type" => None,
            _ => Some(format!("\n{tagged}")),
        }
    }
}

/// The type in the braces that `text` starts with, and what follows.
fn braced(text: &str) -> (Option<&str>, &str) {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth <= 0
    });
    match end {
        Some(end @ 1..) => (Some(&text[1..end]), text[end + 1..].trim_start()),
        _ => (None, text),
    }
}

fn optional(ty: &str, is_optional: bool) -> String {
    format!("{ty}{}", if is_optional { " | undefined" } else { "" })
}

struct Reader<'a, 's> {
    script: &'a Script<'s>,
    found: &'a mut Declarations,
    owner: String,
}

type Annotation<'a, 's> = Option<&'a ast::TSTypeAnnotation<'s>>;

impl Reader<'_, '_> {
    fn ty(&self, annotation: Annotation, is_optional: bool) -> Option<String> {
        let text = annotation?.type_annotation.span();
        Some(optional(text.source_text(self.script.text), is_optional))
    }

    fn add(
        &mut self,
        name: &str,
        span: Span,
        params: &[ast::FormalParameter],
        result: Option<String>,
    ) {
        let param = |it: &ast::FormalParameter| Param {
            name: (it.pattern.get_identifier_name()).map_or(String::new(), |it| it.to_string()),
            ty: self.ty(it.type_annotation.as_deref(), it.optional),
        };
        let member = Member {
            docs: Member::commented(self.script, span.start).docs,
            params: params.iter().map(param).collect(),
            result,
        };
        let owner = self.found.owners.entry(self.owner.clone()).or_default();
        owner.members.entry(name.into()).or_default().push(member);
    }

    fn within(&mut self, name: &str, span: Span, walk: impl FnOnce(&mut Self)) {
        let docs = Member::commented(self.script, span.start).docs;
        let owner = self.found.owners.entry(name.into()).or_default();
        if owner.docs.is_empty() {
            owner.docs = docs;
        }
        let outer = std::mem::replace(&mut self.owner, name.into());
        walk(self);
        self.owner = outer;
    }
}

impl<'s> Visit<'s> for Reader<'_, 's> {
    fn visit_function(&mut self, it: &ast::Function<'s>, _: ScopeFlags) {
        if let Some(id) = &it.id {
            let result = self.ty(it.return_type.as_deref(), false);
            self.add(&id.name, it.span, &it.params.items, result);
        }
    }

    fn visit_class(&mut self, it: &ast::Class<'s>) {
        if let Some(id) = &it.id {
            self.within(&id.name, it.span, |this| walk::walk_class(this, it));
        }
    }

    fn visit_ts_interface_declaration(&mut self, it: &ast::TSInterfaceDeclaration<'s>) {
        self.within(&it.id.name, it.span, |this| {
            this.visit_ts_interface_body(&it.body)
        });
    }

    fn visit_ts_type_alias_declaration(&mut self, it: &ast::TSTypeAliasDeclaration<'s>) {
        self.within(&it.id.name, it.span, |this| {
            this.visit_ts_type(&it.type_annotation)
        });
    }

    fn visit_ts_enum_declaration(&mut self, it: &ast::TSEnumDeclaration<'s>) {
        self.within(&it.id.name, it.span, |this| {
            for case in &it.body.members {
                this.add(&case.id.static_name(), case.span, &[], None);
            }
        });
    }

    fn visit_method_definition(&mut self, it: &ast::MethodDefinition<'s>) {
        let Some(name) = it.key.static_name() else {
            return;
        };
        let name = match it.kind {
            MethodDefinitionKind::Set => format!("set {name}"),
            _ => name.into(),
        };
        let result = self.ty(it.value.return_type.as_deref(), false);
        self.add(&name, it.span, &it.value.params.items, result);
    }

    fn visit_ts_method_signature(&mut self, it: &ast::TSMethodSignature<'s>) {
        if let Some(name) = it.key.static_name() {
            let result = self.ty(it.return_type.as_deref(), false);
            self.add(&name, it.span, &it.params.items, result);
        }
    }

    fn visit_property_definition(&mut self, it: &ast::PropertyDefinition<'s>) {
        if let Some(name) = it.key.static_name() {
            let ty = self.ty(it.type_annotation.as_deref(), it.optional);
            self.add(&name, it.span, &[], ty);
        }
    }

    fn visit_ts_property_signature(&mut self, it: &ast::TSPropertySignature<'s>) {
        if let Some(name) = it.key.static_name() {
            let ty = self.ty(it.type_annotation.as_deref(), it.optional);
            self.add(&name, it.span, &[], ty);
        }
    }
}

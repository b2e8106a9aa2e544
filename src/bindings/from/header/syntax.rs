//! The names that a header declares, from clang's syntax tree. Their types come from elsewhere,
//! since the tree has those only as text.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::description::Linkage;
use super::preprocessed::{Preprocessed, Span};

pub struct Item {
    pub name: String,
    pub span: Span,
    pub kind: Kind,
}

pub enum Kind {
    Function {
        symbol: String,
        linkage: Linkage,
        params: Vec<Option<String>>,
    },
    Variable,
    Constant,
    Typedef,
    /// With `struct`, `union`, `class` or `enum`.
    Tag(String),
    Unbound(&'static str),
    /// No name, but the lines of a union that is passed as its first member is.
    Transparent,
}

/// Its depth is its type's, so that no function's body is looked into.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node<Inner> {
    #[serde(default)]
    kind: String,
    name: Option<String>,
    mangled_name: Option<String>,
    storage_class: Option<String>,
    tag_used: Option<String>,
    scoped_enum_tag: Option<String>,
    #[serde(default)]
    is_implicit: bool,
    #[serde(default)]
    inline: bool,
    #[serde(default)]
    range: Range,
    #[serde(default = "Vec::new")]
    inner: Vec<Inner>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Range {
    begin: Location,
    end: Location,
}

#[derive(Default, Deserialize)]
struct Location {
    offset: Option<usize>,
}

/// The unit, `extern "C"`, a struct, an enum inside it, and that enum's cases.
type Unit = Node<Node<Node<Node<Node<IgnoredAny>>>>>;

/// `tree` is what `-ast-dump=json` has made of `source.text`.
pub fn items(tree: &[u8], source: &Preprocessed) -> serde_json::Result<Vec<Item>> {
    let mut items = Vec::new();
    let unit: Unit = serde_json::from_slice(tree)?;
    (unit.inner.iter()).for_each(|it| it.add(source, &mut items));
    Ok(items)
}

trait Tree {
    fn add(&self, _source: &Preprocessed, _items: &mut Vec<Item>) {}

    fn head(&self) -> Option<(&str, Option<&String>, &Range)> {
        None
    }
}

impl Tree for IgnoredAny {}

impl<Inner: Tree> Tree for Node<Inner> {
    fn head(&self) -> Option<(&str, Option<&String>, &Range)> {
        Some((&self.kind, self.name.as_ref(), &self.range))
    }

    fn add(&self, source: &Preprocessed, items: &mut Vec<Item>) {
        let Range { begin, end } = &self.range;
        let span = (begin.offset.zip(end.offset)).and_then(|(begin, end)| source.span(begin, end));
        let Some(span) = span.filter(|_| !self.is_implicit) else {
            return;
        };
        let is_static = self.storage_class.as_deref() == Some("static");
        let kind = match &*self.kind {
            "FunctionDecl" if is_static && !self.inline => Some(Kind::Unbound("it is static")),
            "FunctionDecl" => Some(self.function(is_static, source)),
            "VarDecl" if is_static || self.mangled_name != self.name => Some(Kind::Constant),
            "VarDecl" => Some(Kind::Variable),
            "EnumConstantDecl" => Some(Kind::Constant),
            "TypedefDecl" | "TypeAliasDecl" => Some(Kind::Typedef),
            "RecordDecl" | "CXXRecordDecl" => self.tag_used.clone().map(Kind::Tag),
            "EnumDecl" => Some(Kind::Tag("enum".into())),
            "NamespaceDecl" => Some(Kind::Unbound("it is a C++ namespace")),
            "CXXMethodDecl" => Some(Kind::Unbound("it is a C++ method")),
            "FunctionTemplateDecl" | "ClassTemplateDecl" => {
                Some(Kind::Unbound("it is a C++ template"))
            }
            _ => None,
        };
        let mut parts = self.inner.iter().filter_map(Tree::head);
        if parts.any(|it| it.0 == "TransparentUnionAttr") {
            let (name, span, kind) = (String::new(), span.clone(), Kind::Transparent);
            items.push(Item { name, span, kind });
        }
        let has_items = matches!(kind, Some(Kind::Tag(_))) || self.kind == "LinkageSpecDecl";
        let named = self.name.clone().filter(|it| !it.is_empty()).zip(kind);
        items.extend(named.map(|(name, kind)| Item { name, span, kind }));
        if has_items {
            let first = items.len();
            self.inner.iter().for_each(|it| it.add(source, items));
            items[first..].iter_mut().for_each(|it| self.qualify(it));
        }
    }
}

impl<Inner: Tree> Node<Inner> {
    /// Keeps a method, or a case of an `enum class`, from hiding what has its name outside.
    fn qualify(&self, item: &mut Item) {
        let separator = match item.kind {
            Kind::Unbound(_) => "::",
            _ if self.scoped_enum_tag.is_some() => "_",
            _ => return,
        };
        if let Some(own) = &self.name {
            item.name = format!("{own}{separator}{}", item.name);
        }
    }

    fn function(&self, is_static: bool, source: &Preprocessed) -> Kind {
        let parts = || self.inner.iter().filter_map(Tree::head);
        // The tree leaves out an attribute's argument.
        let argument = |range: &Range| {
            let text = source.text.get(range.begin.offset?..range.end.offset?)?;
            let literal = text.split(|byte| *byte == b'"').nth(1)?;
            Some(String::from_utf8_lossy(literal).into_owned())
        };
        let naming = ["WebAssemblyExportNameAttr", "WebAssemblyImportNameAttr"];
        let wasm_name = parts().find(|it| naming.contains(&it.0));
        Kind::Function {
            symbol: (self.mangled_name.clone().or(self.name.clone())).unwrap_or_default(),
            linkage: match is_static {
                true => Linkage::Static,
                false => Linkage::External(wasm_name.and_then(|it| argument(it.2))),
            },
            params: (parts()
                .filter(|it| it.0 == "ParmVarDecl")
                .map(|it| it.1.cloned()))
            .collect(),
        }
    }
}

//! A script in a plain form, in which the spellings that minifiers choose between are one, and each
//! name is resolved to its variable.
//!
//! `x["y"]` is `x.y`, `!0` is `true`, `void 0` is `undefined`, `x >>> 0` is `x`, a constant stands
//! on the right of an operator, and every declaration with a value is an assignment.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use oxc_ast::AstKind;
use oxc_ast::ast::Program;
use oxc_ast_visit::Visit;
use oxc_syntax::scope::{ScopeFlags, ScopeId};

pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Head<'a> {
    Name(Variable<'a>),
    Text(&'a str),
    Number(f64),
    /// This property of its one child.
    Member(&'a str),
    /// A property in an object or a class, whose one child is its value.
    Key(&'a str),
    /// Its first child holds the parameters. It has the scope with this number.
    Function(usize),
    /// An operator, or a word for any other construct.
    Op(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// Scopes are numbered as they open, and [`GLOBAL`] has what nothing declares.
    pub scope: usize,
}

pub const GLOBAL: usize = 0;

/// A variable, or one of its properties.
pub type Place<'a> = (Variable<'a>, Option<&'a str>);

pub struct Node<'a> {
    pub head: Head<'a>,
    pub children: Vec<Id>,
    pub parent: Option<Id>,
}

pub struct Tree<'a> {
    pub nodes: Vec<Node<'a>>,
    /// Every value that is assigned to a place anywhere.
    values: HashMap<Place<'a>, Vec<Id>>,
    /// The values that declarations give, which their variables have from the start.
    pub initial: HashSet<Id>,
}

impl<'a> Tree<'a> {
    pub fn new(program: &Program<'a>) -> Self {
        let mut builder = Builder {
            open: vec![Vec::new()],
            scopes: vec![Scope::default()],
            ..Builder::default()
        };
        builder.visit_program(program);
        let mut tree = Self {
            initial: std::mem::take(&mut builder.initial),
            nodes: builder.resolved(),
            values: HashMap::new(),
        };
        for id in 0..tree.nodes.len() {
            let Some(&[target, value]) = tree.operands(id, "=") else {
                continue;
            };
            let (Some(place), value) = (tree.place(target), tree.assigned(value)) else {
                continue;
            };
            let mut found = vec![(place, value)];
            if place.1.is_none() {
                let members = tree.properties(value);
                found.extend(members.map(|(key, value)| ((place.0, Some(key)), value)));
            }
            for (place, value) in found {
                tree.values.entry(place).or_default().push(value);
            }
        }
        tree
    }

    pub fn head(&self, id: Id) -> Head<'a> {
        self.nodes[id].head
    }

    pub fn children(&self, id: Id) -> &[Id] {
        &self.nodes[id].children
    }

    /// The children of an `op`.
    pub fn operands(&self, id: Id, op: &'static str) -> Option<&[Id]> {
        (self.head(id) == Head::Op(op)).then(|| self.children(id))
    }

    /// Those of an object literal.
    pub fn properties(&self, id: Id) -> impl Iterator<Item = (&'a str, Id)> {
        let all = self.operands(id, "object").unwrap_or_default().iter();
        all.filter_map(|&it| match (self.head(it), self.children(it)) {
            (Head::Key(key), &[value]) => Some((key, value)),
            _ => None,
        })
    }

    /// A function's parameters and its statements.
    pub fn function(&self, id: Id) -> Option<(&[Id], &[Id])> {
        match (self.head(id), self.children(id)) {
            (Head::Function(_), [params, body @ ..]) => Some((self.children(*params), body)),
            _ => None,
        }
    }

    pub fn place(&self, id: Id) -> Option<Place<'a>> {
        match (self.head(id), self.children(id)) {
            (Head::Name(variable), _) => Some((variable, None)),
            (Head::Member(name), &[object]) => match self.head(object) {
                Head::Name(variable) => Some((variable, Some(name))),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn values(&self, place: Place<'a>) -> &[Id] {
        self.values.get(&place).map_or(&[], Vec::as_slice)
    }

    pub fn assigned_members(&self, object: Variable<'a>) -> impl Iterator<Item = &'a str> {
        (self.values.keys().filter(move |it| it.0 == object)).filter_map(|it| it.1)
    }

    /// The `c` of `a = b = c`.
    pub fn assigned(&self, mut id: Id) -> Id {
        while let Some(&[_, value]) = self.operands(id, "=") {
            id = value;
        }
        id
    }

    /// What an expression stands for, through any variables that have one value.
    pub fn meaning(&self, mut id: Id) -> Id {
        const LONGEST_CHAIN: usize = 8;
        for _ in 0..LONGEST_CHAIN {
            match self.place(id).map(|place| self.values(place)) {
                Some(&[value]) => id = value,
                _ => break,
            }
        }
        id
    }
}

#[derive(Default)]
struct Scope<'a> {
    parent: usize,
    is_function: bool,
    names: HashSet<&'a str>,
}

/// Where the names in a pattern are declared.
#[derive(Clone, Copy)]
enum Declares {
    Here,
    InFunction,
    In(usize),
}

#[derive(Default)]
struct Builder<'a> {
    nodes: Vec<Node<'a>>,
    /// The children so far of each construct that has been entered.
    open: Vec<Vec<Id>>,
    scopes: Vec<Scope<'a>>,
    scope: usize,
    last_closed: usize,
    declares: Vec<Declares>,
    initial: HashSet<Id>,
}

impl<'a> Builder<'a> {
    fn add(&mut self, head: Head<'a>, children: Vec<Id>) -> Id {
        let id = self.nodes.len();
        for &child in &children {
            self.nodes[child].parent = Some(id);
        }
        self.nodes.push(Node {
            head,
            children,
            parent: None,
        });
        id
    }

    fn name(&mut self, name: &'a str) -> Id {
        let scope = self.scope;
        self.add(Head::Name(Variable { name, scope }), Vec::new())
    }

    fn is_name(&self, id: Id) -> bool {
        matches!(self.nodes[id].head, Head::Name(_))
    }

    fn declare(&mut self, name: &'a str) {
        let mut scope = self.scope;
        match self.declares.last() {
            Some(Declares::In(outer)) => scope = *outer,
            Some(Declares::InFunction) => {
                while !self.scopes[scope].is_function && scope != GLOBAL {
                    scope = self.scopes[scope].parent;
                }
            }
            _ => {}
        }
        self.scopes[scope].names.insert(name);
    }

    fn resolved(mut self) -> Vec<Node<'a>> {
        for node in &mut self.nodes {
            if let Head::Name(Variable { name, scope }) = &mut node.head {
                while !self.scopes[*scope].names.contains(name) && *scope != GLOBAL {
                    *scope = self.scopes[*scope].parent;
                }
            }
        }
        self.nodes
    }

    fn declares(&self, node: AstKind) -> Option<Declares> {
        Some(match node {
            AstKind::VariableDeclaration(it) if it.kind.is_var() => Declares::InFunction,
            AstKind::Function(it) if it.is_declaration() => Declares::In(self.scope),
            AstKind::VariableDeclaration(_)
            | AstKind::Function(_)
            | AstKind::Class(_)
            | AstKind::FormalParameters(_)
            | AstKind::CatchParameter(_) => Declares::Here,
            _ => return None,
        })
    }

    fn binary(&mut self, op: &'static str, mut operands: Vec<Id>) -> Id {
        let head = |at: usize| operands.get(at).map(|&it| self.nodes[it].head);
        let is_constant = |head| matches!(head, Some(Head::Number(_) | Head::Op("undefined")));
        let is_text = matches!(head(0), Some(Head::Text(_))) && op.starts_with(['=', '!']);
        let swapped = match op {
            ">>>" | ">>>=" if head(1) == Some(Head::Number(0.0)) => return operands[0],
            ">>>" => return self.add(Head::Op(">>"), operands),
            "||=" | "??=" => return self.add(Head::Op("="), operands),
            "<" => Some(">"),
            ">" => Some("<"),
            "<=" => Some(">="),
            ">=" => Some("<="),
            "==" | "===" | "!=" | "!==" | "*" | "+" | "&" | "|" => Some(op),
            _ => None,
        };
        let swapped = swapped.filter(|_| is_text || is_constant(head(0)) && !is_constant(head(1)));
        if swapped.is_some() {
            operands.reverse();
        }
        self.add(Head::Op(swapped.unwrap_or(op)), operands)
    }

    fn unary(&mut self, op: &'static str, operand: Vec<Id>) -> Id {
        let head = match (op, operand.first().map(|&it| self.nodes[it].head)) {
            ("!", Some(Head::Number(0.0))) => Head::Op("true"),
            ("!", Some(Head::Number(_))) => Head::Op("false"),
            ("void", Some(Head::Number(_))) => Head::Op("undefined"),
            ("-", Some(Head::Number(number))) => Head::Number(-number),
            ("-", _) => return self.add(Head::Op("neg"), operand),
            _ => return self.add(Head::Op(op), operand),
        };
        self.add(head, Vec::new())
    }

    /// A function or a class, which is assigned to its name if it has one.
    fn named(&mut self, head: Head<'a>, has_name: bool, mut children: Vec<Id>) -> (Id, Option<Id>) {
        let name = has_name.then(|| children.remove(0));
        (self.add(head, children), name)
    }

    /// Gives the children back for a construct that has no node of its own.
    fn node(&mut self, node: AstKind<'a>, mut children: Vec<Id>) -> Result<Id, Vec<Id>> {
        let head = match node {
            AstKind::IdentifierReference(it) if it.name == "undefined" => Head::Op("undefined"),
            AstKind::IdentifierReference(it) => return Ok(self.name(it.name.as_str())),
            AstKind::BindingIdentifier(it) => {
                self.declare(it.name.as_str());
                return Ok(self.name(it.name.as_str()));
            }
            AstKind::StringLiteral(it) => Head::Text(it.value.as_str()),
            AstKind::TemplateElement(it) => Head::Text(it.value.raw.as_str()),
            AstKind::TemplateLiteral(_) if children.len() > 1 => Head::Op("+"),
            AstKind::NumericLiteral(it) => Head::Number(it.value),
            AstKind::BigIntLiteral(_) => Head::Op("bigint"),
            AstKind::RegExpLiteral(_) => Head::Op("regexp"),
            AstKind::BooleanLiteral(it) => Head::Op(if it.value { "true" } else { "false" }),
            AstKind::NullLiteral(_) => Head::Op("null"),
            AstKind::ThisExpression(_) => Head::Op("this"),
            AstKind::StaticMemberExpression(it) => Head::Member(it.property.name.as_str()),
            AstKind::ComputedMemberExpression(_) => {
                match children.last().map(|&it| self.nodes[it].head) {
                    Some(Head::Text(name)) => {
                        children.pop();
                        Head::Member(name)
                    }
                    _ => Head::Op("index"),
                }
            }
            AstKind::ObjectProperty(it) => key(&it.key, &mut children),
            AstKind::MethodDefinition(it) => key(&it.key, &mut children),
            AstKind::Function(it) => {
                let head = Head::Function(self.last_closed);
                return Ok(match self.named(head, it.id.is_some(), children) {
                    (id, Some(name)) if it.is_declaration() => self.binary("=", vec![name, id]),
                    (id, _) => id,
                });
            }
            AstKind::Class(it) => {
                let head = Head::Op("class");
                return Ok(match self.named(head, it.id.is_some(), children) {
                    (id, Some(name)) if it.is_declaration() => self.binary("=", vec![name, id]),
                    (id, _) => id,
                });
            }
            AstKind::ArrowFunctionExpression(it) => {
                if it.is_expression() && !children.is_empty() {
                    let result = children.split_off(1);
                    children.push(self.add(Head::Op("return"), result));
                }
                Head::Function(self.last_closed)
            }
            AstKind::FormalParameters(_) => Head::Op("params"),
            AstKind::FormalParameter(_) if children.len() > 1 => Head::Op("default"),
            AstKind::VariableDeclarator(it) if it.init.is_none() => return Err(Vec::new()),
            AstKind::VariableDeclarator(_) => {
                self.initial.extend(children.last());
                Head::Op("=")
            }
            AstKind::AssignmentExpression(it) => {
                return Ok(self.binary(it.operator.as_str(), children));
            }
            AstKind::BinaryExpression(it) => return Ok(self.binary(it.operator.as_str(), children)),
            AstKind::UnaryExpression(it) => return Ok(self.unary(it.operator.as_str(), children)),
            AstKind::LogicalExpression(it) => Head::Op(it.operator.as_str()),
            AstKind::UpdateExpression(it) => Head::Op(it.operator.as_str()),
            AstKind::CallExpression(_) => Head::Op("call"),
            AstKind::NewExpression(_) => Head::Op("new"),
            AstKind::ArrayExpression(_) => Head::Op("array"),
            AstKind::ObjectExpression(_) => Head::Op("object"),
            AstKind::ArrayPattern(_)
            | AstKind::ObjectPattern(_)
            | AstKind::ArrayAssignmentTarget(_)
            | AstKind::ObjectAssignmentTarget(_) => Head::Op("unpack"),
            AstKind::SpreadElement(_) | AstKind::FormalParameterRest(_) => Head::Op("..."),
            // `x >>>= 0` has left an `x`.
            AstKind::ExpressionStatement(_) => {
                children.retain(|&it| !self.is_name(it));
                return Err(children);
            }
            AstKind::SequenceExpression(_) => {
                let last = children.pop();
                children.retain(|&it| !self.is_name(it));
                children.extend(last);
                if children.len() < 2 {
                    return Err(children);
                }
                Head::Op(",")
            }
            AstKind::ReturnStatement(_) => Head::Op("return"),
            AstKind::ThrowStatement(_) => Head::Op("throw"),
            AstKind::TryStatement(_) => Head::Op("try"),
            AstKind::CatchClause(_) => Head::Op("catch"),
            AstKind::SwitchCase(_) => Head::Op("case"),
            AstKind::IfStatement(_) | AstKind::ConditionalExpression(_) => Head::Op("if"),
            AstKind::ForStatement(_)
            | AstKind::ForInStatement(_)
            | AstKind::ForOfStatement(_)
            | AstKind::WhileStatement(_)
            | AstKind::DoWhileStatement(_) => Head::Op("loop"),
            AstKind::Directive(_) => return Err(Vec::new()),
            _ => return Err(children),
        };
        Ok(self.add(head, children))
    }
}

fn key<'a>(key: &oxc_ast::ast::PropertyKey<'a>, children: &mut Vec<Id>) -> Head<'a> {
    children.drain(..children.len().saturating_sub(1));
    match key.static_name() {
        Some(std::borrow::Cow::Borrowed(name)) => Head::Key(name),
        _ => Head::Key(""),
    }
}

impl<'a> Visit<'a> for Builder<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.open.push(Vec::new());
        self.declares.extend(self.declares(node));
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if self.declares(node).is_some() {
            self.declares.pop();
        }
        let children = self.open.pop().expect("it was entered");
        let built = self.node(node, children);
        let siblings = self.open.last_mut().expect("the root is never left");
        match built {
            Ok(id) => siblings.push(id),
            Err(children) => siblings.extend(children),
        }
    }

    fn enter_scope(&mut self, flags: ScopeFlags, _: &Cell<Option<ScopeId>>) {
        self.scopes.push(Scope {
            parent: self.scope,
            is_function: flags.is_var(),
            ..Scope::default()
        });
        self.scope = self.scopes.len() - 1;
    }

    fn leave_scope(&mut self) {
        self.last_closed = self.scope;
        self.scope = self.scopes[self.scope].parent;
    }
}

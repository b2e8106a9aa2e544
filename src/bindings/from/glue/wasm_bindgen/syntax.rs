//! The small part of JavaScript that wasm-bindgen writes its functions in, as a tree that can be
//! stored. Anything else becomes an `Other`, which no reader accepts.

use oxc_ast::ast::{self, Expression, Statement};
use oxc_span::{GetSpan, Span};
use serde::{Deserialize, Serialize};

use crate::bindings::model::names::quoted;

/// Far more than generated code has, and little enough for the stored form's own limit.
const DEPTH: usize = 24;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Function {
    pub params: Vec<String>,
    pub body: Vec<Stmt>,
    /// The module's exports that it names, in order.
    pub exports: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stmt {
    Const(String, Expr),
    /// A `let` or a `var`.
    Let(String, Option<Expr>),
    Assign(Expr, Expr),
    Do(Expr),
    Return(Expr),
    Throw(Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Try(Vec<Stmt>, Option<(String, Vec<Stmt>)>, Vec<Stmt>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expr {
    Literal(Literal),
    /// A variable, or `this`.
    Name(String),
    /// The object that holds the module's exports, and one of those.
    Exports,
    Export(String),
    Member(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    New(Box<Expr>, Vec<Expr>),
    Unary(String, Box<Expr>),
    /// Also `&&`, `||` and `??`.
    Binary(String, Box<Expr>, Box<Expr>),
    Choice(Box<Expr>, Box<Expr>, Box<Expr>),
    Array(Vec<Expr>),
    Object(Vec<(String, Expr)>),
    Function(Function),
    /// The start of its text, quoted.
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Literal {
    Undefined,
    Null,
    Bool(bool),
    /// Its bits, which JSON keeps exactly.
    Number(u64),
    BigInt(i64),
    Text(String),
}

impl Literal {
    pub fn number(number: f64) -> Self {
        Self::Number(number.to_bits())
    }

    /// As WebAssembly would take it.
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Bool(it) => Some(u8::from(it).into()),
            Self::Number(bits) => Some(f64::from_bits(bits)),
            Self::BigInt(it) => Some(it as f64),
            _ => None,
        }
    }
}

impl Expr {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The two sides of `object.name`.
    pub fn property(&self) -> Option<(&Self, &str)> {
        match self {
            Self::Member(object, key) => match &**key {
                Self::Literal(Literal::Text(name)) => Some((object, name)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Literal(it) => it.as_number(),
            _ => None,
        }
    }
}

pub struct Reader<'a> {
    text: &'a str,
    /// The variable that holds the module's exports.
    holder: &'a str,
    exports: Vec<String>,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, holder: &'a str) -> Self {
        Self {
            text,
            holder,
            exports: Vec::new(),
            depth: 0,
        }
    }

    pub fn function(&mut self, function: &ast::Function) -> Function {
        let body = function.body.as_ref().map(|it| &it.statements[..]);
        let is_plain = !function.r#async && !function.generator;
        self.callable(&function.params, is_plain, function.span, |this| {
            this.statements(body.unwrap_or_default())
        })
    }

    fn callable(
        &mut self,
        params: &ast::FormalParameters,
        is_plain: bool,
        span: Span,
        body: impl FnOnce(&mut Self) -> Vec<Stmt>,
    ) -> Function {
        let (first, name) = (self.exports.len(), |it: &ast::FormalParameter| match it {
            _ if it.initializer.is_some() => None,
            _ => Some(it.pattern.get_binding_identifier()?.name.to_string()),
        });
        let names: Option<Vec<_>> = params.items.iter().map(name).collect();
        let mut body = body(self);
        if names.is_none() || params.rest.is_some() || !is_plain {
            body = vec![Stmt::Do(self.other(span))];
        }
        Function {
            params: names.unwrap_or_default(),
            body,
            exports: self.exports[first..].to_vec(),
        }
    }

    fn other(&self, span: Span) -> Expr {
        let line = span.source_text(self.text).lines().next().unwrap_or("");
        let start = String::from_iter(line.chars().take(40));
        Expr::Other(quoted(&start))
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = (self.depth <= DEPTH).then(|| read(self)).flatten();
        self.depth -= 1;
        result
    }

    fn statements(&mut self, statements: &[Statement]) -> Vec<Stmt> {
        statements.iter().flat_map(|it| self.block(it)).collect()
    }

    fn block(&mut self, statement: &Statement) -> Vec<Stmt> {
        let read = self.nested(|this| this.statement(statement));
        read.unwrap_or_else(|| vec![Stmt::Do(self.other(statement.span()))])
    }

    fn statement(&mut self, statement: &Statement) -> Option<Vec<Stmt>> {
        Some(vec![match statement {
            Statement::EmptyStatement(_) => return Some(Vec::new()),
            Statement::BlockStatement(it) => return Some(self.statements(&it.body)),
            Statement::VariableDeclaration(all) => {
                let each = all.declarations.iter().map(|it| {
                    let name = it.id.get_binding_identifier()?.name.to_string();
                    Some(match it.init.as_ref().map(|it| self.expr(it)) {
                        Some(value) if all.kind.is_const() => Stmt::Const(name, value),
                        value => Stmt::Let(name, value),
                    })
                });
                return each.collect();
            }
            Statement::ExpressionStatement(it) => match &it.expression {
                Expression::AssignmentExpression(it) if it.operator.is_assign() => {
                    let target = match &it.left {
                        ast::AssignmentTarget::AssignmentTargetIdentifier(it) => {
                            Expr::Name(it.name.to_string())
                        }
                        target => self.member(target.as_member_expression()?)?,
                    };
                    Stmt::Assign(target, self.expr(&it.right))
                }
                expr => Stmt::Do(self.expr(expr)),
            },
            Statement::ReturnStatement(it) => Stmt::Return(match &it.argument {
                Some(value) => self.expr(value),
                None => Expr::Literal(Literal::Undefined),
            }),
            Statement::ThrowStatement(it) => Stmt::Throw(self.expr(&it.argument)),
            Statement::IfStatement(it) => Stmt::If(
                self.expr(&it.test),
                self.block(&it.consequent),
                it.alternate.iter().flat_map(|it| self.block(it)).collect(),
            ),
            Statement::TryStatement(it) => {
                let body = self.statements(&it.block.body);
                let handler = it.handler.as_ref().map(|it| {
                    let name = it
                        .param
                        .as_ref()
                        .and_then(|it| it.pattern.get_identifier_name());
                    let name = name.map_or(String::new(), |it| it.to_string());
                    (name, self.statements(&it.body.body))
                });
                let last = it.finalizer.iter().flat_map(|it| self.statements(&it.body));
                Stmt::Try(body, handler, last.collect())
            }
            _ => return None,
        }])
    }

    pub fn expr(&mut self, expr: &Expression) -> Expr {
        let read = self.nested(|this| this.known(expr));
        read.unwrap_or_else(|| self.other(expr.span()))
    }

    fn boxed(&mut self, expr: &Expression) -> Box<Expr> {
        self.expr(expr).into()
    }

    fn args(&mut self, args: &[ast::Argument]) -> Option<Vec<Expr>> {
        let each = args.iter().map(|it| Some(self.expr(it.as_expression()?)));
        each.collect()
    }

    fn member(&mut self, member: &ast::MemberExpression) -> Option<Expr> {
        let key = match (member.static_property_name(), member) {
            _ if member.optional() => return None,
            (Some(name), _) => Expr::Literal(Literal::Text(name.to_string())),
            (_, ast::MemberExpression::ComputedMemberExpression(it)) => self.expr(&it.expression),
            _ => return None,
        };
        Some(match (self.expr(member.object()), key) {
            (Expr::Exports, Expr::Literal(Literal::Text(name))) => {
                self.exports.push(name.clone());
                Expr::Export(name)
            }
            (Expr::Name(it), Expr::Literal(Literal::Text(name)))
                if it == "Number" && name == "MAX_SAFE_INTEGER" =>
            {
                Expr::Literal(Literal::number(((1u64 << 53) - 1) as f64))
            }
            (object, key) => Expr::Member(object.into(), key.into()),
        })
    }

    fn known(&mut self, expr: &Expression) -> Option<Expr> {
        Some(match expr {
            Expression::NullLiteral(_) => Expr::Literal(Literal::Null),
            Expression::BooleanLiteral(it) => Expr::Literal(Literal::Bool(it.value)),
            Expression::NumericLiteral(it) => Expr::Literal(Literal::number(it.value)),
            Expression::BigIntLiteral(it) => Expr::Literal(Literal::BigInt(it.value.parse().ok()?)),
            Expression::StringLiteral(it) => Expr::Literal(Literal::Text(it.value.to_string())),
            Expression::TemplateLiteral(it) => {
                Expr::Literal(Literal::Text(it.single_quasi()?.to_string()))
            }
            Expression::ThisExpression(_) => Expr::Name("this".into()),
            Expression::Identifier(it) => match it.name.as_str() {
                "undefined" => Expr::Literal(Literal::Undefined),
                name if name == self.holder => Expr::Exports,
                name => Expr::Name(name.into()),
            },
            Expression::CallExpression(it) if !it.optional => {
                Expr::Call(self.boxed(&it.callee), self.args(&it.arguments)?)
            }
            Expression::NewExpression(it) => {
                Expr::New(self.boxed(&it.callee), self.args(&it.arguments)?)
            }
            Expression::UnaryExpression(it) => {
                match (it.operator.as_str(), self.expr(&it.argument)) {
                    ("-", Expr::Literal(Literal::Number(bits))) => {
                        Expr::Literal(Literal::number(-f64::from_bits(bits)))
                    }
                    ("void", Expr::Literal(_)) => Expr::Literal(Literal::Undefined),
                    (operator, value) => Expr::Unary(operator.into(), value.into()),
                }
            }
            Expression::BinaryExpression(it) => {
                let operator = it.operator.as_str().into();
                Expr::Binary(operator, self.boxed(&it.left), self.boxed(&it.right))
            }
            Expression::LogicalExpression(it) => {
                let operator = it.operator.as_str().into();
                Expr::Binary(operator, self.boxed(&it.left), self.boxed(&it.right))
            }
            Expression::ConditionalExpression(it) => Expr::Choice(
                self.boxed(&it.test),
                self.boxed(&it.consequent),
                self.boxed(&it.alternate),
            ),
            Expression::ArrayExpression(it) => {
                let items = it.elements.iter();
                let items = items.map(|it| Some(self.expr(it.as_expression()?)));
                Expr::Array(items.collect::<Option<_>>()?)
            }
            Expression::ObjectExpression(it) => {
                let properties = it.properties.iter().map(|it| {
                    let it = it
                        .as_property()
                        .filter(|it| it.kind == ast::PropertyKind::Init)?;
                    Some((it.key.static_name()?.into(), self.expr(&it.value)))
                });
                Expr::Object(properties.collect::<Option<_>>()?)
            }
            Expression::FunctionExpression(it) => Expr::Function(self.function(it)),
            Expression::ArrowFunctionExpression(it) => {
                let body = |this: &mut Self| match &it.body {
                    ast::ArrowFunctionBody::FunctionBody(it) => this.statements(&it.statements),
                    value => vec![Stmt::Return(this.expr(value.to_expression()))],
                };
                Expr::Function(self.callable(&it.params, !it.r#async, it.span, body))
            }
            _ => self.member(expr.as_member_expression()?)?,
        })
    }
}

//! Rewrites the folded form of the legacy `try`, which the `wast` crate does not parse.
//!
//! before: `(try $l (do A) (catch $e B) (catch_all C))`
//! after:  `(try $l) A (catch $e) B (catch_all) C (end)`
//!
//! Every token stays on its line.

use wast::lexer::{Lexer, Token, TokenKind};

/// What a pair of parentheses holds.
#[derive(Clone, Copy, PartialEq)]
enum Group {
    Try { delegates: bool },
    Clause,
    Other,
}

pub fn unfold(lexer: &Lexer<'_>) -> Result<String, wast::Error> {
    let source = lexer.input();
    let tokens: Vec<Token> = lexer.iter(0).collect::<Result<_, _>>()?;
    let mut tokens = tokens.iter().peekable();
    let (mut out, mut open) = (String::new(), Vec::new());
    while let Some(token) = tokens.next() {
        match token.kind {
            TokenKind::LParen => {
                let keyword = tokens.next_if(|next| next.kind == TokenKind::Keyword);
                let keyword = keyword.map_or("", |keyword| keyword.src(source));
                let (text, group) = match (open.last_mut(), keyword) {
                    (_, "try") => ("(try".into(), Group::Try { delegates: false }),
                    (Some(Group::Try { .. }), "do") => (")".into(), Group::Clause),
                    (Some(Group::Try { .. }), "catch_all") => ("(catch_all)".into(), Group::Clause),
                    (Some(Group::Try { .. }), "catch") => {
                        let space = tokens.next_if(|next| next.kind == TokenKind::Whitespace);
                        let tag = space.into_iter().chain(tokens.next());
                        let tag: String = tag.map(|token| token.src(source)).collect();
                        (format!("(catch{tag})"), Group::Clause)
                    }
                    (Some(Group::Try { delegates }), "delegate") => {
                        *delegates = true;
                        ("(delegate".into(), Group::Other)
                    }
                    _ => (format!("({keyword}"), Group::Other),
                };
                out += &text;
                open.push(group);
            }
            TokenKind::RParen => {
                out += match open.pop() {
                    Some(Group::Try { delegates: false }) => " (end)",
                    Some(Group::Try { delegates: true } | Group::Clause) => " ",
                    Some(Group::Other) | None => ")",
                }
            }
            _ => out += token.src(source),
        }
    }
    Ok(out)
}

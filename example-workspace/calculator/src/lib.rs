//! A calculator with variables. Its parser is C, which can harm nothing outside its own memory.

use std::collections::HashMap;

use formula::{Context, Env, Error, Instance, Trap};

/// What the module may ask about.
#[derive(Default)]
struct Variables(HashMap<String, f64>);

impl Env for Variables {
    fn variable(cx: &mut Context<'_, Self>, name: i32, length: i32) -> Result<f64, Trap> {
        let name = cx.memory().str(name, length)?;
        let value = cx.host().0.get(name).copied();
        value.ok_or_else(|| Trap::host(format!("`{name}` has no value")))
    }

    fn power(_: &mut Context<'_, Self>, base: f64, exponent: f64) -> Result<f64, Trap> {
        Ok(base.powf(exponent))
    }

    fn syntax_error(_: &mut Context<'_, Self>, offset: i32) -> Result<(), Trap> {
        Err(Trap::host(format!("syntax error at column {}", offset + 1)))
    }
}

/// Evaluates formulas, and remembers the results that were given a name.
pub struct Calculator(Instance<Variables>);

impl Calculator {
    /// A calculator with no variables.
    pub fn new() -> Result<Self, Error> {
        Instance::new(Variables::default()).map(Self)
    }

    /// Evaluates `FORMULA` or `NAME = FORMULA`.
    pub fn enter(&mut self, line: &str) -> Result<f64, Trap> {
        let Some((name, formula)) = line.split_once('=') else {
            return self.0.evaluate(line);
        };
        let value = self.0.evaluate(formula.trim())?;
        self.0.host_mut().0.insert(name.trim().to_owned(), value);
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_mathematics() {
        let mut calculator = Calculator::new().unwrap();
        assert_eq!(calculator.enter("1 + 2 * (7 - 3) / 0.5").unwrap(), 17.0);
        assert_eq!(calculator.enter("-2 ^ 3 ^ 2").unwrap(), -512.0);
    }

    #[test]
    fn variables_come_from_the_host() {
        let mut calculator = Calculator::new().unwrap();
        calculator.enter("side_1 = 1.5").unwrap();
        assert_eq!(calculator.enter("side_1 * side_1").unwrap(), 2.25);
    }

    #[test]
    fn an_error_ends_only_its_own_call() {
        let mut calculator = Calculator::new().unwrap();
        let mut error = |line| calculator.enter(line).unwrap_err().to_string();
        assert_eq!(error("2 * width"), "`width` has no value");
        assert_eq!(error("(1 + 2"), "syntax error at column 7");
        assert_eq!(calculator.enter("1 + 2").unwrap(), 3.0);
    }

    #[test]
    fn endless_nesting_is_an_error_and_not_a_crash() {
        let mut calculator = Calculator::new().unwrap();
        let trap = calculator.enter(&"(".repeat(65_000)).unwrap_err();
        assert_eq!(trap.kind(), formula::TrapKind::StackOverflow);
        assert_eq!(calculator.enter("((4))").unwrap(), 4.0);
    }
}

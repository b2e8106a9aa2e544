//! `calculator [LINE...]` evaluates each line. With none, it works out a loan's payments.

use std::error::Error;

use calculator::Calculator;

const LOAN: [&str; 4] = [
    "loan = 250000",
    "rate = 0.045 / 12",
    "months = 25 * 12",
    "payment = loan * rate / (1 - (1 + rate) ^ -months)",
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut lines: Vec<String> = std::env::args().skip(1).collect();
    if lines.is_empty() {
        lines = LOAN.map(String::from).into();
    }
    let mut calculator = Calculator::new()?;
    for line in lines {
        let value = calculator.enter(&line).map_err(|trap| trap.to_string())?;
        println!("{value:>12.4}  {line}");
    }
    Ok(())
}

//! Runs one row's workers in turn, and checks that they agree.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

/// How a worker's checksum must compare with the first worker's.
#[derive(Clone, Copy)]
pub enum Agreement {
    Exact,
    /// The checksums are the bits of sums of floats, which may have been added in another order.
    Rounded,
    /// Only the upper halves, which stand for the tokens that a model chose.
    Tokens,
}

impl Agreement {
    pub fn check(self, label: &str, actual: u64, expected: u64) -> Result<()> {
        ensure!(
            self.holds(actual, expected),
            "{label} gave the checksum {actual:#x} instead of {expected:#x}"
        );
        Ok(())
    }

    fn holds(self, actual: u64, expected: u64) -> bool {
        match self {
            Self::Exact => actual == expected,
            Self::Rounded => (f64::from_bits(actual) / f64::from_bits(expected) - 1.0).abs() < 1e-4,
            Self::Tokens => actual >> 32 == expected >> 32,
        }
    }
}

pub struct Worker {
    /// Names the column and the row in an error.
    label: String,
    child: Child,
    answers: BufReader<ChildStdout>,
    agreement: Agreement,
    /// Of its first run, which is not timed.
    pub checksum: u64,
    /// The shortest run so far.
    pub seconds: f64,
}

impl Worker {
    pub fn start(
        label: String,
        mut command: Command,
        seed: u32,
        agreement: Agreement,
    ) -> Result<Self> {
        command.arg(seed.to_string());
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot run {command:?}"))?;
        let mut worker = Self {
            label,
            answers: BufReader::new(child.stdout.take().expect("it is piped")),
            child,
            agreement,
            checksum: 0,
            seconds: f64::INFINITY,
        };
        worker.checksum = worker.answer()?.1;
        Ok(worker)
    }

    /// Times one more run, which must give the `expected` checksum.
    pub fn run(&mut self, expected: u64) -> Result<()> {
        let requests = self.child.stdin.as_mut().expect("it is piped");
        let sent = requests.write_all(b"\n");
        sent.with_context(|| format!("{} has stopped", self.label))?;
        let (nanoseconds, checksum) = self.answer()?;
        self.agreement.check(&self.label, checksum, expected)?;
        self.seconds = self.seconds.min(nanoseconds as f64 / 1e9);
        Ok(())
    }

    fn answer(&mut self) -> Result<(u64, u64)> {
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        ensure!(
            !line.is_empty(),
            "{} has stopped ({})",
            self.label,
            self.child.wait()?
        );
        let (time, checksum) = line.trim().split_once(' ').context("a malformed answer")?;
        Ok((time.parse()?, checksum.parse()?))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Answers with the given lines, one a run.
    fn scripted(lines: &str, agreement: Agreement) -> Worker {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            &format!("for line in {lines}; do echo $line; read _; done"),
        ]);
        Worker::start("the script".into(), command, 0, agreement).unwrap()
    }

    #[test]
    fn keeps_the_shortest_run_after_the_first() {
        let mut worker = scripted("'1 7' '3000 7' '2000 7' '4000 7'", Agreement::Exact);
        for _ in 0..3 {
            worker.run(7).unwrap();
        }
        assert_eq!(worker.seconds, 2e-6);
    }

    #[test]
    fn refuses_a_wrong_checksum() {
        let error = scripted("'1 7' '1 8'", Agreement::Exact)
            .run(7)
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "the script gave the checksum 0x8 instead of 0x7"
        );
    }

    #[test]
    fn tokens_must_agree_whatever_the_logits() {
        assert!(Agreement::Tokens.holds(7 << 32 | 1, 7 << 32 | 2));
        assert!(!Agreement::Tokens.holds(6 << 32 | 1, 7 << 32 | 1));
    }

    #[test]
    fn rounding_allows_only_a_small_difference() {
        let holds = |actual: f64| Agreement::Rounded.holds(actual.to_bits(), 100f64.to_bits());
        assert!(holds(100.001));
        assert!(!holds(100.1) && !holds(f64::NAN));
    }
}

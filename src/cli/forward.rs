//! Picks the flags that we need out of a Cargo command line, and leaves the rest unread, so that
//! a new flag of Cargo's needs no release of ours.

use std::ffi::OsString;

use clap::CommandFactory;

use super::args::Cli;

const COMMANDS: &[&str] = &["build", "run", "test", "check", "bench", "clippy", "doc"];
/// Cargo's flags whose value could be taken for the start of `cargo run`'s arguments.
const WITH_VALUE: &[&str] = &[
    "--bench",
    "--bin",
    "--example",
    "--features",
    "--profile",
    "--test",
    "-F",
    "-Z",
];
/// Cargo gets these from us, not as they were typed: we expand their shorthands, or need them for
/// every Cargo that we run.
const RESTATED: &[&str] = &["--config", "--exclude", "--package", "--target", "-p"];

pub struct Forwarded {
    pub command: &'static str,
    /// Whether `profile` came before the command.
    pub is_profiled: bool,
    /// The flags that we know too, for clap.
    pub ours: Vec<OsString>,
    /// For Cargo: all but the command and the [`RESTATED`] flags.
    pub args: Vec<OsString>,
    /// The names of the flags that we do not know.
    others: Vec<String>,
}

impl Forwarded {
    /// `None` unless the command is one of Cargo's.
    pub fn split(args: &[OsString]) -> Option<Self> {
        let cli = Cli::command();
        let our_flag = |flag: &str| {
            cli.get_arguments()
                .find(|arg| match flag.strip_prefix("--") {
                    Some(long) => {
                        arg.get_long() == Some(long)
                            || arg.get_all_aliases().is_some_and(|all| all.contains(&long))
                    }
                    None => arg.get_short() == flag.chars().nth(1),
                })
        };
        let takes_value = |flag: &str| {
            our_flag(flag).map_or(WITH_VALUE.contains(&flag), |arg| {
                arg.get_action().takes_values()
            })
        };

        let mut command = None;
        let mut is_profiled = false;
        let (mut ours, mut forwarded, mut others) = (Vec::new(), Vec::new(), Vec::new());
        let mut rest = args.iter().peekable();
        while let Some(arg) = rest.next() {
            let text = arg.to_string_lossy();
            if text == "--" || !text.starts_with('-') {
                if command.is_none() && text == if is_profiled { "--" } else { "profile" } {
                    is_profiled = true;
                    continue;
                }
                if command.is_none() {
                    command = Some(*COMMANDS.iter().find(|command| **command == text)?);
                    continue;
                }
                forwarded.push(arg.clone());
                if text == "--" || command == Some("run") {
                    forwarded.extend(rest.by_ref().cloned());
                }
                continue;
            }
            let mut as_typed = vec![arg.clone()];
            let mut kept = Vec::new();
            let flags = flags_in(&text, takes_value);
            let count = flags.len();
            for (flag, attached) in flags {
                let is_value = |next: &&OsString| {
                    let next = next.to_string_lossy();
                    !next.starts_with('-') || next.parse::<i32>().is_ok()
                };
                let value = attached.map(OsString::from).or_else(|| {
                    let next = rest.next_if(|next| takes_value(&flag) && is_value(next))?;
                    as_typed.push(next.clone());
                    Some(next.clone())
                });
                let mut joined = OsString::from(&flag);
                joined.extend(value.into_iter().flat_map(|value| ["=".into(), value]));
                if !RESTATED.contains(&&*flag) {
                    kept.push(joined.clone());
                }
                match our_flag(&flag) {
                    Some(_) => ours.push(joined),
                    None => others.push(flag),
                }
            }
            forwarded.extend(if kept.len() == count { as_typed } else { kept });
        }
        Some(Self {
            command: command?,
            is_profiled,
            ours,
            args: forwarded,
            others,
        })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.others.iter().any(|other| other == flag)
    }
}

/// The flags in one argument, such as `--jobs=4` or `-vj4`, each with the value attached to it.
fn flags_in(arg: &str, takes_value: impl Fn(&str) -> bool) -> Vec<(String, Option<&str>)> {
    if arg.starts_with("--") {
        return match arg.split_once('=') {
            Some((flag, value)) => vec![(flag.to_owned(), Some(value))],
            None => vec![(arg.to_owned(), None)],
        };
    }
    let mut flags = Vec::new();
    for (at, letter) in arg.char_indices().skip(1) {
        let flag = format!("-{letter}");
        let rest = &arg[at + letter.len_utf8()..];
        if takes_value(&flag) && !rest.is_empty() {
            flags.push((flag, Some(rest.strip_prefix('=').unwrap_or(rest))));
            break;
        }
        flags.push((flag, None));
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> Option<[String; 2]> {
        let args: Vec<_> = line.split(' ').map(OsString::from).collect();
        let forwarded = Forwarded::split(&args)?;
        Some(
            [forwarded.ours, forwarded.args]
                .map(|args| args.join(" ".as_ref()).into_string().unwrap()),
        )
    }

    #[test]
    fn reads_our_flags_and_forwards_those_that_we_do_not_restate() {
        for (line, ours, forwarded) in [
            (
                "build --new -rqp app -j -1",
                "-q -p=app -j=-1",
                "--new -r -q -j -1",
            ),
            (
                "--target aarch64 build --target=x86_64 -Fq",
                "--target=aarch64 --target=x86_64",
                "-Fq",
            ),
            (
                "test name --all -- --target x -q",
                "--all",
                "name --all -- --target x -q",
            ),
            (
                "run --bin b -v input --target x",
                "-v",
                "--bin b -v input --target x",
            ),
            ("profile -q -- run -r -- -v", "-q", "-q -r -- -v"),
        ] {
            assert_eq!(split(line).unwrap(), [ours, forwarded]);
        }
        assert!(split("-p build list").is_none());
    }
}

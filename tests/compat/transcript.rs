//! A release's `commands.txt`, whose commands run one after the other in its workspace.
//!
//! A command follows `$ `. Under it stand the tool's JSON messages, then `? STATUS` unless that
//! is 0. Any other line is a comment.

use std::path::Path;
use std::{fmt, fs};

use serde_json::{Value, json};

use crate::scratch::Scratch;

/// Programs match on the values of these. Those of other keys may change, but not their types.
const FIXED: &str = "format_version name package from module function target cpu cpus features \
    state level line library sha256 bytes kept known_as";
/// The names inside these are each release's own. Only the type of their values stays.
const OPEN: [&str; 3] = ["baseline", "fallbacks", "timings"];

pub struct Transcript(Vec<Step>);

#[derive(Clone, Default)]
struct Step {
    comments: String,
    command: String,
    messages: Vec<Value>,
    status: i32,
    /// Not stored.
    stderr: String,
}

impl Transcript {
    pub fn read(path: &Path) -> Self {
        let (mut steps, mut comments) = (Vec::<Step>::new(), String::new());
        for line in fs::read_to_string(path).unwrap().lines() {
            if let Some(command) = line.strip_prefix("$ ") {
                steps.push(Step {
                    comments: std::mem::take(&mut comments),
                    command: command.into(),
                    ..Step::default()
                });
            } else if let Some(status) = line.strip_prefix("? ") {
                steps.last_mut().unwrap().status = status.parse().unwrap();
            } else if line.starts_with('{') {
                let message = serde_json::from_str(line).unwrap();
                steps.last_mut().unwrap().messages.push(message);
            } else {
                comments += &format!("{line}\n");
            }
        }
        Self(steps)
    }

    pub fn replay(&self, scratch: &Scratch) -> Self {
        let run = |step: &Step| {
            let outcome = scratch.run(&step.command);
            let stdout = (outcome.stdout)
                .replace(scratch.root.to_str().unwrap(), "/workspace")
                .replace(scratch.root.parent().unwrap().to_str().unwrap(), "")
                .replace(env!("CARGO_TARGET_TMPDIR"), "/target");
            let mut messages =
                Vec::from_iter(stdout.lines().flat_map(serde_json::from_str::<Value>));
            messages.retain(|it| {
                it["reason"]
                    .as_str()
                    .is_some_and(|it| it.starts_with("wasm-native"))
            });
            Step {
                messages,
                status: outcome.status.unwrap_or(-1),
                stderr: outcome.stderr,
                ..step.clone()
            }
        };
        Self(self.0.iter().map(run).collect())
    }

    /// What a program that was written for these results would miss in `later`'s.
    pub fn lost_in(&self, later: &Self) -> Vec<String> {
        let mut lost = Vec::new();
        for (old, new) in self.0.iter().zip(&later.0) {
            let (command, stderr) = (&old.command, &new.stderr);
            if old.status != new.status {
                let statuses = format!("{} instead of {}", new.status, old.status);
                lost.push(format!("`{command}` ended with {statuses}:\n{stderr}"));
            }
            for message in &old.messages {
                let mut alike =
                    (new.messages.iter()).filter(|it| it["reason"] == message["reason"]);
                if !alike.any(|it| covers(it, message, false)) {
                    let printed = json!(new.messages);
                    lost.push(format!(
                        "`{command}` printed {printed}\nand nothing like {message}"
                    ));
                }
            }
        }
        lost
    }
}

/// Whether `new` has all that `old` has, with the same types.
fn covers(new: &Value, old: &Value, is_fixed: bool) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().all(|(key, old)| {
            let is_fixed = FIXED.split_whitespace().any(|fixed| fixed == key);
            match (new.get(key), old) {
                (Some(Value::Object(new)), Value::Object(old)) if OPEN.contains(&&**key) => {
                    (old.values().take(1))
                        .all(|old| new.values().all(|new| covers(new, old, false)))
                }
                (new, _) => new.is_some_and(|new| covers(new, old, is_fixed)),
            }
        }),
        (Value::Array(new), Value::Array(old)) => {
            (old.iter()).all(|old| new.iter().any(|new| covers(new, old, is_fixed)))
        }
        _ if is_fixed => new == old,
        // An optional value that was absent. Another message has it present.
        (_, Value::Null) => true,
        (Value::Number(new), Value::Number(old)) => new.is_u64() == old.is_u64(),
        _ => std::mem::discriminant(new) == std::mem::discriminant(old),
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for step in &self.0 {
            writeln!(f, "{}$ {}", step.comments, step.command)?;
            (step.messages.iter()).try_for_each(|message| writeln!(f, "{message}"))?;
            if step.status != 0 {
                writeln!(f, "? {}", step.status)?;
            }
        }
        Ok(())
    }
}

pub fn a_lost_key_is_noticed() {
    let old = json!({"name": "a", "count": 1, "items": [{"kept": true, "type": "x"}], "timings": {"a": 0.5}});
    let changed = |pointer: &str, value: Value| {
        let mut new = old.clone();
        *new.pointer_mut(pointer).unwrap() = value;
        covers(&new, &old, false)
    };
    assert!(changed("/count", json!(2)));
    assert!(changed("/timings", json!({"b": 1.5})));
    assert!(changed(
        "/items/0",
        json!({"kept": true, "type": "y", "more": 0})
    ));
    for (pointer, value) in [
        ("/name", json!("b")),
        ("/count", json!("1")),
        ("/count", json!(1.5)),
        ("/count", Value::Null),
        ("/items", json!([])),
        ("/timings", json!({"a": "0.5"})),
        ("/timings", Value::Null),
        ("/items/0", json!({"kept": true})),
    ] {
        assert!(!changed(pointer, value), "{pointer}");
    }
}

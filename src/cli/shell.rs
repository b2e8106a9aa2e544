//! All that is printed: status lines and diagnostics on stderr, results and JSON on stdout.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstream::ColorChoice;
use anstyle::AnsiColor;
use serde_json::json;

use super::args::Flags;
use crate::workspace::cargo::config::Config;
use crate::workspace::diagnostic::{Diagnostic, Error, shown};

/// New keys and reasons leave it as it is.
const JSON_FORMAT: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub struct Shell {
    verbosity: Verbosity,
    wants_json: bool,
    allows_bar: bool,
}

impl Shell {
    pub fn new(flags: &Flags) -> Self {
        let mut shell = Self {
            verbosity: Verbosity::Normal,
            wants_json: flags.wants_json(),
            allows_bar: false,
        };
        shell.configure(flags, &Config::default());
        shell
    }

    /// Follows Cargo's `[term]` settings where no flag overrides them.
    pub fn configure(&mut self, flags: &Flags, config: &Config) {
        self.verbosity = match (flags.quiet, flags.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, 1..) => Verbosity::Verbose,
            _ if config.is_true(&["term", "quiet"]) => Verbosity::Quiet,
            _ if config.is_true(&["term", "verbose"]) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        let progress = config.text(&["term", "progress", "when"]);
        let progress = progress.or_else(|| config.text(&["term", "progress"]));
        self.allows_bar = progress.as_deref() != Some("never");
        let configured = || config.text(&["term", "color"])?.parse().ok();
        let color = match flags.color.or_else(configured) {
            Some(clap::ColorChoice::Always) => ColorChoice::Always,
            Some(clap::ColorChoice::Never) => ColorChoice::Never,
            _ => ColorChoice::Auto,
        };
        color.write_global();
    }

    pub fn wants_json(&self) -> bool {
        self.wants_json
    }

    pub fn shows_bar(&self) -> bool {
        self.allows_bar && self.verbosity > Verbosity::Quiet && io::stderr().is_terminal()
    }

    pub fn status(&self, verb: &str, message: impl Display) {
        if self.verbosity > Verbosity::Quiet {
            let style = AnsiColor::BrightGreen.on_default().bold();
            to_stderr(format_args!(
                "{style}{verb:>12}{style:#} {}",
                printable(&message.to_string())
            ));
        }
    }

    pub fn verbose(&self, verb: &str, message: impl Display) {
        if self.verbosity == Verbosity::Verbose {
            self.status(verb, message);
        }
    }

    /// A line of a command's result. A reader that has gone away is no error of ours.
    pub fn print(&self, line: impl Display) {
        _ = writeln!(anstream::stdout(), "{line}");
    }

    /// A message for programs, if they asked for them.
    pub fn json(&self, mut message: serde_json::Value) {
        if self.wants_json {
            message["format_version"] = JSON_FORMAT.into();
            _ = writeln!(io::stdout(), "{message}");
        }
    }

    pub fn note(&self, diagnostic: &Diagnostic) {
        if self.verbosity > Verbosity::Quiet {
            to_stderr(render(Level::NOTE, diagnostic, Renderer::styled()));
        }
    }

    pub fn warning(&self, diagnostic: &Diagnostic) {
        if self.verbosity > Verbosity::Quiet {
            self.report(Level::WARNING, "warning", diagnostic);
        }
    }

    /// A warning that adds nothing to stdout, for a command whose result is one JSON object.
    pub fn warning_aside(&self, diagnostic: &Diagnostic) {
        if self.verbosity > Verbosity::Quiet {
            to_stderr(render(Level::WARNING, diagnostic, Renderer::styled()));
        }
    }

    pub fn error(&self, error: &Error) {
        for diagnostic in &error.0 {
            self.report(Level::ERROR, "error", diagnostic);
        }
    }

    fn report(&self, level: Level, word: &str, diagnostic: &Diagnostic) {
        to_stderr(render(level.clone(), diagnostic, Renderer::styled()));
        let place = diagnostic.place.as_ref();
        self.json(json!({
            "reason": "wasm-native-diagnostic",
            "level": word,
            "message": diagnostic.message,
            "file": place.map(|place| &place.path),
            "line": place.map(|place| place.line()),
            "help": diagnostic.help,
            "rendered": render(level, diagnostic, Renderer::plain()),
        }));
    }
}

/// `text` with its control characters spelled out, so that a module's names cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() {
            true => safe.extend(character.escape_default()),
            false => safe.push(character),
        }
    }
    safe
}

/// `count` and `one`, or `count` and `many`.
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn to_stderr(line: impl Display) {
    _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

fn render(level: Level, diagnostic: &Diagnostic, renderer: Renderer) -> String {
    let by_line = |text: &str| Vec::from_iter(text.lines().map(printable)).join("\n");
    let title = level.primary_title(by_line(&diagnostic.message));
    let notes = diagnostic
        .notes
        .iter()
        .map(|note| (Level::NOTE, by_line(note)));
    let remarks = notes.chain(
        diagnostic
            .help
            .iter()
            .map(|help| (Level::HELP, by_line(help))),
    );
    let Some(place) = &diagnostic.place else {
        let titles = [title]
            .into_iter()
            .chain(remarks.map(|(level, text)| level.secondary_title(text)));
        let lines = titles.map(|title| renderer.render(&[Group::with_title(title)]));
        return Vec::from_iter(lines).join("\n");
    };
    let snippet = Snippet::source(&*place.text)
        .path(shown(&place.path).into_string())
        .annotation(AnnotationKind::Primary.span(place.span.clone()));
    let remarks = remarks.map(|(level, text)| level.message(text));
    renderer.render(&[title.element(snippet).elements(remarks)]) + "\n"
}

//! Shows a compilation or a download: a bar on a terminal, and elsewhere a line now and then.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

use super::shell::Shell;
use crate::compiler::driver::Progress;
use crate::workspace::diagnostic::Diagnostic;
use crate::workspace::library::{Event, Job, Observer};
use crate::workspace::sources::build;
use crate::workspace::sources::download::{Transfer, Watcher};

const BETWEEN_LINES: Duration = Duration::from_secs(10);

pub struct Display<'a> {
    shell: &'a Shell,
    meter: Mutex<Option<Meter>>,
}

enum Meter {
    Bar(ProgressBar),
    Lines { last: Instant },
}

impl<'a> Display<'a> {
    pub fn new(shell: &'a Shell) -> Self {
        Self {
            shell,
            meter: Mutex::new(None),
        }
    }

    fn blocked_by(&self, name: &str) {
        (self.shell).status("Blocking", format!("waiting for another build of {name}"));
    }

    /// `amount` is a template for how far it has come.
    fn new_meter(&self, verb: &'static str, amount: &str, name: &str) -> Meter {
        if !self.shell.shows_bar() {
            return Meter::Lines {
                last: Instant::now(),
            };
        }
        let color = match anstream::AutoStream::choice(&std::io::stderr()) {
            anstream::ColorChoice::Never => "",
            _ => ".cyan.bold",
        };
        let template = format!("{{prefix:>12{color}}} [{{bar:27}}] {amount}: {{wide_msg}}");
        let style = ProgressStyle::with_template(&template).expect("a valid template");
        let bar = ProgressBar::no_length().with_style(style.progress_chars("=> "));
        Meter::Bar(
            bar.with_prefix(verb)
                .with_message(name.to_owned())
                .with_finish(ProgressFinish::AndClear),
        )
    }
}

impl Observer for Display<'_> {
    fn observe_guest(&self, name: &str, progress: build::Progress) {
        match progress {
            build::Progress::Waiting => self.blocked_by(name),
            build::Progress::Building(label) => {
                (self.shell).status("Compiling", format!("{name} ({label}) for WebAssembly"))
            }
        }
    }

    fn observe(&self, job: &Job, event: Event) {
        let Job { name, target, .. } = job;
        let mut meter = self.meter.lock().expect("no holder panics");
        match event {
            Event::Waiting => self.blocked_by(name),
            Event::Damaged => self.shell.warning(&Diagnostic::new(format!(
                "the cached library of `{name}` is damaged and will be compiled again"
            ))),
            Event::DamagedFunctions => self.shell.warning(&Diagnostic::new(format!(
                "the cached functions of `{name}` are damaged, so all will be compiled again"
            ))),
            Event::Reused { reused: 0, .. } => {}
            Event::Reused { reused, all } => self.shell.verbose(
                "Reused",
                format!("{reused} of the {all} functions of {name}"),
            ),
            Event::Started => {
                self.shell.status(
                    "Compiling",
                    format!("{name} ({}) for {target}", job.module.label),
                );
                *meter = Some(self.new_meter("Building", "{pos}/{len} functions", name));
            }
            Event::Progress(Progress { done, total }) => match &mut *meter {
                Some(Meter::Bar(bar)) => {
                    bar.set_length(total as u64);
                    // Threads report out of order.
                    bar.set_position(bar.position().max(done as u64));
                }
                Some(Meter::Lines { last }) if last.elapsed() > BETWEEN_LINES => {
                    *last = Instant::now();
                    self.shell
                        .status("Building", format!("{name}: {done} of {total} functions"));
                }
                _ => {}
            },
            Event::Stopped => *meter = None,
            Event::Cached => self.shell.verbose("Fresh", format!("{name} for {target}")),
        }
    }
}

impl Watcher for Display<'_> {
    fn watch(&self, subject: &str, event: Transfer) {
        let mut meter = self.meter.lock().expect("no holder panics");
        let warn = |message: String| self.shell.warning_aside(&Diagnostic::new(message));
        match event {
            Transfer::Asking => self.shell.status("Finding", subject),
            Transfer::Started => self.shell.status("Downloading", subject),
            Transfer::Received { done, total } => {
                let new = || self.new_meter("Downloading", "{bytes}", subject);
                match meter.get_or_insert_with(new) {
                    Meter::Bar(bar) => {
                        total.inspect(|&total| bar.set_length(total));
                        bar.set_position(done);
                    }
                    Meter::Lines { last } if last.elapsed() > BETWEEN_LINES => {
                        *last = Instant::now();
                        let amount = format!("{subject}: {} so far", HumanBytes(done));
                        self.shell.status("Downloading", amount);
                    }
                    Meter::Lines { .. } => {}
                }
            }
            Transfer::Stopped => *meter = None,
            Transfer::Retrying { why } => warn(format!("trying `{subject}` again, since {why}")),
            Transfer::Damaged => warn(format!("the cached copy of `{subject}` is damaged")),
        }
    }
}

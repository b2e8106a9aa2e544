//! Shows a library being compiled: a bar on a terminal, and elsewhere a line now and then.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::shell::Shell;
use crate::compiler::driver::Progress;
use crate::workspace::diagnostic::{Diagnostic, shown};
use crate::workspace::library::{Event, Job, Observer};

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

    fn new_meter(&self, name: &str) -> Meter {
        if !self.shell.shows_bar() {
            return Meter::Lines {
                last: Instant::now(),
            };
        }
        let template = match anstream::AutoStream::choice(&std::io::stderr()) {
            anstream::ColorChoice::Never => {
                "{prefix:>12} [{bar:27}] {pos}/{len} functions: {wide_msg}"
            }
            _ => "{prefix:>12.cyan.bold} [{bar:27}] {pos}/{len} functions: {wide_msg}",
        };
        let style = ProgressStyle::with_template(template).expect("a valid template");
        let bar = ProgressBar::no_length().with_style(style.progress_chars("=> "));
        Meter::Bar(
            bar.with_prefix("Building")
                .with_message(name.to_owned())
                .with_finish(ProgressFinish::AndClear),
        )
    }
}

impl Observer for Display<'_> {
    fn observe(&self, job: &Job, event: Event) {
        let Job { name, target, .. } = job;
        let mut meter = self.meter.lock().expect("no holder panics");
        match event {
            Event::Waiting => self
                .shell
                .status("Blocking", format!("waiting for another build of {name}")),
            Event::Damaged => self.shell.warning(&Diagnostic::new(format!(
                "the cached library of `{name}` is damaged and will be compiled again"
            ))),
            Event::Started => {
                self.shell.status(
                    "Compiling",
                    format!("{name} ({}) for {target}", shown(&job.module.path)),
                );
                *meter = Some(self.new_meter(name));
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

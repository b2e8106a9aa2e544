//! The threads that compile, as many as `-j` and an inherited jobserver allow.

use std::process::Command;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use rayon::{ThreadBuilder, ThreadPoolBuilder};

use super::diagnostic::{Diagnostic, Result};
use crate::compiler::driver::THREAD_STACK;

pub struct Threads {
    count: usize,
    jobserver: Option<jobserver::Client>,
}

impl Threads {
    /// `jobs` is as for Cargo: a negative number counts down from the number of CPUs.
    pub fn new(jobs: Option<i32>, jobserver: Option<jobserver::Client>) -> Self {
        let cpus = thread::available_parallelism().map_or(1, usize::from);
        let count = match jobs {
            Some(jobs @ ..0) => cpus.saturating_add_signed(jobs as isize),
            Some(jobs) => cpus.min(jobs as usize),
            None => cpus,
        };
        Self {
            count: count.max(1),
            jobserver,
        }
    }

    /// Keeps a Cargo that we start within the same number.
    pub fn share_with(&self, cargo: &mut Command) {
        match &self.jobserver {
            Some(jobserver) => jobserver.configure(cargo),
            None => _ = cargo.arg(format!("--jobs={}", self.count)),
        }
    }

    /// Runs `work` on a rayon pool. The first thread uses this process's own job slot; each
    /// other one starts when the jobserver grants it a slot, and gives it back at the end.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let failed = |error: &dyn std::error::Error| {
            Diagnostic::new(format!("cannot start the compiler's threads: {error}"))
        };
        let running = Arc::new(Mutex::new(Vec::new()));
        let start = {
            let running = running.clone();
            move |worker: ThreadBuilder, slot: Option<jobserver::Acquired>| {
                let handle = thread::Builder::new().stack_size(THREAD_STACK).spawn(|| {
                    worker.run();
                    drop(slot);
                })?;
                running.lock().expect("no holder panics").push(handle);
                Ok(())
            }
        };

        let (waiting, next) = mpsc::channel();
        let on_slot = start.clone();
        let helper = self.jobserver.clone().map(|client| {
            client.into_helper_thread(move |slot| {
                if let (Ok(slot), Ok(worker)) = (slot, next.try_recv()) {
                    // The pool finishes its work without this thread too.
                    _ = on_slot(worker, Some(slot));
                }
            })
        });
        let helper = helper.transpose().map_err(|error| failed(&error))?;

        let pool = ThreadPoolBuilder::new()
            .num_threads(self.count)
            .spawn_handler(|worker| match &helper {
                Some(helper) if worker.index() > 0 => {
                    _ = waiting.send(worker);
                    helper.request_token();
                    Ok(())
                }
                _ => start(worker, None),
            })
            .build()
            .map_err(|error| failed(&error))?;
        let result = pool.install(work);

        drop((helper, pool));
        for handle in running.lock().expect("no holder panics").drain(..) {
            _ = handle.join();
        }
        result
    }
}

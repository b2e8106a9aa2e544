//! Many libraries in one file, so that one link and one process serve them all.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::Platform;
use super::platform::succeed;
use super::protocol::{Command, Reply};

pub struct SharedObject<'a> {
    platform: &'a Platform,
    folder: TempDir,
}

impl<'a> SharedObject<'a> {
    pub fn link<'b>(
        platform: &'a Platform,
        archives: impl IntoIterator<Item = &'b [u8]>,
    ) -> Result<Self> {
        // `WAST_KEEP` leaves the libraries and the runner's input behind, for a debugger.
        let folder = tempfile::Builder::new()
            .prefix("linked-")
            .disable_cleanup(std::env::var_os("WAST_KEEP").is_some())
            .tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let linked = Self { platform, folder };
        let mut linker = platform.shared_linker()?;
        linker.current_dir(linked.folder.path());
        linker.arg("-o").arg(linked.path());
        for (index, archive) in archives.into_iter().enumerate() {
            let name = format!("lib{index}.a");
            fs::write(linked.folder.path().join(&name), archive)?;
            linker.arg(name);
        }
        succeed(&mut linker)?;
        Ok(linked)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("libraries.so")
    }

    /// Runs the sessions, each of which must start a store, and gives a reply for each command.
    /// If the runner dies, the rest of that session fails and a new runner takes the next.
    pub fn run(&self, sessions: &[Vec<Command>]) -> Result<Vec<Vec<Reply>>> {
        let mut answered = Vec::new();
        while answered.len() < sessions.len() {
            let left = &sessions[answered.len()..];
            let (replies, ending) = self.run_once(left)?;
            let mut replies = replies.into_iter();
            for session in left {
                let mut own: Vec<_> = replies.by_ref().take(session.len()).collect();
                let died = own.len() < session.len();
                own.resize(
                    session.len(),
                    Reply::Error(format!("the runner died: {ending}")),
                );
                answered.push(own);
                if died {
                    break;
                }
            }
        }
        Ok(answered)
    }

    fn run_once(&self, sessions: &[Vec<Command>]) -> Result<(Vec<Reply>, String)> {
        let input = self.folder.path().join("commands");
        let lines = sessions.iter().flatten().map(|line| format!("{line}\n"));
        fs::write(&input, lines.collect::<String>())?;
        let mut runner = self.platform.command(self.platform.runner()?);
        let output = (runner.arg(self.path()).stdin(File::open(input)?).output())
            .with_context(|| format!("cannot start {:?}", runner.get_program()))?;
        let replies = (String::from_utf8_lossy(&output.stdout).lines())
            .map(|line| Reply::parse(line).with_context(|| format!("not a reply: {line}")))
            .collect::<Result<_>>()?;
        let complaints = String::from_utf8_lossy(&output.stderr);
        Ok((replies, format!("{} {}", output.status, complaints.trim())))
    }
}

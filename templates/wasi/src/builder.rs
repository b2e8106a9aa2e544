//! Granting things to a guest.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::files::{Descriptor, Files};
use crate::state::State;
use crate::threads::Threads;
use crate::{Input, Output, Wasi};

/// Says what a guest gets, in the manner of [`std::process::Command`]. Nothing is inherited
/// unless it is asked for.
#[derive(Debug)]
pub struct Builder {
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    stdin: Input,
    stdout: Output,
    stderr: Output,
    grants: Vec<Grant>,
    max_descriptors: usize,
    max_threads: usize,
    max_temporary_bytes: u64,
    #[cfg(feature = "preview2")]
    pub(crate) addresses: crate::preview2::Addresses,
}

#[derive(Debug)]
struct Grant {
    host: PathBuf,
    guest: String,
    writable: bool,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            args: Vec::new(),
            env: Vec::new(),
            stdin: Input::null(),
            stdout: Output::null(),
            stderr: Output::null(),
            grants: Vec::new(),
            max_descriptors: 256,
            max_threads: 64,
            max_temporary_bytes: 256 << 20,
            #[cfg(feature = "preview2")]
            addresses: Default::default(),
        }
    }
}

impl Builder {
    /// Adds an argument. The first one is the program's name.
    pub fn arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Self {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    /// Adds arguments. The first of all is the program's name.
    pub fn args(&mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Self {
        args.into_iter().fold(self, Self::arg)
    }

    /// Sets an environment variable, in place of an earlier one of that name.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        let (name, value) = (name.as_ref().to_owned(), value.as_ref().to_owned());
        self.env.retain(|(earlier, _)| *earlier != name);
        self.env.push((name, value));
        self
    }

    /// Sets environment variables. [`std::env::vars_os`] gives all of this process's. On Windows
    /// those whose names start with `=` are left out: `cmd` keeps its own state in them.
    pub fn envs(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> &mut Self {
        let is_hidden = |name: &OsStr| cfg!(windows) && name.as_encoded_bytes().starts_with(b"=");
        let variables = (variables.into_iter()).filter(|(name, _)| !is_hidden(name.as_ref()));
        variables.fold(self, |builder, (name, value)| builder.env(name, value))
    }

    /// Sets the standard input, which is otherwise empty.
    pub fn stdin(&mut self, input: impl Into<Input>) -> &mut Self {
        self.stdin = input.into();
        self
    }

    /// Sets the standard output, which is otherwise discarded.
    pub fn stdout(&mut self, output: impl Into<Output>) -> &mut Self {
        self.stdout = output.into();
        self
    }

    /// Sets the standard error, which is otherwise discarded.
    pub fn stderr(&mut self, output: impl Into<Output>) -> &mut Self {
        self.stderr = output.into();
        self
    }

    /// Gives the guest all three of this process's standard streams.
    pub fn inherit_stdio(&mut self) -> &mut Self {
        self.stdin(io::stdin())
            .stdout(io::stdout())
            .stderr(io::stderr())
    }

    /// Lets the guest read everything under `host`, which it knows as `guest`.
    pub fn dir(&mut self, host: impl AsRef<Path>, guest: impl Into<String>) -> &mut Self {
        self.grant(host.as_ref(), guest.into(), false)
    }

    /// Lets the guest read, change, create and delete everything under `host`, which it knows
    /// as `guest`.
    pub fn writable_dir(&mut self, host: impl AsRef<Path>, guest: impl Into<String>) -> &mut Self {
        self.grant(host.as_ref(), guest.into(), true)
    }

    fn grant(&mut self, host: &Path, guest: String, writable: bool) -> &mut Self {
        self.grants.push(Grant {
            host: host.to_owned(),
            guest,
            writable,
        });
        self
    }

    /// How many descriptors the guest may hold, streams and directories included: 256 unless set.
    /// A component may hold as many sockets besides.
    pub fn max_descriptors(&mut self, count: usize) -> &mut Self {
        self.max_descriptors = count;
        self
    }

    /// How many threads the guest may run beside the one that calls it: 64 unless set.
    pub fn max_threads(&mut self, count: usize) -> &mut Self {
        self.max_threads = count;
        self
    }

    /// How much may be in the in-memory `/tmp` that some Emscripten modules get: 256 MiB unless
    /// set. This gives no guest such a directory.
    pub fn max_temporary_bytes(&mut self, bytes: u64) -> &mut Self {
        self.max_temporary_bytes = bytes;
        self
    }

    /// Opens the directories. Guests built by one builder share its streams and nothing else.
    ///
    /// # Errors
    /// If a directory cannot be opened, any text holds a zero byte, or a variable's name is empty
    /// or holds `=`.
    pub fn build(&self) -> io::Result<Wasi> {
        let args = self.args.iter().map(|arg| terminated("argument", &[arg]));
        let env = self.env.iter().map(|(name, value)| {
            if name.is_empty() || name.as_encoded_bytes().contains(&b'=') {
                return Err(invalid(format!("{name:?} cannot name a variable")));
            }
            terminated("variable", &[name, "=".as_ref(), value])
        });
        let mut descriptors = vec![
            Descriptor::input(&self.stdin),
            Descriptor::output(&self.stdout),
            Descriptor::errors(&self.stderr),
        ];
        for grant in &self.grants {
            descriptors.push(grant.open()?);
        }
        Ok(Wasi(Arc::new(State {
            args: args.collect::<io::Result<_>>()?,
            env: env.collect::<io::Result<_>>()?,
            files: Files::new(descriptors, self.max_descriptors, self.max_temporary_bytes),
            threads: Threads::new(self.max_threads),
            #[cfg(feature = "preview2")]
            network: crate::preview2::Network::new(self.addresses.clone(), self.max_descriptors),
        })))
    }
}

impl Grant {
    fn open(&self) -> io::Result<Descriptor> {
        let opened = match self.guest.is_empty() || self.guest.contains('\0') {
            true => Err(invalid(format!("{:?} cannot name it", self.guest))),
            false => Descriptor::grant(&self.host, &self.guest, self.writable),
        };
        opened.map_err(|error| {
            let message = format!("cannot grant `{}`: {error}", self.host.display());
            io::Error::new(error.kind(), message)
        })
    }
}

/// Joins `parts` into a C string. An error names only the first, since a value may be a secret.
fn terminated(kind: &str, parts: &[&OsStr]) -> io::Result<Vec<u8>> {
    let mut bytes: Vec<u8> = parts
        .iter()
        .flat_map(|it| it.as_encoded_bytes())
        .copied()
        .collect();
    if bytes.contains(&0) {
        return Err(invalid(format!(
            "the {kind} {:?} holds a zero byte",
            parts[0]
        )));
    }
    bytes.push(0);
    Ok(bytes)
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

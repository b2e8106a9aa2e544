//! Why an instance, a memory or a table could not be created.

use std::fmt;

use crate::Trap;

/// A failure to set something up. Calls fail with a [`Trap`] instead.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An import is missing or does not fit.
    #[non_exhaustive]
    Import {
        /// The import's module.
        module: &'static str,
        /// The import's name.
        name: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// A memory or table is past the store's [`Limits`](crate::Limits), or the system refused it.
    Allocation(String),
    /// The library cannot run in this process or this store, or a type is not valid.
    Unsupported(String),
    /// The module's initialisation trapped.
    Trap(Trap),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Import {
                module,
                name,
                reason,
            } => {
                write!(f, "cannot link the import {module:?} {name:?}: {reason}")
            }
            Self::Allocation(message) | Self::Unsupported(message) => f.write_str(message),
            Self::Trap(trap) => write!(f, "initialising the module failed: {trap}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<Trap> for Error {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

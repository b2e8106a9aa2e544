//! What a component shows to its host.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::convention::ResourceType;
use super::{Type, TypeId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct World {
    pub types: Vec<Type>,
    /// Their functions are the module's imports, in order, after the intrinsics.
    pub imports: Vec<Group<()>>,
    /// A function has no entry if it is only an import that is exported again.
    pub exports: Vec<Group<Option<Entry>>>,
    /// The export that destroys a guest's resource, for each that needs one.
    pub destructors: BTreeMap<TypeId, String>,
    /// WIT's comments, by paths like `interface/record/field`. The world's own have no interface.
    pub docs: BTreeMap<String, String>,
}

/// An interface, or the items of the world itself if it has no name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group<T> {
    /// Like `wasi:io/poll@0.2.3`. An instance inside another has both names, with `#` between.
    pub name: String,
    pub types: Vec<(String, TypeId)>,
    pub functions: Vec<Function<T>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function<T> {
    /// Like `greet` or `[method]counter.add`.
    pub name: String,
    pub signature: Signature,
    pub body: T,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub params: Vec<(String, TypeId)>,
    pub result: Option<TypeId>,
}

/// The module's exports through which a function is called.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub export: String,
    pub finish: Option<String>,
    pub site: u64,
}

impl<T> Group<T> {
    pub fn named(name: String) -> Self {
        Self {
            name,
            types: Vec::new(),
            functions: Vec::new(),
        }
    }

    /// With only as much of its version as compatible ones share, as in `wasi:io/poll@0.2`.
    pub fn compatible_name(&self) -> String {
        let parsed = self.name.split_once('@');
        let parsed = parsed.and_then(|(name, it)| Some((name, semver::Version::parse(it).ok()?)));
        match parsed.filter(|(_, version)| version.pre.is_empty()) {
            Some((name, version)) if version.major > 0 => format!("{name}@{}", version.major),
            Some((name, version)) if version.minor > 0 => format!("{name}@0.{}", version.minor),
            _ => self.name.clone(),
        }
    }

    /// Without its package and version, as in `poll`.
    pub fn short_name(&self) -> &str {
        let last = self.name.rsplit(['/', '#']).next().unwrap_or_default();
        last.split('@').next().unwrap_or_default()
    }

    /// A function's name in the world as a whole, which is also its export's.
    pub fn path(&self, function: &str) -> String {
        match self.name.is_empty() {
            true => function.to_owned(),
            false => format!("{}#{function}", self.name),
        }
    }
}

impl Type {
    /// The number that stands for it at run time, if it is a resource.
    pub fn resource_type(&self) -> Option<ResourceType> {
        match self {
            Self::HostResource(key) => Some(ResourceType::of_host(key)),
            Self::GuestResource(instance, number) => {
                Some(ResourceType::of_guest(*instance, *number))
            }
            _ => None,
        }
    }
}

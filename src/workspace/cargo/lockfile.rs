//! What a workspace's `Cargo.lock` says, where we need it before Cargo can load the workspace.

use camino::Utf8Path;
use serde::Deserialize;

pub const LOCKFILE: &str = "Cargo.lock";

#[derive(Default, Deserialize)]
pub struct Lockfile {
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    /// Each is a name, followed by a version if the name is not enough.
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Lockfile {
    /// Empty if it is missing or damaged. Cargo reports the latter.
    pub fn read(root: &Utf8Path) -> Self {
        let text = std::fs::read_to_string(root.join(LOCKFILE)).unwrap_or_default();
        toml::from_str(&text).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.package.iter().any(|package| package.name == name)
    }

    pub fn depends(&self, name: &str, dependency: &str) -> bool {
        let packages = self.package.iter().filter(|package| package.name == name);
        let mut listed = packages.flat_map(|package| &package.dependencies);
        listed.any(|listed| listed.split(' ').next() == Some(dependency))
    }
}

//! Gets npm packages and URLs into a folder that all of a user's workspaces share.
//!
//! A package is data: nothing in it is run, and its dependencies are not fetched.

mod archive;
mod embedded;
mod http;
mod integrity;
mod npmrc;
mod registry;
mod store;
mod tls;

use camino::Utf8Path;

use self::http::Client;
use self::npmrc::Settings;
use self::registry::{Published, Registry};
use self::store::Store;
pub use self::store::{Download, Kind};
use crate::workspace::cache::Cache;
use crate::workspace::cargo::config::Config;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::manifest::declaration::Declaration;
use crate::workspace::manifest::source::{NpmName, Release, Remote, Source};

pub struct Downloads<'a> {
    pub network: Network,
    /// Cargo's, for a proxy and certificates where npm's settings name none.
    pub config: &'a Config,
    pub watcher: Box<dyn Watcher + 'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    Allowed,
    Offline,
    InBuildScript,
}

pub enum Transfer<'a> {
    /// A registry is being asked about a package.
    Asking,
    Started,
    Received {
        done: u64,
        total: Option<u64>,
    },
    /// With or without success.
    Stopped,
    Retrying {
        why: &'a str,
    },
    Damaged,
}

pub trait Watcher {
    fn watch(&self, subject: &str, event: Transfer);
}

/// One thing to have.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub remote: &'a Remote,
    /// The hash of the download, or of a module in it.
    pub sha256: Option<&'a str>,
    /// The search for `.npmrc` files starts here.
    pub folder: &'a Utf8Path,
}

impl<'a> Wanted<'a> {
    pub fn by(declaration: &'a Declaration) -> Option<Self> {
        let Source::Remote(remote) = &declaration.source else {
            return None;
        };
        Some(Self {
            remote,
            sha256: declaration.sha256.as_deref(),
            folder: declaration.manifest.folder(),
        })
    }
}

/// Deletes every download, and gives their number and size.
pub fn clear() -> Result<(usize, u64)> {
    Store::open()?.clear()
}

impl Downloads<'_> {
    /// Uses the network only if there is no intact copy.
    pub fn get(&self, wanted: Wanted, cache: &Cache) -> Result<Download> {
        if let Some(download) = self.stored(wanted, cache)? {
            return Ok(download);
        }
        self.require_network(wanted)?;
        let settings = Settings::load(wanted.folder, self.config)?;
        let client = Client::new(&settings, &*self.watcher);
        match wanted.remote {
            Remote::Npm(Release { name, version }) => {
                let registry = Registry::of(name, &settings)?;
                let published = registry.release(&client, &version.to_string())?;
                self.take(&client, &registry, &published, wanted)
            }
            Remote::Url(address) => {
                let bytes = client.download(&wanted.remote.to_string(), address.uri(), None)?;
                Store::open()?.insert(wanted, None, &bytes)
            }
        }
    }

    /// The release that npm would install for `range`, which may also be a tag.
    pub fn get_newest(
        &self,
        name: &NpmName,
        range: &str,
        folder: &Utf8Path,
        cache: &Cache,
    ) -> Result<Download> {
        if self.network != Network::Allowed {
            return Err(Diagnostic::new(format!(
                "cannot look for a version of `{name}` while offline"
            ))
            .help("name an exact version that is already downloaded")
            .into());
        }
        let settings = Settings::load(folder, self.config)?;
        let client = Client::new(&settings, &*self.watcher);
        let registry = Registry::of(name, &settings)?;
        let published = registry.release(&client, range)?;
        let wanted = Wanted {
            remote: &Remote::Npm(Release {
                name: name.clone(),
                version: published.version.clone(),
            }),
            sha256: None,
            folder,
        };
        match self.stored(wanted, cache)? {
            Some(download) => Ok(download),
            None => self.take(&client, &registry, &published, wanted),
        }
    }

    pub fn stored(&self, wanted: Wanted, cache: &Cache) -> Result<Option<Download>> {
        let store = Store::open()?;
        let mut found = wanted.sha256.and_then(|it| store.find(wanted.remote, it));
        if found.is_none() {
            found = match wanted.remote {
                Remote::Npm(release) => {
                    let settings = Settings::load(wanted.folder, self.config)?;
                    let registry = Registry::of(&release.name, &settings)?;
                    store.find_latest(wanted.remote, Some(&registry.base()))
                }
                // What a URL serves may have changed.
                Remote::Url(_) => (wanted.sha256).and(store.find_latest(wanted.remote, None)),
            };
        }
        let Some(download) = found.filter(|it| wanted.sha256.is_none_or(|pin| it.has(pin))) else {
            return Ok(None);
        };
        if download.is_intact(cache)? {
            return Ok(Some(download));
        }
        let subject = wanted.remote.to_string();
        self.watcher.watch(&subject, Transfer::Damaged);
        Ok(None)
    }

    fn take(
        &self,
        client: &Client,
        registry: &Registry,
        published: &Published,
        wanted: Wanted,
    ) -> Result<Download> {
        let subject = wanted.remote.to_string();
        if published.integrity.is_none() && wanted.sha256.is_none() {
            return Err(Diagnostic::new(format!(
                "the registry gives no hash for `{subject}`, so it cannot be checked"
            ))
            .help("declare it with the `sha256` of its tarball")
            .into());
        }
        let bytes = client.download(&subject, &published.tarball, Some(registry.address()))?;
        if let Some(integrity) = &published.integrity
            && !integrity.holds_for(&bytes)
        {
            return Err(Diagnostic::new(format!(
                "the download of `{subject}` does not match the hash that the registry gives for it"
            ))
            .help("try again; if it persists, the registry or a proxy is serving a changed file")
            .into());
        }
        Store::open()?.insert(wanted, Some(&registry.base()), &bytes)
    }

    fn require_network(&self, wanted: Wanted) -> Result<()> {
        let lack = format!("`{}` is not downloaded", wanted.remote);
        let refusal = match self.network {
            Network::Allowed => return Ok(()),
            Network::Offline => Diagnostic::new(format!("{lack}, and the network may not be used"))
                .help("run `cargo wasm-native fetch` without `--offline`, `--frozen` or Cargo's `net.offline`"),
            Network::InBuildScript => {
                Diagnostic::new(format!("{lack}, and a build script never uses the network")).help(
                    format!("run `cargo wasm-native fetch` in `{}`", wanted.folder),
                )
            }
        };
        Err(refusal.into())
    }
}

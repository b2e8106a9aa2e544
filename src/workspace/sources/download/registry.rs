//! Asks an npm registry which versions a package has, and where their tarballs are.

use std::collections::BTreeMap;

use semver::{Version, VersionReq};
use serde::Deserialize;
use ureq::http::Uri;

use super::http::{self, Client};
use super::integrity::Integrity;
use super::npmrc::Settings;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::manifest::source::{NpmName, origin, web_address};

const DEFAULT: &str = "https://registry.npmjs.org";

/// The registry that serves one package.
pub struct Registry<'a> {
    name: &'a NpmName,
    /// Ends with a slash, and may hold a password.
    address: Uri,
}

pub struct Published {
    pub version: Version,
    pub tarball: Uri,
    pub integrity: Option<Integrity>,
}

#[derive(Deserialize)]
struct Listing {
    #[serde(default, rename = "dist-tags")]
    tags: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    versions: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(default)]
    dist: Dist,
}

#[derive(Default, Deserialize)]
struct Dist {
    tarball: Option<String>,
    integrity: Option<String>,
    shasum: Option<String>,
}

impl<'a> Registry<'a> {
    pub fn of(name: &'a NpmName, settings: &Settings) -> Result<Self> {
        let mut key = format!("{}:registry", name.scope().unwrap_or_default());
        if settings.get(&key)?.is_none() {
            key = "registry".to_owned();
        }
        let text = settings.get(&key)?.unwrap_or_else(|| DEFAULT.to_owned());
        let address =
            web_address(&format!("{}/", text.trim_end_matches('/'))).ok_or_else(|| {
                (settings.mistake(&key, "is not an HTTP or HTTPS URL"))
                    .help("start it with `https://`")
            })?;
        Ok(Self { name, address })
    }

    pub fn address(&self) -> &Uri {
        &self.address
    }

    /// Its address without any password.
    pub fn base(&self) -> String {
        origin(&self.address) + self.address.path()
    }

    /// `range` may also be a version or a tag.
    pub fn release(&self, client: &Client, range: &str) -> Result<Published> {
        let (name, server) = (self.name, origin(&self.address));
        let unsound = |what: &str| {
            Diagnostic::new(format!("{server} describes `{name}` with {what}"))
                .help("check the registry's address in `.npmrc`")
        };
        let uri = self.base() + &name.to_string().replace('/', "%2f");
        let uri = web_address(&uri).ok_or_else(|| unsound("too long a URL"))?;
        let json = client.metadata(&format!("npm:{name}"), &uri, &self.address)?;
        let listing: Listing = serde_json::from_slice(&json)
            .map_err(|_| unsound("something other than a registry's JSON"))?;

        let versions = listing.versions.iter();
        let versions = versions.filter_map(|(key, it)| Some((key.parse().ok()?, &it.dist)));
        let versions: BTreeMap<Version, _> = versions.collect();
        let tagged = |tag: &str| listing.tags.get(tag)?.as_str()?.parse().ok();
        let latest = tagged("latest");
        let chosen = range.parse().ok().or_else(|| tagged(range)).or_else(|| {
            let range = Range::parse(range)?;
            let mut preferred = latest.iter().chain(versions.keys().rev());
            preferred.find(|it| range.admits(it)).cloned()
        });
        let Some((version, dist)) = chosen.and_then(|it| versions.get_key_value(&it)) else {
            let newest = Vec::from_iter(versions.keys().rev().take(5).map(Version::to_string));
            let help = match newest.is_empty() {
                true => "it has none at all; check the name".to_owned(),
                false => format!("its highest versions are {}", newest.join(", ")),
            };
            let message = format!("{server} has no version `{range}` of `{name}`");
            return Err(Diagnostic::new(message).help(help).into());
        };
        let tarball = dist.tarball.as_ref().and_then(|it| self.locate(&uri, it));
        Ok(Published {
            version: version.clone(),
            tarball: tarball.ok_or_else(|| unsound("no HTTP URL for its tarball"))?,
            integrity: Integrity::parse(dist.integrity.as_deref(), dist.shasum.as_deref()),
        })
    }

    /// A mirror may pass on the addresses of the public registry that it copies.
    fn locate(&self, listing: &Uri, tarball: &str) -> Option<Uri> {
        match tarball
            .strip_prefix(DEFAULT)
            .and_then(|it| it.strip_prefix('/'))
        {
            Some(path) => web_address(&(self.base() + path)),
            None => http::resolve(listing, tarball),
        }
    }
}

/// Alternatives, as npm writes them. It differs from Cargo in its separators, and in that a bare
/// `1.2` admits only `1.2.x`.
struct Range(Vec<VersionReq>);

impl Range {
    fn parse(text: &str) -> Option<Self> {
        let alternative = |text: &str| {
            let text = match text.split_once(" - ") {
                Some((low, high)) => format!(">={} <={}", low.trim(), high.trim()),
                None => text.to_owned(),
            };
            let comparators = text.split_whitespace().map(|word| {
                let is_bare = word.starts_with(|first: char| first.is_ascii_digit());
                format!("{}{word}", if is_bare { "=" } else { "" })
            });
            Vec::from_iter(comparators).join(",").parse().ok()
        };
        let alternatives: Option<_> = text.split("||").map(alternative).collect();
        alternatives.map(Self)
    }

    fn admits(&self, version: &Version) -> bool {
        self.0.iter().any(|it| it.matches(version))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_serves_the_public_registrys_tarballs() {
        let mirror = Registry {
            name: &NpmName::split("a").unwrap().0,
            address: "https://me:secret@mirror.test/npm/".parse().unwrap(),
        };
        let locate = |tarball: &str| mirror.locate(&mirror.address, tarball).unwrap();
        assert_eq!(
            locate(&format!("{DEFAULT}/a.tgz")),
            "https://mirror.test/npm/a.tgz"
        );
        let lookalike = format!("{DEFAULT}.test/a.tgz");
        assert_eq!(locate(&lookalike), *lookalike);
    }

    #[test]
    fn ranges_mean_what_they_mean_to_npm() {
        let all = ["1.2.0", "1.2.9", "1.3.0", "2.0.0-rc.1", "2.0.0"];
        for (range, admitted) in [
            ("1.2", "1.2.0 1.2.9"),
            ("1.x", "1.2.0 1.2.9 1.3.0"),
            ("^1.2.9", "1.2.9 1.3.0"),
            ("~1.2.1 || 2", "1.2.9 2.0.0"),
            (">1.2.0 <1.3", "1.2.9"),
            ("1.2.9 - 1.3", "1.2.9 1.3.0"),
            ("*", "1.2.0 1.2.9 1.3.0 2.0.0"),
        ] {
            let parsed = Range::parse(range).unwrap();
            let found = all
                .into_iter()
                .filter(|it| parsed.admits(&it.parse().unwrap()));
            assert_eq!(Vec::from_iter(found).join(" "), admitted, "{range}");
        }
    }
}

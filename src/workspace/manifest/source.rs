//! Where a declaration's module comes from.

use std::fmt;
use std::str::FromStr;

use semver::Version;
use ureq::http::Uri;

use crate::workspace::diagnostic::{Diagnostic, Error, Result};

/// What a declaration's paths are relative to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Manifest,
    /// A Cargo dependency.
    Package(String),
    Remote(Remote),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remote {
    Npm(Release),
    Url(Address),
}

/// One version of an npm package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub name: NpmName,
    pub version: Version,
}

/// `NAME` or `@SCOPE/NAME`, which a URL's path can hold as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NpmName(String);

/// An HTTP or HTTPS URL without a password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(Uri);

impl Remote {
    /// The key and value that declare it.
    pub fn entry(&self) -> (&'static str, String) {
        match self {
            Self::Npm(release) => ("npm", release.to_string()),
            Self::Url(address) => ("url", address.0.to_string()),
        }
    }

    /// The package's name without its scope, or the last part of the URL's path.
    pub fn last_name(&self) -> &str {
        let path = match self {
            Self::Npm(release) => &release.name.0,
            Self::Url(address) => address.0.path(),
        };
        path.rsplit('/').next().unwrap_or_default()
    }

    /// How `add` and `inspect` take the file at `path` in it.
    pub fn with_path(&self, path: &str) -> String {
        match self {
            Self::Npm(_) => format!("{self}/{path}"),
            Self::Url(_) => format!("{self}#{path}"),
        }
    }
}

/// Leaves out a URL's query, which may hold a signature.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Npm(release) => write!(f, "npm:{release}"),
            Self::Url(Address(uri)) => write!(f, "{}{}", origin(uri), uri.path()),
        }
    }
}

/// The scheme, host and port: all that messages show of a URL that may hold a secret.
pub fn origin(uri: &Uri) -> String {
    let scheme = uri.scheme_str().unwrap_or("http").to_ascii_lowercase();
    let host = uri.host().unwrap_or_default().to_ascii_lowercase();
    match (&*scheme, uri.port_u16()) {
        ("http", Some(80)) | ("https", Some(443)) | (_, None) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    }
}

/// `text` as an HTTP or HTTPS URL, without its fragment.
pub fn web_address(text: &str) -> Option<Uri> {
    let uri: Uri = text.parse().ok()?;
    let has_host = uri.host().is_some_and(|host| !host.is_empty());
    (has_host && matches!(uri.scheme_str(), Some("http" | "https"))).then_some(uri)
}

impl NpmName {
    /// The name that `text` starts with, and the rest, which is empty or starts with `@` or `/`.
    pub fn split(text: &str) -> Result<(Self, &str)> {
        let start = match text.starts_with('@') {
            true => text.find('/').map_or(text.len(), |slash| slash + 1),
            false => 0,
        };
        let len = text[start..].find(['@', '/']);
        let (name, rest) = text.split_at(len.map_or(text.len(), |len| start + len));
        let is_part = |part: &str| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.~".contains(c);
            !part.is_empty() && !part.starts_with('.') && part.chars().all(is_plain)
        };
        let is_name = match name.strip_prefix('@') {
            Some(scoped) => scoped.contains('/') && scoped.split('/').all(is_part),
            None => is_part(name),
        };
        if !is_name {
            return Err(
                Diagnostic::new(format!("`{name}` is not the name of an npm package"))
                    .help("write `NAME@VERSION` or `@SCOPE/NAME@VERSION`")
                    .into(),
            );
        }
        Ok((Self(name.to_owned()), rest))
    }

    /// With its `@`.
    pub fn scope(&self) -> Option<&str> {
        Some(self.0.split_once('/')?.0)
    }
}

impl fmt::Display for NpmName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Release {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, rest) = NpmName::split(text.strip_prefix("npm:").unwrap_or(text))?;
        match rest.strip_prefix('@').map(Version::parse) {
            Some(Ok(version)) => Ok(Self { name, version }),
            _ if rest.contains('/') => Err(Diagnostic::new("`npm` names only a package")
                .help("give the file inside it as `path`").into()),
            _ => Err(Diagnostic::new("`npm` needs one exact version").help(format!(
                "write it like `{name}@1.2.3`, or have `cargo wasm-native add npm:{name}` find it"
            )).into()),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

impl Address {
    pub fn uri(&self) -> &Uri {
        &self.0
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let uri = web_address(text).ok_or_else(|| {
            Diagnostic::new("this is not an HTTP or HTTPS URL")
                .help("start it with `https://`, and write a space as `%20`")
        })?;
        if uri.authority().is_some_and(|it| it.as_str().contains('@')) {
            return Err(
                Diagnostic::new("a module's URL cannot hold a user's name or password")
                    .help("download the file yourself, and declare it by `path`")
                    .into(),
            );
        }
        Ok(Self(uri))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_ends_where_its_version_or_path_starts() {
        for (text, name, rest) in [
            ("png", "png", ""),
            ("png@1/a@b", "png", "@1/a@b"),
            ("@a/b.js/c.wasm", "@a/b.js", "/c.wasm"),
            ("@a/b@^1", "@a/b", "@^1"),
        ] {
            let (found, after) = NpmName::split(text).unwrap();
            assert_eq!((&*found.0, after), (name, rest));
        }
        for text in [
            "", "@", "@a", "@a/", "@/b", "..", "@a/..", "a b", "a?b", "é",
        ] {
            assert!(NpmName::split(text).is_err(), "{text}");
        }
    }
}

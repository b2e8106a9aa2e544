//! npm's settings, from its variables and `.npmrc` files.
//!
//! Any value may be a secret, so no message quotes one.

use std::collections::BTreeMap;
use std::{env, fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use camino::{Utf8Path, Utf8PathBuf};
use ureq::http::Uri;

use crate::workspace::cargo::config::Config;
use crate::workspace::diagnostic::{Diagnostic, Result, shown};
use crate::workspace::files;
use crate::workspace::manifest::source::origin;

const FILE: &str = ".npmrc";

pub struct Settings<'a> {
    /// Strongest first.
    layers: Vec<Layer>,
    pub cargo: &'a Config,
}

struct Layer {
    /// `None` for the environment.
    file: Option<Utf8PathBuf>,
    values: BTreeMap<String, String>,
}

impl<'a> Settings<'a> {
    /// The environment, the files in `folder` and above it, the user's, and the installation's.
    pub fn load(folder: &Utf8Path, cargo: &'a Config) -> Result<Self> {
        let mut this = Self {
            layers: vec![Layer::of_environment()],
            cargo,
        };
        for above in folder
            .ancestors()
            .filter(|it| Some(*it) != home().as_deref())
        {
            this.read(Some(above.join(FILE)))?;
        }
        let user = this.path("userconfig")?;
        this.read(user.or_else(|| Some(home()?.join(FILE))))?;
        let prefix = this.path("prefix")?.or_else(prefix_of_node);
        let global = this.path("globalconfig")?;
        this.read(global.or(prefix.map(|it| it.join("etc/npmrc"))))?;
        Ok(this)
    }

    fn read(&mut self, path: Option<Utf8PathBuf>) -> Result<()> {
        let Some(path) = path.filter(|it| it.is_file()) else {
            return Ok(());
        };
        let bytes = fs::read(&path).map_err(|error| Diagnostic::io("read", &path, &error))?;
        self.layers.push(Layer {
            values: parse(&String::from_utf8_lossy(&bytes)),
            file: Some(path),
        });
        Ok(())
    }

    fn layer(&self, key: &str) -> Option<&Layer> {
        self.layers.iter().find(|it| it.values.contains_key(key))
    }

    /// The elements of a list are parted by line ends.
    pub fn get(&self, key: &str) -> Result<Option<String>> {
        let Some(layer) = self.layer(key) else {
            return Ok(None);
        };
        let value = expand(&layer.values[key]).map_err(|variable| {
            let why = format!("uses the variable `{variable}`, which is not set");
            self.mistake(key, &why).help("set that variable")
        })?;
        Ok(Some(value).filter(|it| !["", "null", "undefined"].contains(&it.as_str())))
    }

    pub fn path(&self, key: &str) -> Result<Option<Utf8PathBuf>> {
        let file = self.layer(key).and_then(|layer| layer.file.as_deref());
        let base = file.map_or(Utf8Path::new(""), files::parent);
        Ok(self
            .get(key)?
            .map(|path| match (path.strip_prefix("~/"), home()) {
                (Some(rest), Some(home)) => home.join(rest),
                _ => base.join(path),
            }))
    }

    /// Says where the setting was made. Its address is left out, since a path may be a secret too.
    pub fn mistake(&self, key: &str, why: &str) -> Diagnostic {
        let place = match self.layer(key).and_then(|layer| layer.file.as_deref()) {
            Some(file) => format!("`{}`", shown(file)),
            None => "the environment".to_owned(),
        };
        let name = key.rsplit(':').next().filter(|_| key.starts_with("//"));
        Diagnostic::new(format!("npm's `{}` in {place} {why}", name.unwrap_or(key)))
    }

    pub fn unreadable(&self, key: &str, error: &io::Error) -> Diagnostic {
        self.mistake(key, &format!("names a file that cannot be read: {error}"))
    }

    /// The longest `//HOST/PATH` that `uri` lies under and that has one of these settings.
    pub fn address_with(&self, uri: &Uri, names: &[&str]) -> Option<String> {
        let origin = origin(uri);
        let host = &origin[origin.find("//")?..];
        let full = format!("{host}{}", uri.path());
        let cuts = full.match_indices('/').flat_map(|(at, _)| [at, at + 1]);
        let mut cuts = Vec::from_iter(cuts.filter(|&at| at >= host.len()));
        cuts.push(full.len());
        let has = |address: &&str| {
            (names.iter()).any(|name| self.layer(&format!("{address}:{name}")).is_some())
        };
        let longest = cuts.into_iter().rev().map(|at| &full[..at]).find(has);
        longest.map(str::to_owned)
    }

    /// The `Authorization` header for `uri`, by the settings that name its host.
    pub fn authorization(&self, uri: &Uri) -> Result<Option<String>> {
        let Some(address) = self.address_with(uri, &["_authToken", "_auth", "_password"]) else {
            return Ok(None);
        };
        let get = |name: &str| self.get(&format!("{address}:{name}"));
        if let Some(token) = get("_authToken")? {
            return Ok(Some(format!("Bearer {token}")));
        }
        if let Some(pair) = get("_auth")? {
            return Ok(Some(format!("Basic {pair}")));
        }
        let (Some(user), Some(password)) = (get("username")?, get("_password")?) else {
            return Ok(None);
        };
        let password = BASE64.decode(password).map_err(|_| {
            self.mistake(&format!("{address}:_password"), "is not base64")
                .help("encode it, as npm requires")
        })?;
        Ok(Some(basic(&[user.as_bytes(), b":", &password].concat())))
    }
}

pub fn basic(user_and_password: &[u8]) -> String {
    format!("Basic {}", BASE64.encode(user_and_password))
}

fn home() -> Option<Utf8PathBuf> {
    env::home_dir()?.try_into().ok()
}

/// Where npm would look for its installation's settings, if Node is there.
fn prefix_of_node() -> Option<Utf8PathBuf> {
    if cfg!(windows) {
        return Some(Utf8Path::new(&env::var("APPDATA").ok()?).join("npm"));
    }
    let path = env::var_os("PATH")?;
    let node = env::split_paths(&path).find_map(|it| it.join("node").canonicalize().ok())?;
    node.parent()?.parent()?.to_owned().try_into().ok()
}

impl Layer {
    fn of_environment() -> Self {
        const PREFIX: &str = "npm_config_";
        let setting = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            let (prefix, key) = name.to_str()?.split_at_checked(PREFIX.len())?;
            let key = match key.starts_with("//") {
                true => key.to_owned(),
                false => key.replace('_', "-").to_lowercase(),
            };
            let value = value.into_string().ok()?;
            (prefix.eq_ignore_ascii_case(PREFIX) && !value.is_empty()).then_some((key, value))
        };
        Self {
            file: None,
            values: env::vars_os().filter_map(setting).collect(),
        }
    }
}

/// npm's dialect of INI. It ignores what stands in a section.
fn parse(text: &str) -> BTreeMap<String, String> {
    let mut values = BTreeMap::<String, String>::new();
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    for line in lines.take_while(|line| !line.starts_with('[')) {
        let (key, value) = line.split_once('=').unwrap_or((line, "true"));
        let (key, value) = (unquote(key), unquote(value));
        let key = expand(&key).unwrap_or(key);
        match key.strip_suffix("[]") {
            Some(list) => *values.entry(list.to_owned()).or_default() += &(value + "\n"),
            None if key.is_empty() => {}
            None => _ = values.insert(key, value),
        }
    }
    values
}

/// Outside quotes, `;` and `#` start a comment.
fn unquote(text: &str) -> String {
    let text = text.trim();
    let between = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inner) = between('"').or(between('\'')) {
        return serde_json::from_str(text).unwrap_or_else(|_| inner.to_owned());
    }
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next().filter(|it| !";#".contains(*it)) {
        let escaped = characters.next_if(|next| character == '\\' && "\\;#".contains(*next));
        plain.push(escaped.unwrap_or(character));
    }
    plain.trim_end().to_owned()
}

/// Replaces `${NAME}`, and `${NAME?}`, which may be unset. The error is an unset variable.
fn expand(mut text: &str) -> std::result::Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((name, after)) = rest.split_once('}')
    {
        expanded += &match (before.strip_suffix('\\'), name.strip_suffix('?')) {
            (Some(before), _) => format!("{before}${{{name}}}"),
            (_, Some(name)) => before.to_owned() + &env::var(name).unwrap_or_default(),
            _ => before.to_owned() + &env::var(name).map_err(|_| name)?,
        };
        text = after;
    }
    Ok(expanded + text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_as_npm_reads_it() {
        let text = "\u{feff}a = 1 ; note\r\n# b=2\r\n; c=3\nd=\"x;\\ny\"\ne='#'\nf=p\\#q==\n\
                    g[]=1\ng[]=2\nh\n[section]\ni=1";
        let values = parse(text);
        let pairs = Vec::from_iter(values.iter().map(|(key, value)| format!("{key}={value}")));
        assert_eq!(
            pairs,
            ["a=1", "d=x;\ny", "e=#", "f=p#q==", "g=1\n2\n", "h=true"]
        );
        assert_eq!(expand("a${NOT SET?}\\${b}").unwrap(), "a${b}");
        assert_eq!(expand("${NOT SET}").unwrap_err(), "NOT SET");
    }

    #[test]
    fn a_token_serves_only_its_host_port_and_folder() {
        let text = "//a.test/:_authToken=top\n//a.test/in:_authToken=in\n//b.test:8/x/:_auth=x";
        let settings = Settings {
            layers: vec![Layer {
                file: None,
                values: parse(text),
            }],
            cargo: &Config::default(),
        };
        for (url, header) in [
            ("https://A.test:443/inner", Some("Bearer top")),
            ("https://a.test/in/p", Some("Bearer in")),
            ("https://a.test:8/", None),
            ("https://a.test.evil.test/", None),
            ("https://a.test@evil.test/", None),
            ("https://evil.test//a.test/", None),
            ("https://b.test:8/x/p", Some("Basic x")),
            ("https://b.test:8/xp", None),
            ("https://b.test:88/x/p", None),
        ] {
            let found = settings.authorization(&url.parse().unwrap()).unwrap();
            assert_eq!(found.as_deref(), header, "{url}");
        }
    }
}

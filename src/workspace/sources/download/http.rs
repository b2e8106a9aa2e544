//! Fetches a URL, through the user's proxy and with the credentials for each host on the way.
//!
//! We follow redirects ourselves, so that each request gets only what is meant for its own address.
//! Messages show a server's origin and nothing else that came from it or from the settings.

use std::io::{ErrorKind, Read};
use std::time::Duration;
use std::{env, thread};

use indicatif::HumanBytes;
use ureq::http::{Response, StatusCode, Uri, header};
use ureq::{Body, Proxy};

use super::npmrc::{self, Settings};
use super::{Transfer, Watcher, tls};
use crate::wasm::limits::MODULE_BYTES;
use crate::workspace::diagnostic::{Diagnostic, Error, Result};
use crate::workspace::manifest::source::{origin, web_address};

const REDIRECTS: usize = 10;
const METADATA_BYTES: u64 = 256 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(250);

pub struct Client<'a> {
    settings: &'a Settings<'a>,
    watcher: &'a dyn Watcher,
}

#[derive(Clone, Copy)]
struct Request<'a> {
    subject: &'a str,
    uri: &'a Uri,
    /// Only a request on behalf of a registry carries credentials.
    registry: Option<&'a Uri>,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Metadata,
    File,
}

enum Failure {
    /// Another try may succeed.
    Passing(String),
    Lasting(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Lasting(error.into())
    }
}

impl<'a> Client<'a> {
    pub fn new(settings: &'a Settings, watcher: &'a dyn Watcher) -> Self {
        Self { settings, watcher }
    }

    pub fn metadata(&self, subject: &str, uri: &Uri, registry: &Uri) -> Result<Vec<u8>> {
        self.watcher.watch(subject, Transfer::Asking);
        self.get(Request {
            subject,
            uri,
            registry: Some(registry),
            purpose: Purpose::Metadata,
        })
    }

    pub fn download(&self, subject: &str, uri: &Uri, registry: Option<&Uri>) -> Result<Vec<u8>> {
        self.watcher.watch(subject, Transfer::Started);
        self.get(Request {
            subject,
            uri,
            registry,
            purpose: Purpose::File,
        })
    }

    fn get(&self, request: Request) -> Result<Vec<u8>> {
        let retries = self.number("fetch-retries")?.unwrap_or(2);
        let mut tries = 0;
        loop {
            let outcome = self.follow(request);
            self.watcher.watch(request.subject, Transfer::Stopped);
            match outcome {
                Ok(bytes) => return Ok(bytes),
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Passing(why)) if tries == retries => {
                    let help = "check the network and any proxy, and try again";
                    return Err(request.failure(&why).help(help).into());
                }
                Err(Failure::Passing(why)) => {
                    (self.watcher).watch(request.subject, Transfer::Retrying { why: &why });
                    thread::sleep(FIRST_PAUSE * (1 << tries.min(6)));
                    tries += 1;
                }
            }
        }
    }

    fn follow(&self, request: Request) -> std::result::Result<Vec<u8>, Failure> {
        let mut uri = request.uri.clone();
        for _ in 0..=REDIRECTS {
            let server = origin(&uri);
            let (response, is_authorized) = self.send(request, &uri)?;
            let status = response.status();
            if status == StatusCode::OK {
                return self.receive(request, &server, response);
            }
            let location = response.headers().get(header::LOCATION);
            let Some(location) = location.filter(|_| status.is_redirection()) else {
                return Err(request.refusal(&server, status, is_authorized));
            };
            let next = location.to_str().ok().and_then(|it| resolve(&uri, it));
            let astray = |why| request.failure(&format!("{server} redirects to {why}"));
            let next = next.ok_or_else(|| astray("something other than an HTTP URL"))?;
            if is_secure(&uri) && !is_secure(&next) {
                return Err(astray("an address without HTTPS").into());
            }
            uri = next;
        }
        let why = format!("it is redirected more than {REDIRECTS} times");
        Err(request.failure(&why).into())
    }

    /// Also says whether credentials went with it.
    fn send(
        &self,
        request: Request,
        uri: &Uri,
    ) -> std::result::Result<(Response<Body>, bool), Failure> {
        // What is meant for a registry with HTTPS never travels without.
        let registry = request
            .registry
            .filter(|it| is_secure(uri) || !is_secure(it));
        let authorization = registry.map(|it| self.authorization(uri, it));
        let authorization = authorization.transpose()?.flatten();
        let patience = self.number("fetch-timeout")?.unwrap_or(60_000);
        let patience = (patience > 0).then(|| Duration::from_millis(patience.into()));
        let proxy = self.proxy(uri)?;
        let server = match &proxy {
            Some(proxy) => format!("{} through {}", origin(uri), origin(proxy.uri())),
            None => origin(uri),
        };
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(proxy)
            .tls_config(tls::config(self.settings, registry.and(Some(uri)))?)
            .timeout_resolve(patience)
            .timeout_connect(patience)
            .timeout_per_read(patience)
            .timeout_per_write(patience)
            .user_agent(concat!("cargo-wasm-native/", env!("CARGO_PKG_VERSION")))
            .build()
            .new_agent();
        let mut call = match request.purpose {
            Purpose::Metadata => agent.get(uri).header(
                header::ACCEPT,
                "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*",
            ),
            Purpose::File => agent.get(uri).header(header::ACCEPT_ENCODING, "identity"),
        };
        if let Some(authorization) = &authorization {
            call = call.header(header::AUTHORIZATION, authorization);
        }
        let response = call.call().map_err(|error| request.fault(&server, error))?;
        Ok((response, authorization.is_some()))
    }

    /// As with npm, a registry's own credentials serve all of its server.
    fn authorization(&self, uri: &Uri, registry: &Uri) -> Result<Option<String>> {
        let own = self.settings.authorization(uri)?;
        if own.is_some() || origin(uri) != origin(registry) {
            return Ok(own);
        }
        let in_url = registry
            .authority()
            .and_then(|it| it.as_str().rsplit_once('@'));
        let in_url = in_url.map(|(pair, _)| {
            npmrc::basic(&Vec::from_iter(percent_encoding::percent_decode_str(pair)))
        });
        Ok(self.settings.authorization(registry)?.or(in_url))
    }

    fn receive(
        &self,
        request: Request,
        server: &str,
        response: Response<Body>,
    ) -> std::result::Result<Vec<u8>, Failure> {
        let limit = match request.purpose {
            Purpose::Metadata => METADATA_BYTES,
            Purpose::File => MODULE_BYTES as u64,
        };
        let total = response.body().content_length();
        let mut body = response.into_body().into_reader();
        let mut bytes = Vec::new();
        loop {
            let done = bytes.len() as u64;
            if total.unwrap_or(0).max(done) > limit {
                let why = format!("{server} sends more than {}", HumanBytes(limit));
                return Err(request.failure(&why).into());
            }
            if request.purpose == Purpose::File {
                (self.watcher).watch(request.subject, Transfer::Received { done, total });
            }
            match (&mut body).take(1 << 16).read_to_end(&mut bytes) {
                Ok(0) => return Ok(bytes),
                Ok(_) => {}
                Err(error) => return Err(request.fault(server, error.into())),
            }
        }
    }

    fn proxy(&self, uri: &Uri) -> Result<Option<Proxy>> {
        let variable = |name: &str| {
            let spellings = [name.to_owned(), name.to_uppercase()];
            (spellings.into_iter()).find_map(|it| env::var(it).ok().filter(|it| !it.is_empty()))
        };
        let exempt = self
            .settings
            .get("noproxy")?
            .or_else(|| variable("no_proxy"));
        if is_exempt(uri, &exempt.unwrap_or_default()) {
            return Ok(None);
        }
        let set = self.settings.get("https-proxy")?;
        let chosen = (set.or(self.settings.get("proxy")?))
            .or_else(|| (self.settings.cargo.text(&["http", "proxy"])).filter(|it| !it.is_empty()))
            .or_else(|| variable("https_proxy"))
            .or_else(|| variable("http_proxy").filter(|_| !is_secure(uri)));
        let Some(chosen) = chosen.filter(|it| it != "false") else {
            return Ok(None);
        };
        let is_http = |it: &Proxy| matches!(it.uri().scheme_str(), Some("http" | "https"));
        let proxy = Proxy::new(&chosen).ok().filter(is_http).ok_or_else(|| {
            Diagnostic::new("the proxy's address is not an HTTP or HTTPS URL").help(
                "correct npm's `https-proxy` or `proxy`, Cargo's `http.proxy`, or `HTTPS_PROXY`",
            )
        })?;
        Ok(Some(proxy))
    }

    fn number(&self, key: &str) -> Result<Option<u32>> {
        let number = self.settings.get(key)?.map(|text| text.parse());
        Ok((number.transpose()).map_err(|_| self.settings.mistake(key, "is not a number"))?)
    }
}

impl Request<'_> {
    fn failure(&self, why: &str) -> Diagnostic {
        Diagnostic::new(format!("cannot download `{}`: {why}", self.subject))
    }

    fn refusal(&self, server: &str, status: StatusCode, is_authorized: bool) -> Failure {
        let why = format!("{server} answers {status}");
        let help = match (status.as_u16(), self.registry, is_authorized) {
            (408 | 429 | 500.., ..) => return Failure::Passing(why),
            (_, None, _) => "check the URL",
            (401 | 403, _, true) => "the credentials for it in `.npmrc` were refused; renew them",
            (401 | 403, ..) => {
                "put a token for that host in `.npmrc`, as `//HOST/:_authToken=TOKEN`"
            }
            (404, ..) if self.purpose == Purpose::Metadata => {
                "check the name; a private package needs its registry and a token in `.npmrc`"
            }
            _ => "check the registry's address in `.npmrc`",
        };
        self.failure(&why).help(help).into()
    }

    fn fault(&self, server: &str, error: ureq::Error) -> Failure {
        use ureq::Error::*;
        let is_tls =
            |error: &std::io::Error| error.get_ref().is_some_and(|it| it.is::<rustls::Error>());
        let insecure = |why: &dyn std::fmt::Display| {
            let why = format!("the secure connection to {server} failed: {why}");
            let help = "if the server or a proxy has a private authority, name its certificate as `cafile` in `.npmrc`";
            self.failure(&why).help(help).into()
        };
        Failure::Passing(match error {
            Io(error) if is_tls(&error) => return insecure(&error),
            Rustls(error) => return insecure(&error),
            Http(_) => {
                let why =
                    format!("the credentials for {server} hold a character that HTTP forbids");
                return self.failure(&why).help("correct them in `.npmrc`").into();
            }
            Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                format!("{server} broke off before the end")
            }
            Io(error) => format!("the connection to {server} failed: {error}"),
            Timeout(_) => format!("{server} does not answer"),
            HostNotFound | ConnectionFailed => format!("{server} cannot be reached"),
            ConnectProxyFailed(_) => format!("the proxy refuses to connect to {server}"),
            // The other errors may quote a URL or a header.
            _ => format!("{server} does not answer in valid HTTP"),
        })
    }
}

fn is_secure(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

/// Each entry is `*`, or a domain that stands for those under it too.
fn is_exempt(uri: &Uri, list: &str) -> bool {
    let host = format!(".{}", uri.host().unwrap_or_default().to_ascii_lowercase());
    let with_port = format!("{host}:{}", uri.port_u16().unwrap_or_default());
    list.split([',', '\n', ' ']).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']).to_ascii_lowercase();
        let ending = format!(".{domain}");
        entry == "*"
            || (!domain.is_empty() && [&host, &with_port].iter().any(|it| it.ends_with(&ending)))
    })
}

/// Where `reference` leads from `base`.
pub fn resolve(base: &Uri, reference: &str) -> Option<Uri> {
    let (origin, path) = (origin(base), base.path());
    let has_scheme = reference.split(['/', '?', '#']).next()?.contains(':');
    web_address(&match reference.as_bytes() {
        _ if has_scheme => reference.to_owned(),
        [b'/', b'/', ..] => format!("{}:{reference}", base.scheme_str()?),
        [b'/', ..] => format!("{origin}{reference}"),
        [b'?', ..] => format!("{origin}{path}{reference}"),
        _ => format!("{origin}{}{reference}", &path[..=path.rfind('/')?]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_never_inherits_a_password() {
        let base = "https://me:secret@a.test:8/x/y?q".parse().unwrap();
        for (reference, expected) in [
            ("z?r=a:b", Some("https://a.test:8/x/z?r=a:b")),
            ("/z", Some("https://a.test:8/z")),
            ("//b.test/z", Some("https://b.test/z")),
            ("http://b.test/z", Some("http://b.test/z")),
            ("file:///etc/passwd", None),
        ] {
            let found = resolve(&base, reference).map(|it| it.to_string());
            assert_eq!(found.as_deref(), expected);
        }
    }

    #[test]
    fn a_domain_exempts_those_under_it() {
        let exempt = |url: &str, list| is_exempt(&url.parse().unwrap(), list);
        assert!(exempt("https://x.a.test/", "b.test, a.test"));
        assert!(exempt("https://a.test:8/", ".a.test:8"));
        assert!(exempt("https://a.test/", "*"));
        assert!(!exempt("https://xa.test/", "a.test,,"));
    }
}

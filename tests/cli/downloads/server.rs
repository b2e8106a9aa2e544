//! A web server on the loopback address, which can act as an npm registry or as a proxy.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

pub const AUTHORITY: &str = include_str!("tls/authority.pem");
/// A certificate and its key, for servers and clients alike.
pub const IDENTITY: &str = include_str!("tls/loopback.pem");

#[derive(Clone, Copy, PartialEq)]
pub enum Security {
    Plain,
    Tls,
    MutualTls,
}

#[derive(Clone)]
pub struct Server {
    /// Without a final slash.
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The replies to give in turn; the last is repeated.
    replies: BTreeMap<String, Vec<Vec<u8>>>,
    listings: BTreeMap<String, Value>,
    requests: Vec<String>,
}

pub fn reply(status: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    let len = body.len();
    let head = format!("HTTP/1.1 {status}\r\n{headers}Content-Length: {len}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

pub fn found(body: &[u8]) -> Vec<u8> {
    reply("200 OK", "", body)
}

pub fn redirect(to: &str) -> Vec<u8> {
    reply("302 Found", &format!("Location: {to}\r\n"), b"")
}

pub fn integrity(tarball: &[u8]) -> String {
    format!("sha512-{}", BASE64.encode(Sha512::digest(tarball)))
}

impl Server {
    pub fn start(security: Security) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let tls = (security != Security::Plain).then(|| tls_config(security));
        let scheme = if tls.is_some() { "https" } else { "http" };
        let server = Self {
            url: format!("{scheme}://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let serving = server.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (server, tls) = (serving.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => {
                        let mut stream =
                            StreamOwned::new(ServerConnection::new(tls).unwrap(), socket);
                        let head = server.read_head(&mut stream)?;
                        server.answer(&head, stream)
                    }
                    None => server.answer_or_tunnel(socket),
                });
            }
        });
        server
    }

    /// As `.npmrc` names it.
    pub fn address(&self) -> &str {
        &self.url[self.url.find("//").unwrap()..]
    }

    pub fn serve(&self, path: &str, replies: impl Into<Vec<Vec<u8>>>) {
        (self.state.lock().unwrap().replies).insert(path.to_owned(), replies.into());
    }

    /// Lists and serves a version, which becomes the latest. Gives the tarball's path.
    pub fn publish(&self, name: &str, version: &str, tarball: &[u8]) -> String {
        let path = format!("/{name}/-/{version}.tgz");
        self.serve(&path, [found(tarball)]);
        let url = format!("{}{path}", self.url);
        self.list(
            name,
            version,
            json!({ "tarball": url, "integrity": integrity(tarball) }),
        );
        path
    }

    pub fn list(&self, name: &str, version: &str, dist: Value) {
        let mut state = self.state.lock().unwrap();
        let listing = state.listings.entry(name.to_owned()).or_default();
        listing["dist-tags"]["latest"] = version.into();
        listing["versions"][version]["dist"] = dist;
        let reply = found(listing.to_string().as_bytes());
        (state.replies).insert(format!("/{}", name.replace('/', "%2f")), vec![reply]);
    }

    /// The heads of the requests since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    fn read_head(&self, stream: &mut impl Read) -> io::Result<String> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            let mut byte = [0];
            stream.read_exact(&mut byte)?;
            head.push(byte[0].into());
        }
        self.state.lock().unwrap().requests.push(head.clone());
        Ok(head)
    }

    fn answer(&self, head: &str, mut stream: impl Write) -> io::Result<()> {
        let path = head.split(' ').nth(1).unwrap();
        let reply = match self.state.lock().unwrap().replies.get_mut(path) {
            Some(replies) if replies.len() > 1 => replies.remove(0),
            Some(replies) => replies[0].clone(),
            None => reply("404 Not Found", "", b""),
        };
        stream.write_all(&reply)?;
        stream.flush()
    }

    fn answer_or_tunnel(&self, mut socket: TcpStream) -> io::Result<()> {
        let head = self.read_head(&mut socket)?;
        let Some(rest) = head.strip_prefix("CONNECT 127.0.0.1:") else {
            return self.answer(&head, socket);
        };
        let port: u16 = rest.split(' ').next().unwrap().parse().unwrap();
        let mut far = TcpStream::connect(("127.0.0.1", port))?;
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let (mut from, mut to) = (socket.try_clone()?, far.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        io::copy(&mut far, &mut socket).map(drop)
    }
}

fn tls_config(security: Security) -> Arc<ServerConfig> {
    let certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
    #[allow(deprecated, reason = "it is the provider that the tool is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider.clone());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let builder = if security == Security::MutualTls {
        let mut roots = RootCertStore::empty();
        roots.add(certificate(AUTHORITY)).unwrap();
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build();
        builder.with_client_cert_verifier(verifier.unwrap())
    } else {
        builder.with_no_client_auth()
    };
    let key = PrivateKeyDer::from_pem_slice(IDENTITY.as_bytes()).unwrap();
    let config = builder.with_single_cert(vec![certificate(IDENTITY)], key);
    config.unwrap().into()
}

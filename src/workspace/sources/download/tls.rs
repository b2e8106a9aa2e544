//! The certificates that a connection trusts and presents.

use std::sync::Arc;
use std::{env, fs};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use ureq::http::Uri;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::npmrc::Settings;
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result};

/// `identified` is the address whose client certificate is to be presented, if it has one.
pub fn config(settings: &Settings, identified: Option<&Uri>) -> Result<TlsConfig> {
    let identity = identified.map(|uri| identity(settings, uri)).transpose()?;
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(provider()))
        .root_certs(roots(settings)?)
        .disable_verification(settings.get("strict-ssl")?.as_deref() == Some("false"))
        .client_cert(identity.flatten())
        .build())
}

#[allow(
    deprecated,
    reason = "it lacks post-quantum key exchange, but is far quicker to build"
)]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn roots(settings: &Settings) -> Result<RootCerts> {
    let listed = match read(settings, "cafile")? {
        Some(pem) => Some(("cafile", pem)),
        None => (settings.get("ca")?).map(|pem| ("ca", pem.replace("\\n", "\n").into_bytes())),
    };
    if let Some((key, pem)) = listed {
        return Ok(for_ureq(&certificates(settings, key, &pem)?).into());
    }
    // These add to the system's, where npm's own replace them.
    let mut extra = Vec::new();
    if let Some(path) = settings.cargo.path(&["http", "cainfo"]) {
        extra.push(fs::read(&path).doing("read", &path)?);
    }
    // Node does without a file that is not there.
    extra.extend(env::var_os("NODE_EXTRA_CA_CERTS").and_then(|path| fs::read(path).ok()));
    if extra.is_empty() {
        return Ok(RootCerts::PlatformVerifier);
    }
    let mut all = rustls_native_certs::load_native_certs().certs;
    all.extend((extra.iter()).flat_map(|pem| CertificateDer::pem_slice_iter(pem).flatten()));
    Ok(for_ureq(&all).into())
}

fn identity(settings: &Settings, uri: &Uri) -> Result<Option<ClientCert>> {
    let Some(address) = settings.address_with(uri, &["certfile"]) else {
        return Ok(None);
    };
    let [certfile, keyfile] = ["certfile", "keyfile"].map(|name| format!("{address}:{name}"));
    let (Some(chain), Some(key)) = (read(settings, &certfile)?, read(settings, &keyfile)?) else {
        return Ok(None);
    };
    let chain = certificates(settings, &certfile, &chain)?;
    let unfit = || -> Diagnostic {
        (settings.mistake(&keyfile, "is not the key of its `certfile`"))
            .help("give the private key in PEM form, without a passphrase")
    };
    // The client would panic at a key that does not fit.
    let der = PrivateKeyDer::from_pem_slice(&key).map_err(|_| unfit())?;
    CertifiedKey::from_der(chain.clone(), der, &provider()).map_err(|_| unfit())?;
    let key = PrivateKey::from_pem(&key).map_err(|_| unfit())?;
    Ok(Some(ClientCert::new_with_certs(&for_ureq(&chain), key)))
}

fn read(settings: &Settings, key: &str) -> Result<Option<Vec<u8>>> {
    let bytes = settings.path(key)?.map(fs::read).transpose();
    Ok(bytes.map_err(|error| settings.unreadable(key, &error))?)
}

fn certificates(
    settings: &Settings,
    key: &str,
    pem: &[u8],
) -> Result<Vec<CertificateDer<'static>>> {
    let all = Vec::from_iter(CertificateDer::pem_slice_iter(pem).flatten());
    if all.is_empty() {
        let mistake = settings.mistake(key, "holds no certificate");
        return Err(mistake.help("give it in PEM form").into());
    }
    Ok(all)
}

fn for_ureq(certificates: &[CertificateDer]) -> Vec<Certificate<'static>> {
    let owned = |der: &CertificateDer| Certificate::from_der(der).to_owned();
    certificates.iter().map(owned).collect()
}

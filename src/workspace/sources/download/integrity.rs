//! The hashes that a registry gives for a tarball.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use ring::digest::{self, Algorithm};

/// Strongest first.
const ALGORITHMS: [(&str, &Algorithm); 4] = [
    ("sha512-", &digest::SHA512),
    ("sha384-", &digest::SHA384),
    ("sha256-", &digest::SHA256),
    ("sha1-", &digest::SHA1_FOR_LEGACY_USE_ONLY),
];

pub struct Integrity {
    algorithm: &'static Algorithm,
    /// Any of them will do. One that is malformed matches nothing.
    hashes: Vec<Vec<u8>>,
}

impl Integrity {
    /// From the strongest algorithm in a Subresource Integrity string, or else from the SHA-1 in
    /// hexadecimal that is all that some registries have.
    pub fn parse(integrity: Option<&str>, shasum: Option<&str>) -> Option<Self> {
        let words = integrity.unwrap_or_default().split_whitespace();
        let listed = ALGORITHMS.iter().find_map(|&(prefix, algorithm)| {
            let hashes = words.clone().filter_map(|word| word.strip_prefix(prefix));
            let hashes = hashes.map(|hash| hash.split('?').next().unwrap_or_default());
            let decoded = |hash| STANDARD_PAD_INDIFFERENT.decode(hash).unwrap_or_default();
            let hashes = Vec::from_iter(hashes.map(decoded));
            (!hashes.is_empty()).then_some(Self { algorithm, hashes })
        });
        listed.or_else(|| {
            let digits = shasum.filter(|it| !it.is_empty())?.as_bytes().chunks(2);
            let bytes = digits.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
            Some(Self {
                algorithm: &digest::SHA1_FOR_LEGACY_USE_ONLY,
                hashes: vec![bytes.collect::<Option<_>>().unwrap_or_default()],
            })
        })
    }

    pub fn holds_for(&self, bytes: &[u8]) -> bool {
        let actual = digest::digest(self.algorithm, bytes);
        self.hashes.iter().any(|hash| hash == actual.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_strongest_hash_counts() {
        let sha256 = "sha256-ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=";
        let sha1 = Some("a9993e364706816aba3e25717850c26c9cd0d89d");
        let verdict = |integrity: &str, shasum| {
            Integrity::parse(Some(integrity), shasum).map(|it| it.holds_for(b"abc"))
        };
        assert_eq!(verdict(&format!("sha1-AAAA {sha256}?x"), None), Some(true));
        assert_eq!(verdict(&format!("{sha256} sha512-!"), sha1), Some(false));
        assert_eq!(verdict("md5-AAAA", sha1), Some(true));
        assert_eq!(verdict("", Some("é")), Some(false));
        assert_eq!(verdict("md5-AAAA", None), None);
    }
}

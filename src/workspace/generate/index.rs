//! `lib/index.txt`, which describes a crate's vendored libraries to its build script and to later
//! runs of ours:
//!
//! ```text
//! format 1
//! tool VERSION                   the release that wrote it
//! source DIGEST                  of all that the libraries were made from
//! link NAME
//! module CHECKSUM PATH           absent for a module inside another package or a download
//! input CHECKSUM PATH            for each source file or header in the workspace
//! download DIGEST                of the declaration, for a module in a download
//! library TRIPLE SYMBOL DIGEST   for lib/TRIPLE/libNAME.a
//! ```
//!
//! The build script has a reader of its own, since it must work without the tool. Like that one,
//! this skips lines that it does not know and takes the first of a repeated one.

use std::fmt;

/// The one that this release reads and writes.
pub const FORMAT: &str = "1";

/// A word that a damaged file lacks is empty, so that the file looks stale and is written again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    pub format: String,
    pub tool: String,
    pub source: String,
    pub link: String,
    pub module: Option<ModuleFile>,
    pub inputs: Vec<ModuleFile>,
    pub download: Option<String>,
    pub libraries: Vec<Library>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleFile {
    /// `None` if it is damaged, and so matches no file.
    pub checksum: Option<u64>,
    /// From the crate's folder.
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    pub triple: String,
    pub symbol: String,
    pub digest: String,
}

impl Index {
    pub fn parse(text: &str) -> Self {
        let all = |key: &'static str| {
            let lines = text.trim_start_matches('\u{feff}').lines();
            let lines = lines.map(|line| line.trim_end_matches('\r'));
            lines.filter_map(move |line| line.strip_prefix(key)?.strip_prefix(' '))
        };
        let first = |key| all(key).next().unwrap_or_default().to_owned();
        Self {
            format: first("format"),
            tool: first("tool"),
            source: first("source"),
            link: first("link"),
            module: all("module").next().and_then(ModuleFile::parse),
            inputs: all("input").filter_map(ModuleFile::parse).collect(),
            download: all("download").next().map(str::to_owned),
            libraries: all("library").map(Library::parse).collect(),
        }
    }
}

impl ModuleFile {
    fn parse(rest: &str) -> Option<Self> {
        let (checksum, path) = rest.split_once(' ')?;
        Some(Self {
            checksum: u64::from_str_radix(checksum, 16).ok(),
            path: path.to_owned(),
        })
    }
}

impl Library {
    fn parse(rest: &str) -> Self {
        let mut words = rest.splitn(3, ' ');
        let [triple, symbol, digest] = [(); 3].map(|()| words.next().unwrap_or_default().into());
        Self {
            triple,
            symbol,
            digest,
        }
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format {}", self.format)?;
        writeln!(f, "tool {}", self.tool)?;
        writeln!(f, "source {}", self.source)?;
        writeln!(f, "link {}", self.link)?;
        let inputs = self.inputs.iter().map(|it| ("input", it));
        let files = self.module.iter().map(|it| ("module", it)).chain(inputs);
        // The format has no escapes, and a path must not add lines of its own.
        for (key, ModuleFile { checksum, path }) in files.filter(|it| !it.1.path.contains('\n')) {
            let checksum = checksum.map(|it| format!("{it:016x}"));
            writeln!(f, "{key} {} {path}", checksum.unwrap_or_default())?;
        }
        if let Some(digest) = &self.download {
            writeln!(f, "download {digest}")?;
        }
        for it in &self.libraries {
            writeln!(f, "library {} {} {}", it.triple, it.symbol, it.digest)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "format 1\ntool 0.1.0\nsource 12ab\nlink wasm_native_m\n\
                        module 00000000000000ff ../../my wasm/m.wat\n\
                        library aarch64-apple-darwin m_34 56cd\n";

    #[test]
    fn format_1_is_written_as_it_was_read() {
        let index = Index::parse(TEXT);
        assert_eq!(index.format, FORMAT);
        let module = index.module.as_ref().unwrap();
        assert_eq!(module.checksum, Some(255));
        assert_eq!(module.path, "../../my wasm/m.wat");
        assert_eq!(index.libraries[0].symbol, "m_34");
        assert_eq!(index.to_string(), TEXT);
    }

    #[test]
    fn a_path_adds_no_line() {
        let mut index = Index::parse(TEXT);
        index.module.as_mut().unwrap().path += "\nlibrary made up";
        assert_eq!(Index::parse(&index.to_string()).libraries, index.libraries);
    }

    #[test]
    fn it_opens_as_people_save_it() {
        let crlf = TEXT.replace('\n', "\r\n");
        for text in [
            format!("# a comment\n{TEXT}later key\n"),
            format!("\u{feff}{crlf}"),
            crlf.replace('\n', "\r\n"),
        ] {
            assert_eq!(Index::parse(&text), Index::parse(TEXT), "{text:?}");
        }
    }
}

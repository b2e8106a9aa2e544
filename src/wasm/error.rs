//! Why a module is refused.

use wasmparser::WasmFeatures;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the file is empty")]
    Empty,
    #[error("the file is a Git LFS pointer, not the module itself")]
    LfsPointer,
    #[error("the file is neither a binary nor a text WebAssembly module")]
    NotWasm,
    #[error("the file is packed with {0}")]
    Packed(&'static str),
    #[error("the file is an HTML or XML page, not a module")]
    WebPage,
    #[error("the text is not UTF-8 (line {line})")]
    NotUtf8 { line: usize },
    #[error("the file is a WebAssembly component, and components are not supported")]
    Component,
    #[error("the text is not a valid module: {0}")]
    Text(String),
    #[error("the module is truncated: it ends at byte {0}, in the middle of a section")]
    Truncated(u64),
    #[error("the module is invalid at byte {offset:#x}: {message}")]
    Invalid { message: String, offset: u64 },
    #[error("the module uses {feature}, which is not supported (at byte {offset:#x})")]
    Unsupported { feature: String, offset: u64 },
    #[error("{what} is {found}, and the limit is {limit}")]
    PastLimit {
        what: String,
        found: usize,
        limit: usize,
    },
    #[error("two of the module's function types have the same 64-bit id")]
    TypeIdCollision,
}

impl Error {
    /// What to do about it.
    pub fn help(&self) -> &str {
        match self {
            Self::Empty | Self::Truncated(_) => "download or build the module again",
            Self::LfsPointer => "fetch its contents with `git lfs pull`",
            Self::NotWasm => "name a `.wasm` or `.wat` file; if it is compressed, unpack it first",
            Self::Packed(_) => "unpack it, and name the `.wasm` file that comes out",
            Self::WebPage => "download it again, from the address of the raw file",
            Self::NotUtf8 { .. } => "save it as UTF-8",
            Self::Component => "use a core module; `wasm-tools component unbundle` extracts them",
            Self::Text(_) => "correct the text at that place",
            Self::Invalid { .. } | Self::TypeIdCollision => {
                "download or build the module again; `wasm-tools validate` checks one"
            }
            Self::Unsupported { .. } => "build the module without that feature",
            Self::PastLimit { .. } => "build the module with less inlining, or split it",
        }
    }

    pub(super) fn unsupported(feature: WasmFeatures, offset: u64) -> Self {
        let feature = if feature.intersects(WasmFeatures::GC | WasmFeatures::GC_TYPES) {
            "garbage collection (GC)".to_owned()
        } else {
            let name = feature
                .iter_names()
                .next()
                .map_or("an unknown", |(name, _)| name);
            format!("the {} proposal", name.to_lowercase().replace('_', "-"))
        };
        Self::Unsupported { feature, offset }
    }
}

impl From<wasmparser::Error> for Error {
    fn from(error: wasmparser::Error) -> Self {
        match error.missing_wasm_feature() {
            Some(feature) => Self::unsupported(feature, error.offset()),
            None => Self::Invalid {
                message: error.message().to_owned(),
                offset: error.offset(),
            },
        }
    }
}

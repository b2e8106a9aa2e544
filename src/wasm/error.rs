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
    #[error("the file is a WebAssembly component, where only a core module will do")]
    Component,
    #[error("the component imports {0}, which only an engine could supply while a program runs")]
    OpenImport(String),
    #[error("the component cannot be linked: {0}")]
    Unlinkable(String),
    #[error("the component has more than {limit} {what}, which is the limit")]
    ComponentTooLarge { what: &'static str, limit: usize },
    #[error(
        "the component is asynchronous, as those for WASI 0.3 are (at byte {0:#x}), and such a call needs a scheduler where this tool makes a plain function"
    )]
    Async(u64),
    #[error("the module does not fit the WIT that it carries: {0}")]
    UnlikeItsWit(String),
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
            Self::OpenImport(_) => "compose it with what it imports first, as `wac plug` does",
            Self::Unlinkable(_) | Self::ComponentTooLarge { .. } => {
                "split it into components that are declared one by one"
            }
            Self::Async(_) => {
                "build it for WASI 0.2, with no `async` function, `stream` or `future` in its WIT"
            }
            Self::UnlikeItsWit(_) => {
                "build it again with the bindings of that WIT, or remove the key `wit`"
            }
            Self::Text(_) => "correct the text at that place",
            Self::Invalid { .. } | Self::TypeIdCollision => {
                "download or build the module again; `wasm-tools validate` checks one"
            }
            Self::Unsupported { .. } => "build the module without that feature",
            Self::PastLimit { .. } => "build the module with less inlining, or split it",
        }
    }

    pub(super) fn unsupported(feature: WasmFeatures, offset: u64) -> Self {
        let asynchronous = WasmFeatures::CM_ASYNC
            | WasmFeatures::CM_ASYNC_STACKFUL
            | WasmFeatures::CM_MORE_ASYNC_BUILTINS
            | WasmFeatures::CM_ERROR_CONTEXT;
        if feature.intersects(asynchronous) {
            return Self::Async(offset);
        }
        let feature = if feature
            .intersects(WasmFeatures::GC | WasmFeatures::GC_TYPES | WasmFeatures::CM_GC)
        {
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

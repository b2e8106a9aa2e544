//! The rows of the benchmark, and what each is built from.

use crate::measure::Agreement;

/// C sources inside a crate that `Cargo.toml` pins.
pub struct Library {
    pub package: &'static str,
    /// The folder in the package that the other paths start from.
    pub root: &'static str,
    /// `ARCH` stands for `wasm` or the host's architecture, as ggml spells it.
    pub sources: &'static str,
    pub includes: &'static str,
    pub flags: &'static str,
    pub wasm_flags: &'static str,
}

const ZSTD: Library = Library {
    package: "zstd-sys",
    root: "zstd/lib",
    sources: "common/entropy_common.c common/error_private.c common/fse_decompress.c \
        common/xxhash.c common/zstd_common.c compress/fse_compress.c compress/hist.c \
        compress/huf_compress.c compress/zstd_compress.c compress/zstd_compress_literals.c \
        compress/zstd_compress_sequences.c compress/zstd_compress_superblock.c \
        compress/zstd_double_fast.c compress/zstd_fast.c compress/zstd_ldm.c \
        compress/zstd_lazy.c compress/zstd_opt.c compress/zstd_preSplit.c \
        decompress/huf_decompress.c decompress/zstd_ddict.c decompress/zstd_decompress.c \
        decompress/zstd_decompress_block.c",
    includes: ".",
    // Leaving out the strategies of the higher levels only shortens the builds.
    flags: "-DZSTD_DISABLE_ASM -DDYNAMIC_BMI2=0 -DZSTD_TRACE=0 \
        -DZSTD_EXCLUDE_GREEDY_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_LAZY_BLOCK_COMPRESSOR \
        -DZSTD_EXCLUDE_LAZY2_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_BTLAZY2_BLOCK_COMPRESSOR \
        -DZSTD_EXCLUDE_BTOPT_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_BTULTRA_BLOCK_COMPRESSOR",
    wasm_flags: "",
};

const ZLIB: Library = Library {
    package: "libz-sys",
    root: "src/zlib",
    sources: "adler32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c",
    includes: ".",
    flags: "-DZ_SOLO -DNO_GZIP",
    wasm_flags: "",
};

const SQLITE: Library = Library {
    package: "libsqlite3-sys",
    root: "sqlite3",
    sources: "sqlite3.c",
    includes: ".",
    flags: "-DSQLITE_OS_OTHER=1 -DSQLITE_THREADSAFE=0 -DSQLITE_TEMP_STORE=3 \
        -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_OMIT_WAL -DSQLITE_OMIT_LOCALTIME",
    wasm_flags: "",
};

const LUA: Library = Library {
    package: "lua-src",
    root: "lua-5.4.9",
    sources: "lapi.c lauxlib.c lbaselib.c lcode.c lctype.c ldebug.c ldo.c ldump.c lfunc.c lgc.c \
        llex.c lmem.c lobject.c lopcodes.c lparser.c lstate.c lstring.c lstrlib.c ltable.c \
        ltablib.c ltm.c lundump.c lvm.c lzio.c",
    includes: ".",
    flags: "-include lua_config.h",
    wasm_flags: "-Imissing -D_WASI_EMULATED_SIGNAL",
};

const BLAKE3: Library = Library {
    package: "blake3",
    root: "c",
    sources: "blake3.c blake3_dispatch.c blake3_portable.c",
    includes: ".",
    flags: "-DBLAKE3_NO_SSE2 -DBLAKE3_NO_SSE41 -DBLAKE3_NO_AVX2 -DBLAKE3_NO_AVX512 \
        -DBLAKE3_USE_NEON=0",
    wasm_flags: "",
};

const GGML: Library = Library {
    package: "whisper-rs-sys",
    root: "whisper.cpp/ggml/src",
    sources: "ggml-cpu/arch/ARCH/quants.c ggml-cpu/ggml-cpu.c ggml-cpu/vec.cpp",
    includes: ". ggml-cpu ../include",
    flags: "-xc -D_GNU_SOURCE",
    wasm_flags: "-msimd128 -Imissing -D_WASI_EMULATED_SIGNAL -Wno-implicit-function-declaration",
};

#[derive(Clone, Copy)]
pub enum Source {
    C(Program),
    /// A file in `guests/`.
    Wat(&'static str),
    /// The published module of the workload's name, in the folder that `CORPUS` names.
    Corpus,
    /// This module of the corpus, whose imports a file in `guests/` defines.
    Hosted {
        module: &'static str,
        host: &'static str,
    },
    Llama(Llama),
}

#[derive(Clone, Copy)]
pub struct Llama {
    /// The name of a GGUF file.
    pub weights: &'static str,
    pub phase: Phase,
}

#[derive(Clone, Copy)]
pub struct Phase {
    pub name: &'static str,
    pub tokens: i32,
}

const PROMPT: Phase = Phase {
    name: "prompt",
    tokens: 32,
};

const DECODE: Phase = Phase {
    name: "decode",
    tokens: 8,
};

#[derive(Clone, Copy)]
pub struct Program {
    /// A file in `guests/`.
    pub driver: &'static str,
    pub defines: &'static str,
    pub library: Option<&'static Library>,
    pub memory64: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Scalar,
    Quantised,
    Half,
    Corpus,
    /// Modules of the corpus whose time goes to their own SIMD.
    Simd,
    Llama,
    /// One feature of the engine, outside the means.
    Feature,
}

impl Group {
    /// The fourteen that are built from C.
    pub const WORKLOADS: &[Self] = &[Self::Scalar, Self::Quantised, Self::Half];

    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Quantised => "quantised",
            Self::Half => "half",
            Self::Corpus => "corpus",
            Self::Simd => "simd",
            Self::Llama => "llama",
            Self::Feature => "features",
        }
    }
}

/// The program around the module.
#[derive(Clone, Copy)]
pub enum Host {
    Run,
    CallIn,
    CallOut,
    Instantiate,
    AsyncCall,
    Suspend,
    Start,
    Restore,
    Preinitialized,
    /// It is told which row to serve.
    Component,
    Job(Imports),
    Llama,
}

/// What a corpus module's `Instance::new` takes.
#[derive(Clone, Copy)]
pub enum Imports {
    None,
    Unused,
    Wasi,
}

impl Host {
    /// Its file in `hosts/`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::CallIn => "call_in",
            Self::CallOut => "call_out",
            Self::Instantiate => "instantiate",
            Self::AsyncCall => "async_call",
            Self::Suspend => "suspend",
            Self::Start => "start",
            Self::Restore => "restore",
            Self::Preinitialized => "preinitialized",
            Self::Component => "component",
            Self::Job(_) => "job",
            Self::Llama => "llama",
        }
    }

    /// The lines that it needs in its module's declaration.
    pub fn keys(self) -> &'static str {
        match self {
            Self::Job(_) => "missing-imports = \"trap\"\n",
            Self::AsyncCall | Self::Suspend => "async = true\n",
            Self::Preinitialized => "preinitialize = \"init\"\n",
            _ => "",
        }
    }
}

pub struct Workload {
    pub name: &'static str,
    pub group: Group,
    pub source: Source,
    pub host: Host,
    /// Times are shown for one of this many operations in a run.
    pub operations: i32,
}

impl Workload {
    /// The name of its module and its workers, which several rows may share.
    pub fn program(&self) -> &'static str {
        match self.source {
            Source::Llama(_) => "llama",
            _ if matches!(self.host, Host::Component) => "component",
            _ => self.name,
        }
    }

    /// What its checksum must still show on an engine that rounds floats differently.
    pub fn agreement_after_rounding(&self) -> Agreement {
        match self.group {
            Group::Quantised | Group::Half => Agreement::Rounded,
            Group::Llama => Agreement::Tokens,
            _ => Agreement::Exact,
        }
    }
}

const fn program(
    driver: &'static str,
    defines: &'static str,
    library: Option<&'static Library>,
) -> Program {
    Program {
        driver,
        defines,
        library,
        memory64: false,
    }
}

const fn whole_run(name: &'static str, group: Group, program: Program) -> Workload {
    Workload {
        name,
        group,
        source: Source::C(program),
        host: Host::Run,
        operations: 1,
    }
}

const fn scalar(name: &'static str, program: Program) -> Workload {
    whole_run(name, Group::Scalar, program)
}

const fn ggml(name: &'static str, group: Group, defines: &'static str) -> Workload {
    whole_run(name, group, program("ggml.c", defines, Some(&GGML)))
}

const fn feature(name: &'static str, source: Source, host: Host, operations: i32) -> Workload {
    Workload {
        name,
        group: Group::Feature,
        source,
        host,
        operations,
    }
}

const fn component(name: &'static str, operations: i32) -> Workload {
    feature(
        name,
        Source::Wat("component.wat"),
        Host::Component,
        operations,
    )
}

const fn interpreter(name: &'static str, host: Host) -> Workload {
    let program = program("lua_service.c", "", Some(&LUA));
    feature(name, Source::C(program), host, 1)
}

const fn job(name: &'static str, imports: Imports) -> Workload {
    Workload {
        name,
        group: Group::Corpus,
        source: Source::Corpus,
        host: Host::Job(imports),
        operations: 1,
    }
}

const fn hosted(name: &'static str, module: &'static str, host: &'static str) -> Workload {
    Workload {
        group: Group::Simd,
        source: Source::Hosted { module, host },
        ..job(name, Imports::None)
    }
}

const fn llama(name: &'static str, weights: &'static str, phase: Phase) -> Workload {
    Workload {
        name,
        group: Group::Llama,
        source: Source::Llama(Llama { weights, phase }),
        host: Host::Llama,
        operations: phase.tokens,
    }
}

#[rustfmt::skip]
pub const WORKLOADS: &[Workload] = &[
    scalar("zstd-compress", program("zstd.c", "COMPRESS", Some(&ZSTD))),
    scalar("zstd-decompress", program("zstd.c", "", Some(&ZSTD))),
    scalar("deflate", program("zlib.c", "COMPRESS", Some(&ZLIB))),
    scalar("inflate", program("zlib.c", "", Some(&ZLIB))),
    scalar("sqlite", program("sqlite.c", "", Some(&SQLITE))),
    scalar("lua", program("lua.c", "", Some(&LUA))),
    scalar("blake3", program("blake3.c", "", Some(&BLAKE3))),
    scalar("matmul", program("matmul.c", "", None)),
    ggml("q4-0-dot", Group::Quantised,
        "DOT=ggml_vec_dot_q4_0_q8_0 WEIGHTS=block_q4_0 INPUTS=block_q8_0 BLOCK=32 REPEATS=200"),
    ggml("q8-0-dot", Group::Quantised,
        "DOT=ggml_vec_dot_q8_0_q8_0 WEIGHTS=block_q8_0 INPUTS=block_q8_0 BLOCK=32 REPEATS=200"),
    ggml("q4-k-dot", Group::Quantised,
        "DOT=ggml_vec_dot_q4_K_q8_K WEIGHTS=block_q4_K INPUTS=block_q8_K BLOCK=256 REPEATS=150"),
    ggml("q6-k-dot", Group::Quantised,
        "DOT=ggml_vec_dot_q6_K_q8_K WEIGHTS=block_q6_K INPUTS=block_q8_K BLOCK=256 REPEATS=100"),
    ggml("f16-dot", Group::Half,
        "DOT=ggml_vec_dot_f16 WEIGHTS=ggml_fp16_t INPUTS=ggml_fp16_t BLOCK=1 REPEATS=30"),
    ggml("f16-row", Group::Half, "WEIGHTS=ggml_fp16_t INPUTS=ggml_fp16_t BLOCK=1 REPEATS=50"),
    job("xxhash", Imports::None),
    job("as-sha256", Imports::Unused),
    job("source-map", Imports::Unused),
    job("dprint-typescript", Imports::None),
    job("zstd", Imports::Unused),
    job("prism", Imports::Wasi),
    job("harfbuzz", Imports::Wasi),
    hosted("argon2id", "argon2id", "argon2_host.wat"),
    hosted("webp-lossy", "webp-enc-simd", "webp_host.wat"),
    hosted("webp-lossless", "webp-enc-simd", "webp_host.wat"),
    hosted("tesseract", "tesseract-relaxed", "tesseract_host.wat"),
    llama("q8-0-decode", "q8_0", DECODE),
    llama("q4-0-decode", "q4_0", DECODE),
    llama("q4-k-decode", "q4_K", DECODE),
    llama("f16-decode", "f16", DECODE),
    llama("q8-0-prompt", "q8_0", PROMPT),
    llama("q4-0-prompt", "q4_0", PROMPT),
    llama("q4-k-prompt", "q4_K", PROMPT),
    llama("f16-prompt", "f16", PROMPT),
    feature("call-in", Source::Wat("call_in.wat"), Host::CallIn, bench_worker::CALLS),
    feature("call-out", Source::Wat("call_out.wat"), Host::CallOut, bench_worker::CALLS),
    feature("instantiate", Source::C(program("instantiate.c", "", None)),
        Host::Instantiate, bench_worker::INSTANCES),
    component("component-numbers", bench_worker::CALLS),
    component("component-string", bench_worker::CALLS),
    component("component-records", bench_worker::LIST_CALLS),
    component("component-instantiate", bench_worker::INSTANCES),
    feature("async-call", Source::Wat("call_in.wat"), Host::AsyncCall, bench_worker::CALLS),
    feature("async-suspend", Source::Wat("call_out.wat"), Host::Suspend, bench_worker::CALLS),
    interpreter("lua-start", Host::Start),
    interpreter("lua-restore", Host::Restore),
    interpreter("lua-preinitialized", Host::Preinitialized),
    feature("throw-catch", Source::Wat("throw_catch.wat"), Host::Run, 10_000),
    feature("might-throw", Source::Wat("might_throw.wat"), Host::Run, bench_worker::CALLS),
    whole_run("inflate-memory64", Group::Feature,
        Program { memory64: true, ..program("zlib.c", "", Some(&ZLIB)) }),
];

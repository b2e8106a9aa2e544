//! Shortened jobs of `tests/corpus`, written once for every engine. None of them needs an import.

mod images;

use std::hash::{DefaultHasher, Hash, Hasher};

/// An instance whose constructors have run. Any failure is a panic.
pub trait Guest {
    /// Calls an export, converting the arguments to its types. Gives its result, or else 0.
    fn call(&mut self, export: &str, arguments: &[i64]) -> i64;
    /// Calls an export that takes one `i32` and returns nothing, without looking it up each time.
    fn repeat(&mut self, export: &str, argument: i32, times: u32);
    fn global(&mut self, export: &str) -> i64;
    fn grow(&mut self, pages: u64);
    /// All of memory from `address` on.
    fn bytes(&mut self, address: i64) -> &mut [u8];
}

/// Where a job has left its output, or the output itself.
enum Output {
    Bytes { address: i64, length: i64 },
    Number(i64),
}

/// The part of a job that is timed.
type Work = Box<dyn FnOnce(&mut dyn Guest) -> Output>;

macro_rules! input {
    ($path:literal) => {
        include_str!(concat!("../../../tests/corpus/jobs/", $path))
    };
}

/// Serves the job of this name. Each run gets a new instance, with its input already in place.
pub fn serve<G: Guest>(job: &str, instantiate: impl Fn() -> G) {
    let prepare = match job {
        "xxhash" => xxhash,
        "as-sha256" => as_sha256,
        "argon2id" => argon2id,
        "source-map" => source_map,
        "dprint-typescript" => dprint_typescript,
        "zstd" => zstd,
        "prism" => prism,
        "harfbuzz" => harfbuzz,
        "webp-lossy" => |guest: &mut dyn Guest| images::webp(guest, false),
        "webp-lossless" => |guest: &mut dyn Guest| images::webp(guest, true),
        "tesseract" => images::tesseract,
        _ => panic!("no job is named `{job}`"),
    };
    let fresh = || {
        let mut guest = instantiate();
        let work = prepare(&mut guest);
        (guest, Some(work), Output::Number(0))
    };
    bench_worker::serve(
        fresh(),
        |(guest, work, output)| *output = work.take().expect("it is fresh")(guest),
        |state| {
            let (mut guest, _, output) = std::mem::replace(state, fresh());
            let mut hasher = DefaultHasher::new();
            match output {
                Output::Bytes { address, length } => {
                    assert!(length > 0, "the job gave nothing");
                    guest.bytes(address)[..length as usize].hash(&mut hasher);
                }
                Output::Number(number) => number.hash(&mut hasher),
            }
            hasher.finish() as i64
        },
    );
}

/// Copies `bytes` to where the export `allocate` says, and gives their address and length.
fn send(guest: &mut dyn Guest, allocate: &str, bytes: impl AsRef<[u8]>) -> [i64; 2] {
    let bytes = bytes.as_ref();
    let address = guest.call(allocate, &[bytes.len() as i64]);
    guest.bytes(address)[..bytes.len()].copy_from_slice(bytes);
    [address, bytes.len() as i64]
}

fn corpus_file(name: &str) -> Vec<u8> {
    let corpus = std::env::var("CORPUS").expect("CORPUS must name the folder of modules");
    let file = std::fs::read(format!("{corpus}/{name}"));
    file.unwrap_or_else(|error| {
        panic!("cannot read {name}, which tests/corpus/fetch gets: {error}")
    })
}

fn xxhash(guest: &mut dyn Guest) -> Work {
    const LENGTH: i64 = 1 << 20;
    guest.grow(16);
    for (index, byte) in guest.bytes(0).iter_mut().enumerate() {
        *byte = (index % 251) as u8;
    }
    Box::new(|guest| {
        let exports = ["xxh32", "xxh64"].repeat(20).into_iter();
        Output::Number(exports.fold(0, |seed, export| guest.call(export, &[0, LENGTH, seed])))
    })
}

fn as_sha256(guest: &mut dyn Guest) -> Work {
    let (input, address) = (guest.global("input"), guest.global("output"));
    guest.bytes(input)[..256].copy_from_slice(&Vec::from_iter(0..=u8::MAX));
    Box::new(move |guest| {
        guest.repeat("batchHash4UintArray64s", address as i32, 4000);
        Output::Bytes {
            address,
            length: 128,
        }
    })
}

fn argon2id(guest: &mut dyn Guest) -> Work {
    const BLOCK: i64 = 1024;
    const COUNT: i64 = 8192;
    const ABOVE_STACK: i64 = 8 << 20;
    let blocks = &mut guest.bytes(ABOVE_STACK)[..(BLOCK * (COUNT + 1)) as usize];
    for (index, byte) in blocks.iter_mut().enumerate() {
        *byte = (index % 251) as u8;
    }
    Box::new(|guest| {
        guest.call("fill", &[ABOVE_STACK, COUNT]);
        Output::Bytes {
            address: ABOVE_STACK + BLOCK * (COUNT - 1),
            length: BLOCK,
        }
    })
}

fn source_map(guest: &mut dyn Guest) -> Work {
    let text = "AAAA".to_owned() + &";AACA,IAAI,GAAG,KAAK,EAAZ".repeat(20_000);
    let [input, _] = send(guest, "allocate_mappings", text);
    Box::new(move |guest| {
        assert_ne!(guest.call("parse_mappings", &[input]), 0);
        // The mappings are somewhere in the heap, which starts with the input.
        Output::Bytes {
            address: input,
            length: guest.bytes(input).len() as i64,
        }
    })
}

fn dprint_typescript(guest: &mut dyn Guest) -> Work {
    send(guest, "clear_shared_bytes", r#"{"global":{},"plugin":{}}"#);
    guest.call("register_config", &[1]);
    send(guest, "clear_shared_bytes", "a.ts");
    guest.call("set_file_path", &[]);
    send(
        guest,
        "clear_shared_bytes",
        input!("dprint-typescript/unit.ts").repeat(25),
    );
    Box::new(|guest| {
        assert_eq!(guest.call("format", &[1]), 1);
        let length = guest.call("get_formatted_text", &[]);
        Output::Bytes {
            address: guest.call("get_shared_bytes_ptr", &[]),
            length,
        }
    })
}

fn zstd(guest: &mut dyn Guest) -> Work {
    const CONSTRUCTORS: &str = "g";
    const COMPRESS: &str = "m";
    const DECOMPRESS: &str = "r";
    const MALLOC: &str = "s";
    guest.grow(256);
    guest.call(CONSTRUCTORS, &[]);
    let line = |i: usize| {
        format!(
            "{i} item-{} {}\n",
            i * i % 9973,
            "abcdefgh"[i % 8..][..1].repeat(i % 13)
        )
    };
    let [text, length] = send(guest, MALLOC, String::from_iter((0..1500).map(line)));
    let address = guest.call(MALLOC, &[length]);
    Box::new(move |guest| {
        let packed = guest.call(COMPRESS, &[address, length, text, length, 15]);
        assert_eq!(
            guest.call(DECOMPRESS, &[text, length, address, packed]),
            length
        );
        Output::Bytes {
            address,
            length: packed,
        }
    })
}

fn prism(guest: &mut dyn Guest) -> Work {
    let [source, length] = send(guest, "malloc", input!("prism/unit.rb").repeat(600));
    let size = guest.call("pm_buffer_sizeof", &[]);
    let buffer = guest.call("calloc", &[size, 1]);
    guest.call("pm_buffer_init", &[buffer]);
    Box::new(move |guest| {
        guest.call("pm_serialize_parse", &[buffer, source, length, 0]);
        let length = guest.call("pm_buffer_length", &[buffer]);
        Output::Bytes {
            address: guest.call("pm_buffer_value", &[buffer]),
            length,
        }
    })
}

fn harfbuzz(guest: &mut dyn Guest) -> Work {
    const READ_ONLY: i64 = 2;
    const POSITION_BYTES: i64 = 20;
    guest.grow(256);
    let [font, font_length] = send(guest, "malloc", corpus_file("dejavu-sans.ttf"));
    let [text, length] = send(guest, "malloc", input!("harfbuzz/text.txt").repeat(400));
    Box::new(move |guest| {
        let blob = guest.call("hb_blob_create", &[font, font_length, READ_ONLY, 0, 0]);
        let face = guest.call("hb_face_create", &[blob, 0]);
        let font = guest.call("hb_font_create", &[face]);
        let buffer = guest.call("hb_buffer_create", &[]);
        guest.call("hb_buffer_add_utf8", &[buffer, text, length, 0, length]);
        guest.call("hb_buffer_guess_segment_properties", &[buffer]);
        guest.call("hb_shape", &[font, buffer, 0, 0]);
        let length = guest.call("hb_buffer_get_length", &[buffer]) * POSITION_BYTES;
        Output::Bytes {
            address: guest.call("hb_buffer_get_glyph_positions", &[buffer, 0]),
            length,
        }
    })
}

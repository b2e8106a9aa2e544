//! Answers one question with llama.cpp, which runs in a sandbox that sees only the model's folder.

use std::error::Error;
use std::ffi::CString;
use std::io::Write;
use std::path::Path;
use std::time::Instant;

const USAGE: &str = "usage: chat MODEL.gguf QUESTION [THREADS]";
const LONGEST_ANSWER: i32 = 128;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (model, question) = arguments.next().zip(arguments.next()).ok_or(USAGE)?;
    let threads = arguments.next().map_or(Ok(1), |count| count.parse())?;

    let model = Path::new(&model).canonicalize()?;
    let (folder, file) = model.parent().zip(model.file_name()).ok_or(USAGE)?;
    let wasi = llama::Wasi::builder()
        .dir(folder, "/models")
        .stderr(std::io::stderr())
        .build()?;
    let mut llama = llama::Instance::new(wasi)?;
    let path = CString::new(format!("/models/{}", file.display()))?;
    if !llama.load(&path, threads)? {
        return Err(format!("cannot load {}", model.display()).into());
    }

    let prompt = format!("<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n");
    let start = Instant::now();
    let mut token = llama.feed_text(&prompt)?;
    let (asked, reading) = (llama.position()?, start.elapsed());

    let (start, mut answered) = (Instant::now(), 0);
    let mut stdout = std::io::stdout();
    while answered < LONGEST_ANSWER {
        if token < 0 {
            return Err("the question and its answer do not fit the context".into());
        } else if llama.is_end(token)? {
            break;
        }
        stdout.write_all(llama.piece(token)?.as_bytes())?;
        stdout.flush()?;
        token = llama.feed_token(token)?;
        answered += 1;
    }
    eprintln!(
        "\n\nread {asked} tokens at {:.1} a second, wrote {answered} at {:.1}",
        f64::from(asked) / reading.as_secs_f64(),
        f64::from(answered) / start.elapsed().as_secs_f64(),
    );
    Ok(())
}

//! Writing to a console. Rust's streams convert UTF-8 for it, but they keep what is not that, and
//! fail the host's next `println!` with it. So they get only whole characters.

use std::io::{self, Write};
use std::sync::Mutex;

use crate::lock;

/// With the start of a character whose end has not been written yet.
pub struct Console(Mutex<Vec<u8>>);

pub static OUTPUT: Console = Console(Mutex::new(Vec::new()));
pub static ERRORS: Console = Console(Mutex::new(Vec::new()));

impl Console {
    pub fn write(&self, mut stream: impl Write, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(super::SURE_ROOM)];
        let mut unfinished = lock(&self.0);
        let all = [&unfinished[..], bytes].concat();
        let last = all.utf8_chunks().last().map_or(&[][..], |it| it.invalid());
        let may_go_on = std::str::from_utf8(last).is_err_and(|it| it.error_len().is_none());
        let (text, rest) = all.split_at(all.len() - if may_go_on { last.len() } else { 0 });
        *unfinished = rest.into();
        drop(unfinished);
        stream.write_all(String::from_utf8_lossy(text).as_bytes())?;
        stream.flush().map(|()| bytes.len())
    }
}

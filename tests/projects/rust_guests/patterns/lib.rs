#![cfg(feature = "counting")]

type Text = *const u8;

#[unsafe(no_mangle)]
unsafe extern "C" fn count(pattern: Text, pattern_len: usize, text: Text, text_len: usize) -> u32 {
    // SAFETY: the host passes two strings.
    let read =
        |at, len| unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(at, len)) };
    let pattern = read(pattern, pattern_len);
    let Ok(regex) = regex::Regex::new(pattern) else {
        panic!("cannot use `{pattern}`");
    };
    regex.find_iter(read(text, text_len)).count() as u32
}

/// Turns `Front Door!` into `front-door` in place, and returns the new length.
///
/// # Safety
/// `text` must point to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slug(text: *mut u8, len: usize) -> usize {
    // SAFETY: the caller says so.
    let text = unsafe { std::slice::from_raw_parts_mut(text, len) };
    let words = text.split(|byte| !byte.is_ascii_alphanumeric());
    let slug = Vec::from_iter(words.filter(|word| !word.is_empty())).join(&b'-');
    text[..slug.len()].copy_from_slice(&slug.to_ascii_lowercase());
    slug.len()
}

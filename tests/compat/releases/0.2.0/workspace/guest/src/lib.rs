#![cfg(all(feature = "upper", not(feature = "lower")))]

#[unsafe(no_mangle)]
unsafe extern "C" fn shout(text: *mut u8, len: usize) -> usize {
    assert!(len > 0, "nothing to shout");
    // SAFETY: the host passes a slice.
    unsafe { std::slice::from_raw_parts_mut(text, len) }.make_ascii_uppercase();
    len
}

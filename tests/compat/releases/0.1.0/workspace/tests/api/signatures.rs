use std::ffi::{CStr, CString};

use typed::{Buffer, Instance, Trap, TrapKind};

use crate::{kind, Outcome};

type R<T> = Result<T, Trap>;
type I = Instance;

#[test]
fn numbers_keep_their_width_and_sign() -> Outcome {
    let small: fn(&mut I, bool, u8, i8, u16, i16, usize) -> R<(bool, u8, i8, u16, i16, usize)> =
        I::small;
    let wide: fn(&mut I, i32, u32, i64, u64, f32, f64) -> R<(i32, u32, i64, u64, f32, f64)> =
        I::wide;
    let guest = &mut Instance::new()?;
    assert_eq!(
        small(guest, true, 255, -1, 65535, -2, 1 << 31)?,
        (true, 255, -1, 65535, -2, 1 << 31)
    );
    assert_eq!(
        wide(guest, -1, !0, -2, !0, 0.5, 1.5)?,
        (-1, !0, -2, !0, 0.5, 1.5)
    );
    assert_eq!(
        guest.wide_raw(1, -1, 1, -1, 0.0, 0.0)?,
        (1, -1, 1, -1, 0.0, 0.0)
    );
    Ok(())
}

#[test]
fn pointers_are_copied_and_freed() -> Outcome {
    let _: fn(&mut I, &mut [u8], &u8) -> R<()> = I::fill;
    let _: fn(&mut I, Option<&mut [u16; 2]>) -> R<bool> = I::bump;
    let _: fn(&mut I, &str) -> R<String> = I::view_text;
    let _: fn(&mut I, &[[f32; 2]]) -> R<Vec<[f32; 2]>> = I::view_items;
    let _: fn(&mut I, Option<&str>) -> R<Option<String>> = I::view_optional;
    let _: fn(&mut I, String) -> R<String> = I::own_text;
    let _: fn(&mut I, Vec<u32>) -> R<Vec<u32>> = I::own_items;
    let _: fn(&mut I, Option<Vec<u8>>) -> R<Option<Vec<u8>>> = I::own_optional;
    let _: fn(&mut I, &CStr) -> R<CString> = I::view_c;
    let _: fn(&mut I, CString) -> R<CString> = I::own_c;
    let _: fn(&mut I, Option<&CStr>) -> R<Option<CString>> = I::optional_c;
    let _: fn(&mut I, &u64) -> R<u64> = I::view_value;
    let _: fn(&mut I, Option<&[i16; 2]>) -> R<Option<[i16; 2]>> = I::optional_value;

    let mut guest = Instance::new()?;
    let (mut bytes, mut pair) = (vec![0; 3], [1, 2]);
    guest.fill(&mut bytes, &7)?;
    assert!(guest.bump(Some(&mut pair))? && !guest.bump(None)?);
    assert_eq!((bytes, pair), (vec![7; 3], [2, 3]));
    assert_eq!(guest.view_text(&String::from("é"))?, "é");
    assert_eq!(guest.view_items(&[[0.5, 1.0]])?, [[0.5, 1.0]]);
    assert_eq!(
        (guest.view_optional(None)?, guest.view_optional(Some(""))?),
        (None, Some("".into()))
    );
    assert_eq!(guest.own_text("text".into())?, "text");
    assert_eq!(guest.own_items((1..3).collect())?, [1, 2]);
    assert_eq!(
        (
            guest.own_optional(None)?,
            guest.own_optional(Some(vec![1]))?
        ),
        (None, Some(vec![1]))
    );
    assert_eq!(guest.view_c(c"a")?, guest.own_c(c"a".into())?);
    assert_eq!(
        (guest.optional_c(None)?, guest.optional_c(Some(c"b"))?),
        (None, Some(c"b".into()))
    );
    assert_eq!(guest.view_value(&u64::MAX)?, u64::MAX);
    assert_eq!(
        (
            guest.optional_value(None)?,
            guest.optional_value(Some(&[1, -1]))?
        ),
        (None, Some([1, -1]))
    );
    assert_eq!(guest.blocks(), 0);
    Ok(())
}

#[test]
fn a_trap_leaves_nothing_behind() -> Outcome {
    let (mut guest, mut bytes) = (Instance::new()?, [1]);
    assert_eq!(kind(guest.fail(&mut bytes)), TrapKind::Unreachable);
    assert_eq!((bytes, guest.blocks(), guest.top()), ([1], 0, 1024));
    Ok(())
}

#[test]
fn buffers_are_owned() -> Outcome {
    let mut guest = Instance::new()?;
    let words: Buffer = guest.buffer_from(&[1_u16, 2])?;
    let sizes: (i32, usize, bool) = (words.size(), words.len(), words.is_empty());
    assert_eq!(sizes, (4, 4, false));
    assert_eq!(guest.memory().load::<[u16; 2]>(words.address())?, [1, 2]);
    let zeros: Buffer<i32> = guest.buffer_zeroed(8)?;
    guest.free_buffer(words)?;
    drop(zeros);
    let text: i32 = guest.buffer_c_string(String::from("abc"))?.leak();
    assert_eq!((guest.view_c_raw(text)?, guest.blocks()), (text, 1));
    guest.give_back(text)?;
    assert_eq!(kind(guest.buffer_c_string("a\0")), TrapKind::Host);
    assert_eq!(minified::Instance::new(())?.last("abc")?, b'c');
    Ok(())
}

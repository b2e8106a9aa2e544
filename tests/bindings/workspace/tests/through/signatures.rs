use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use typed::{Context, Instance, Trap, TrapKind};

use crate::{Outcome, kind};

struct Panicking;

impl typed::Env for Panicking {
    fn interfere(_: &mut Context<'_, Self>) -> Result<(), Trap> {
        panic!("on purpose")
    }
}

/// Runs `test`, and checks that it leaves the guest's heap and stack as they were.
fn leaves_nothing(test: impl FnOnce(&mut Instance<Panicking>) -> Outcome) -> Outcome {
    let mut instance = Instance::new(Panicking)?;
    test(&mut instance)?;
    assert_eq!((instance.live(), instance.stack_top()?), (0, 1024));
    Ok(())
}

#[test]
fn slices_and_references_are_copied_in_and_out() -> Outcome {
    leaves_nothing(|guest| {
        let mut room = *b"......";
        assert_eq!(guest.copy(&mut room, b"abcd")?, 4);
        assert_eq!(&room, b"abcd..");
        assert_eq!(
            (guest.copy(&mut [], b"")?, guest.copy(&mut [], b"a")?),
            (0, u32::MAX)
        );

        let mut total = 1;
        guest.sum(&[u32::MAX, 1], &mut total, &2)?;
        assert_eq!(total, (2 << 32) + 1);

        let mut pair = [0; 2];
        assert!(guest.store_if(Some(&mut pair))? && !guest.store_if(None)?);
        assert_eq!(pair, [1, 2]);
        Ok(())
    })
}

#[test]
fn numbers_keep_their_sign() -> Outcome {
    leaves_nothing(|guest| {
        assert_eq!(
            guest.widen(-3, u32::MAX, u64::MAX)?,
            (-3, u32::MAX, u64::MAX)
        );
        assert_eq!(guest.widen_raw(1, -1, -1)?, (1, -1, -1));
        assert_eq!(guest.strlen(None)?, u32::MAX as usize);
        assert_eq!(kind(guest.view(16, 1 << 32)), TrapKind::TypeMismatch);
        Ok(())
    })
}

#[test]
fn strings_cross_and_are_freed_by_their_owner() -> Outcome {
    leaves_nothing(|guest| {
        assert!(guest.starts_with("é", 0xc3)? && !guest.starts_with("", 1)?);
        assert_eq!(guest.strlen(Some(c"four"))?, 4);
        assert_eq!(guest.strdup(c"copy")?.as_c_str(), c"copy");
        assert_eq!(guest.same(c"once")?.as_c_str(), c"once");
        assert_eq!(guest.greeting(true)?.as_deref(), Some(c"hello"));
        assert_eq!(guest.greeting(false)?, None);
        assert_eq!(guest.view(17, 3)?, "ell");
        assert_eq!(guest.duplicate(b"\0\xff")?, b"\0\xff");
        assert_eq!(guest.consume("given".to_owned())?, 5);
        Ok(())
    })
}

#[test]
fn none_is_null_and_empty_is_not() -> Outcome {
    leaves_nothing(|guest| {
        assert_eq!(
            (guest.pair_at(16)?, guest.pair_at(0)?),
            (Some(*b"he"), None)
        );
        for text in [None, Some(""), Some("text")] {
            assert_eq!(guest.echo(text)?.as_deref(), text);
        }
        for values in [None, Some(vec![0.5, -1.0])] {
            assert_eq!(guest.round_trip(values.clone())?, values);
        }
        Ok(())
    })
}

#[test]
fn a_bad_result_is_a_trap() -> Outcome {
    leaves_nothing(|guest| {
        assert_eq!(kind(guest.required(false)), TrapKind::NullReference);
        assert_eq!(kind(guest.view(22, 1)), TrapKind::InvalidUtf8);
        assert_eq!(
            kind(guest.view(16, u32::MAX as usize)),
            TrapKind::MemoryOutOfBounds
        );
        Ok(())
    })
}

#[test]
fn a_failing_or_lying_allocator_is_a_trap() -> Outcome {
    leaves_nothing(|guest| {
        assert_eq!(
            kind(guest.copy(&mut [0], &[0; 30_000])),
            TrapKind::OutOfMemory
        );
        guest.set_forced(-2);
        assert_eq!(
            kind(guest.strlen(Some(c"abc"))),
            TrapKind::MemoryOutOfBounds
        );
        assert_eq!(kind(guest.buffer_zeroed(0)), TrapKind::MemoryOutOfBounds);
        Ok(())
    })
}

#[test]
fn a_trap_frees_the_copies_and_restores_the_stack_pointer() -> Outcome {
    leaves_nothing(|guest| {
        let mut bytes = [1, 2];
        assert_eq!(kind(guest.fail(&mut bytes, 0)), TrapKind::Unreachable);
        assert_eq!(bytes, [1, 2]);
        Ok(())
    })
}

#[test]
fn after_a_raw_call_only_reset_restores_the_stack_pointer() -> Outcome {
    leaves_nothing(|guest| {
        assert_eq!(kind(guest.fail_raw(0, 0, 0)), TrapKind::Unreachable);
        assert_eq!(guest.stack_top()?, 1024 - 48);
        Ok(guest.reset()?)
    })
}

#[test]
fn what_a_panic_or_a_deadline_left_is_freed_by_the_next_call() -> Outcome {
    leaves_nothing(|guest| {
        assert!(catch_unwind(AssertUnwindSafe(|| guest.fail(&mut [0], 1))).is_err());
        assert_eq!(guest.live(), 1);
        guest.strlen(Some(c""))?;
        assert_eq!(guest.live(), 0);

        guest.set_deadline(Some(Instant::now() + Duration::from_millis(200)))?;
        assert_eq!(kind(guest.fail(&mut [0], 2)), TrapKind::Interrupted);
        guest.set_deadline(None)?;
        guest.strlen(Some(c""))?;
        Ok(())
    })
}

#[test]
fn buffers_are_owned() -> Outcome {
    leaves_nothing(|guest| {
        let (words, zeros) = (guest.buffer_from(&[1_u16, 2])?, guest.buffer_zeroed(5000)?);
        assert_eq!(
            guest.memory().slice(zeros.address(), zeros.len())?,
            [0; 5000]
        );
        guest.copy_raw(zeros.address(), zeros.size(), words.address(), words.size())?;
        assert_eq!(guest.memory().load::<[u16; 3]>(zeros.address())?, [1, 2, 0]);

        guest.free_buffer(words)?;
        assert_eq!(guest.live(), 1);
        drop(zeros);
        let text = guest.buffer_c_string("abc")?.leak();
        assert_eq!((guest.live(), guest.strlen_raw(text)?), (1, 3));
        assert_eq!(kind(guest.buffer_c_string("a\0b")), TrapKind::Host);
        Ok(guest.free(text)?)
    })
}

#[test]
fn a_buffer_is_never_freed_in_another_instance() -> Outcome {
    leaves_nothing(|guest| {
        let (freed, dropped) = (guest.buffer_zeroed(1)?, guest.buffer_zeroed(1)?);
        guest.reset()?;
        assert_eq!(kind(guest.free_buffer(freed)), TrapKind::ForeignHandle);
        drop(dropped);
        guest.strlen(Some(c""))?;
        Ok(())
    })
}

#[test]
fn cabi_realloc_is_recognised() -> Outcome {
    let mut guest = canonical::Instance::new()?;
    assert_eq!(guest.first(&[u64::MAX, 0])?, u64::MAX);
    assert_eq!((guest.held(), guest.align()), (0, 8));
    Ok(())
}

#[test]
fn a_declared_allocator_serves_a_64_bit_memory() -> Outcome {
    let mut guest = wide::Instance::new()?;
    assert_eq!(guest.last("abc")?, (b'c', 3));
    assert_eq!(guest.held(), 0);
    assert_eq!(guest.buffer_zeroed(2)?.address(), 64_i64);
    Ok(())
}

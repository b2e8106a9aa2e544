use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use shapes::*;

use crate::shapes;

type Step = FnPtr<i32, i32>;

fn kind<T: std::fmt::Debug>(result: Result<T, Trap>) -> TrapKind {
    result.unwrap_err().kind()
}

#[test]
fn a_closure_borrows_for_one_call() -> Result<(), Trap> {
    let (mut values, mut comparisons) = ([3, -1, 2, 0], 0);
    shapes().sort_with(&mut values, 4, |cx, (a, b)| {
        comparisons += 1;
        Ok(a.cast::<i32>().read(cx)? - b.cast::<i32>().read(cx)?)
    })?;
    assert!(values == [-1, 0, 2, 3] && comparisons > 2);
    Ok(())
}

#[test]
fn a_closure_may_lie_in_a_struct() -> Result<(), Trap> {
    let unit = 10;
    let weight = Closures::scope(&mut shapes(), |cx, closures| {
        let weigh = closures.add(|cx, shape: Ptr<Shape>| Ok(shape.read(cx)?.lean() * unit));
        let mut shape = Shape {
            weigh,
            ..Shape::default()
        };
        shape.set_lean(2);
        let last = Allocation::new(cx, shape)?;
        shape.next = last.ptr();
        cx.weigh_all(&shape)
    });
    assert_eq!(weight?, 40);
    Ok(())
}

#[test]
fn a_kept_pointer_never_reaches_another_closure() -> Result<(), Trap> {
    let mut shapes = shapes();
    shapes.remember_with(|_, value| Ok(value))?;
    assert_eq!(kind(shapes.recall(1)), TrapKind::UnknownClosure);
    Closures::scope(&mut shapes, |cx, closures| {
        for _ in 0..1000 {
            closures.add::<Visitor>(|_, value| Ok(value));
        }
        assert_eq!(kind(cx.recall(1)), TrapKind::UnknownClosure);
    });
    let own = shapes.own_visitor()?;
    shapes.remember(own)?;
    assert_eq!(shapes.recall(1)?, -1);
    Ok(())
}

#[test]
fn forgetting_the_scope_does_not_extend_it() -> Result<(), Trap> {
    let mut shapes = shapes();
    Closures::scope(&mut shapes, |cx, closures| {
        let remembered = cx.remember(closures.add(|_, value| Ok(value)));
        #[allow(clippy::forget_non_drop)]
        std::mem::forget(closures);
        remembered
    })?;
    assert_eq!(kind(shapes.recall(1)), TrapKind::UnknownClosure);
    Ok(())
}

#[test]
fn only_a_shared_closure_is_entered_twice() -> Result<(), Trap> {
    Closures::scope(&mut shapes(), |cx, closures| {
        cx.remember(closures.add(|cx, value| cx.recall(value)))?;
        assert_eq!(kind(cx.recall(1)), TrapKind::ClosureReentered);
        cx.remember(closures.add_recursive(|cx, value| match value {
            0 => Ok(1),
            _ => Ok(value * cx.recall(value - 1)?),
        }))?;
        assert_eq!(cx.recall(5)?, 120);
        cx.remember(closures.add_recursive(|cx, value| cx.recall(value)))?;
        assert_eq!(kind(cx.recall(1)), TrapKind::StackOverflow);
        Ok(())
    })
}

#[test]
fn a_panic_ends_the_scope() {
    let mut shapes = shapes();
    let panic = catch_unwind(AssertUnwindSafe(|| {
        Closures::scope(&mut shapes, |cx, closures| {
            cx.remember(closures.add(|_, _| panic!("in a closure")))?;
            cx.recall(1)
        })
    }));
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"in a closure"));
    assert_eq!(kind(shapes.recall(1)), TrapKind::UnknownClosure);
}

#[test]
fn a_kept_closure_lasts_until_its_release_or_a_reset() -> Result<(), Trap> {
    let (mut shapes, shared) = (shapes(), Arc::new(5));
    let adding = |shapes: &mut Instance<_>| {
        let shared = shared.clone();
        let pointer = Closures::keep(shapes, move |_, value: i32| Ok(value + *shared));
        shapes.remember(pointer).map(|()| pointer)
    };
    let pointer = adding(&mut shapes)?;
    assert_eq!(shapes.recall(1)?, 6);
    assert!(Closures::release(&mut shapes, pointer));
    assert!(!Closures::release(&mut shapes, pointer));
    assert_eq!(Arc::strong_count(&shared), 1);

    let pointer = adding(&mut shapes)?;
    shapes.reset().unwrap();
    assert_eq!(Arc::strong_count(&shared), 1);
    shapes.remember(pointer)?;
    assert_eq!(kind(shapes.recall(1)), TrapKind::UnknownClosure);
    Ok(())
}

#[test]
fn a_snapshot_brings_no_closure_back() -> Result<(), Trap> {
    let (mut shapes, unit) = (shapes(), 1);
    let kept = Closures::keep(&mut shapes, move |_, value: i32| Ok(value + unit));
    shapes.remember(kept)?;
    let snapshot = shapes.take_snapshot().unwrap();
    for _ in 0..2 {
        shapes.restore_snapshot(&snapshot).unwrap();
        Closures::keep::<Visitor>(&mut shapes, |_, value| Ok(value));
        assert_eq!(kind(shapes.recall(1)), TrapKind::UnknownClosure);
    }
    Ok(())
}

#[test]
fn a_closure_that_releases_itself_runs_to_its_end() -> Result<(), Trap> {
    let (mut shapes, owned) = (shapes(), String::from("still here"));
    let pointer: Visitor = Closures::keep(&mut shapes, move |cx, own: i32| {
        assert!(Closures::release(cx, Visitor::new(own as u32)));
        Ok(owned.clone().len() as i32)
    });
    shapes.remember(pointer)?;
    assert_eq!(shapes.recall(pointer.index())?, 10);
    assert_eq!(kind(shapes.recall(0)), TrapKind::UnknownClosure);
    Ok(())
}

#[test]
fn a_guest_can_neither_copy_nor_mistype_a_closure() -> Result<(), Trap> {
    let [mut guest, mut other] = [(); 2].map(|()| hostile::Instance::new().unwrap());
    assert_eq!(guest.twice(|_, value| Ok(value * 3), 2)?, 18);
    hostile::Closures::scope(&mut guest, |cx, closures| {
        let step = closures.add::<Step>(|_, value| Ok(value + 1)).index();
        assert_eq!(cx.once(step, 1)?, 2);
        assert_eq!(kind(cx.mistype(step)), TrapKind::IndirectCallTypeMismatch);
        assert_eq!(kind(cx.steal(step)), TrapKind::TableOutOfBounds);
        assert_eq!(cx.grow(step)?, -1);
        assert_eq!(kind(cx.once(1, 1)), TrapKind::TableOutOfBounds);
        assert_eq!(kind(other.once(step, 1)), TrapKind::UnknownClosure);
        Ok(())
    })
}

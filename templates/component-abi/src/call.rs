//! A whole call, in either direction.

use runtime::raw::{self, Access, Keeper};
use runtime::{Global, Trap};

use crate::Result;
use crate::convention::{BUSY, MOST_FLAT_PARAMS, MOST_FLAT_RESULTS};
use crate::cursor::{Bytes, Flat};
use crate::guest::Guest;
use crate::values::{Lift, Lower};

/// An exported function. Exports are given by position.
#[derive(Clone, Copy)]
pub struct Export {
    entry: usize,
    /// It takes what `entry` gave, once the result is read.
    finish: Option<usize>,
    site: u64,
    /// Whether the component has destructors, which may be waiting.
    frees: bool,
}

impl Export {
    #[inline(always)]
    pub const fn new(entry: usize, finish: Option<usize>, site: u64, frees: bool) -> Self {
        Self {
            entry,
            finish,
            site,
            frees,
        }
    }
}

/// `params` is a tuple. All of this lies in the caller's frame, where the runtime finds its stack
/// prepared from one entry to the next.
#[inline(always)]
pub fn call<P: Lower, R: Lift>(instance: &mut impl Access, export: Export, params: P) -> Result<R> {
    if export.frees {
        free_dropped(instance)?;
    }
    let outcome = enter(&mut Guest::new(instance, export.site), export, &params);
    outcome.map_err(|trap| poison(instance, trap))
}

#[inline(always)]
fn enter<P: Lower, R: Lift>(guest: &mut Guest<'_>, export: Export, params: &P) -> Result<R> {
    let mut flat = [0; MOST_FLAT_PARAMS];
    let args = if P::SHAPE.flat <= MOST_FLAT_PARAMS {
        params.lower(guest, &mut Flat::new(&mut flat))?;
        &flat[..P::SHAPE.flat]
    } else {
        let address = guest.allocate(P::SHAPE, 1)?;
        P::lower_list(std::slice::from_ref(params), guest, address)?;
        flat[0] = address.into();
        &flat[..1]
    };
    let word = raw::call_words(&mut guest.instance, export.entry, args)?;
    let result = lift(guest, &mut [word], MOST_FLAT_RESULTS)?;
    guest.end_lending()?;
    if let Some(finish) = export.finish {
        raw::call_words(&mut guest.instance, finish, &[word])?;
    }
    Ok(result)
}

#[inline(always)]
fn lift<T: Lift>(guest: &mut Guest<'_>, flat: &mut [u64], most_flat: usize) -> Result<T> {
    if T::SHAPE.flat <= most_flat {
        return T::lift(guest, &mut Flat::new(flat));
    }
    let cells = guest.source(flat[0] as u32, T::SHAPE, 1)?;
    T::lift(guest, &mut Bytes::new(cells))
}

/// Runs the destructors of the resources that the host has dropped.
#[inline]
pub fn free_dropped(instance: &mut impl Access) -> Result {
    Keeper::run_waiting(instance).map_err(|trap| poison(instance, trap))
}

/// A call that failed on the host's side is as unfinished as one that trapped in the guest.
#[cold]
fn poison(instance: &mut impl Access, trap: Trap) -> Trap {
    let busy = Global::try_from(instance.export_at(BUSY));
    busy.and_then(|it| it.set(instance, 1))
        .err()
        .unwrap_or(trap)
}

/// Answers an import whose arguments are `args`, with `body`, which gets the host.
#[inline]
pub fn import<A: Access, P: Lift, R: Lower>(
    instance: &mut A,
    args: &[i64],
    body: impl FnOnce(&mut A::Host, P) -> Result<R>,
) -> Result<i64> {
    let params = lift_params(&mut Guest::new(instance, args[0] as u64), args)?;
    let result = body(instance.host_mut(), params)?;
    lower_result(&mut Guest::new(instance, args[0] as u64), args, &result)
}

/// The same for a built-in, which is compiled once for all hosts.
#[inline]
pub fn serve<P: Lift, R: Lower>(
    guest: &mut Guest<'_>,
    args: &[i64],
    body: impl FnOnce(&Guest<'_>, P) -> Result<R>,
) -> Result<i64> {
    let params = lift_params(guest, args)?;
    let result = body(guest, params)?;
    lower_result(guest, args, &result)
}

#[inline]
fn lift_params<P: Lift>(guest: &mut Guest<'_>, args: &[i64]) -> Result<P> {
    let mut flat = [0; MOST_FLAT_PARAMS];
    (flat.iter_mut().zip(&args[1..])).for_each(|(word, arg)| *word = *arg as u64);
    let params = lift(guest, &mut flat, MOST_FLAT_PARAMS)?;
    // The guest cannot run again before the host is done with what it borrowed.
    guest.end_lending().map(|()| params)
}

#[inline]
fn lower_result<R: Lower>(guest: &mut Guest<'_>, args: &[i64], result: &R) -> Result<i64> {
    let mut flat = [0; MOST_FLAT_RESULTS];
    if R::SHAPE.flat <= MOST_FLAT_RESULTS {
        result.lower(guest, &mut Flat::new(&mut flat))?;
    } else {
        let cells = guest.target(args[args.len() - 1] as u32, R::SHAPE, 1)?;
        result.lower(guest, &mut Bytes::new(cells))?;
    }
    Ok(flat[0] as i64)
}

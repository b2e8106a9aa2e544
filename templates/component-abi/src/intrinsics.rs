//! What the code between two components asks of the host.

use std::any::Any;

use runtime::raw::Access;

use crate::convention::{Intrinsic, ResourceType, Site};
use crate::guest::Guest;
use crate::tables::{Tables, Target};
use crate::{Result, Violation, text};

/// A string between [`Intrinsic::Transcode`] and [`Intrinsic::PlaceTranscoded`]. Only the guest's
/// allocator runs in between, which cannot call out.
#[derive(Clone, Default)]
struct Transcoded(Vec<u8>);

/// Copies what this crate keeps for an instance, for a snapshot.
#[inline]
pub fn copy_state(state: &dyn Any) -> Option<Box<dyn Any + Send>> {
    runtime::raw::copy_state::<Tables>(state)
        .or_else(|| runtime::raw::copy_state::<Transcoded>(state))
}

/// The number of an intrinsic, by the name that it is imported under.
pub fn intrinsic_named(name: &str) -> Option<usize> {
    Intrinsic::ALL.iter().position(|it| it.1 == name)
}

#[inline(always)]
pub fn intrinsic(instance: &mut impl Access, number: usize, args: &[i64]) -> Result<i64> {
    let word = |at: usize| args.get(at).map_or(0, |it| *it as u64);
    let args = [word(0), word(1), word(2), word(3)];
    // For those that take no site, the first argument is a site's instance.
    let guest = &mut Guest::new(instance, args[0]);
    Ok(run(guest, Intrinsic::ALL[number].0, args)? as i64)
}

#[inline(always)]
fn run(guest: &mut Guest<'_>, intrinsic: Intrinsic, [a, b, c, d]: [u64; 4]) -> Result<u64> {
    let instance = guest.site.instance;
    let representation = |target| match target {
        Target::Guest(representation) => Some(u64::from(representation)),
        Target::Host(_) => None,
    };
    Ok(match intrinsic {
        Intrinsic::Fail => return Err(Violation::ALL[a as usize].0.into()),
        Intrinsic::NewHandle => {
            let target = Target::Guest(c as u32);
            (guest.tables().own(instance, ResourceType(b), target)?).into()
        }
        Intrinsic::Representation => {
            let target = guest.tables().target(instance, ResourceType(b), c as u32)?;
            representation(target).ok_or(Violation::WrongHandleType)?
        }
        Intrinsic::DropHandle => {
            let owned = guest.tables().drop(instance, ResourceType(b), c as u32)?;
            owned.and_then(representation).map_or(0, |it| it + 1)
        }
        Intrinsic::GiveHandle => {
            let (tables, ty) = (guest.tables(), ResourceType(c));
            let target = tables.give_up(instance, ty, d as u32)?;
            tables.own(b as u16, ty, target)?.into()
        }
        Intrinsic::LendHandle => {
            let (tables, ty) = (guest.tables(), ResourceType(c));
            let target = tables.lend(instance, ty, d as u32)?;
            tables.borrow(b as u16, ty, target)?.into()
        }
        Intrinsic::OpenScope => {
            guest.tables().open_scope();
            0
        }
        Intrinsic::CloseScope => guest.tables().close_scope().map(|()| 0)?,
        Intrinsic::CheckUtf8 => text::utf8(guest, b as u32, c as u32).map(|_| 0)?,
        Intrinsic::Transcode => {
            let text = text::decode(guest, c as u32, d as u32)?;
            let (bytes, length) = text::encode(&text, Site::from_bits(b).encoding)?;
            let answer = (bytes.len() as u64) << 32 | u64::from(length);
            *guest.instance.extension() = Transcoded(bytes);
            answer
        }
        Intrinsic::PlaceTranscoded => {
            let Transcoded(bytes) = std::mem::take(guest.instance.extension());
            guest.write(b as u32, &bytes).map(|()| 0)?
        }
    })
}

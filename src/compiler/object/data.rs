//! Joins data segments that lie close together. Go's linker writes up to 100,000 of them, and a
//! program would decode and copy each as it starts.
//!
//! Sound because a memory that the module defines starts as zeros, which is what fills the gaps,
//! and because nothing can look at it between two segments when none of them traps.
//!
//! Declines when any active segment has an imported memory, an offset that is not constant, or an
//! end outside the memory.

use std::borrow::Cow;

use crate::abi::info::{ConstOp, Placement, Segment};
use crate::wasm::Module;

/// Copying this many zeros costs less than another segment.
const WIDEST_GAP: u64 = 128;

pub type Segments<'a> = Vec<Segment<Cow<'a, [u8]>>>;

/// A memory and an offset in it.
type Place = (u32, u64);

pub fn join<'a>(module: &Module<'a>) -> Segments<'a> {
    let unchanged = |segment: &Segment<&'a [u8]>| Segment {
        active: segment.active.clone(),
        contents: segment.contents.into(),
    };
    let Some(pieces) = pieces(module) else {
        return module.data.iter().map(unchanged).collect();
    };
    // Where instructions name segments, each keeps its index. To them an active one is empty.
    let named = module.data.iter().filter(|_| module.names_data);
    let named = named.map(|segment| match segment.active {
        None => unchanged(segment),
        Some(_) => Segment {
            active: None,
            contents: Cow::default(),
        },
    });
    let joined = runs(&pieces).into_iter();
    let joined = joined.map(|((target, offset), bytes)| Segment {
        active: Some(Placement {
            target,
            offset: vec![ConstOp::Bits(offset)],
        }),
        contents: bytes.into(),
    });
    named.chain(joined).collect()
}

/// The active segments in order, unless one of them rules joining out.
fn pieces<'a>(module: &Module<'a>) -> Option<Vec<(Place, &'a [u8])>> {
    let mut pieces = Vec::new();
    for segment in &module.data {
        let Some(place) = &segment.active else {
            continue;
        };
        let (offset, memory) = (
            place.constant_offset()?,
            module.memories[place.target as usize],
        );
        let end = offset.checked_add(segment.contents.len() as u64)?;
        let size = u128::from(memory.minimum) << memory.page_size_log2;
        if place.target < module.imported_memories || u128::from(end) > size {
            return None;
        }
        pieces.push(((place.target, offset), segment.contents));
    }
    Some(pieces)
}

fn runs(pieces: &[(Place, &[u8])]) -> Vec<(Place, Vec<u8>)> {
    let mut extents = Vec::from_iter(pieces.iter().map(|(place, bytes)| (*place, bytes.len())));
    extents.sort_unstable();
    let mut runs = Vec::<(Place, Vec<u8>)>::new();
    for ((memory, offset), len) in extents {
        match runs.last_mut() {
            Some(((last, start), run))
                if *last == memory && offset - *start <= run.len() as u64 + WIDEST_GAP =>
            {
                run.resize(run.len().max((offset - *start) as usize + len), 0);
            }
            _ => runs.push(((memory, offset), vec![0; len])),
        }
    }
    // In the module's order, so that the later of two overlapping segments wins.
    for (place, bytes) in pieces {
        let index = runs.partition_point(|(start, _)| start <= place) - 1;
        let ((_, start), run) = &mut runs[index];
        run[(place.1 - *start) as usize..][..bytes.len()].copy_from_slice(bytes);
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each segment's offset, if it is active and has a constant one, and its bytes.
    fn joined(fields: &str) -> Vec<(Option<u64>, Vec<u8>)> {
        let binary = wat::parse_str(format!("(module {fields})")).unwrap();
        let segments = join(&Module::parse(&binary).unwrap()).into_iter();
        let offset = |place: Placement| place.constant_offset();
        Vec::from_iter(segments.map(|it| (it.active.and_then(offset), it.contents.into())))
    }

    const TWO: &str = r#"(data (i32.const 1) "a") (data (i32.const 3) "b")"#;

    #[test]
    fn joins_and_keeps_the_indices_that_code_names() {
        let run = (Some(1), b"a\0b".to_vec());
        assert_eq!(
            joined(&format!("(memory 1) {TWO}")),
            std::slice::from_ref(&run)
        );
        let named = joined(&format!(
            r#"(memory 1) {TWO} (data "p") (func data.drop 2)"#
        ));
        assert_eq!(
            named,
            [(None, vec![]), (None, vec![]), (None, b"p".to_vec()), run]
        );
    }

    #[test]
    fn declines_when_the_memory_is_not_known_or_a_segment_may_trap() {
        for (before, after) in [
            (r#"(import "" "" (memory 1))"#, ""),
            ("(memory 1)", r#"(data (i32.const 65536) "c")"#),
            (
                r#"(import "" "" (global i32)) (memory 1)"#,
                "(data (global.get 0))",
            ),
        ] {
            let segments = joined(&format!("{before} {TWO} {after}"));
            assert_eq!(
                segments[..2],
                [(Some(1), b"a".to_vec()), (Some(3), b"b".to_vec())]
            );
        }
    }

    #[test]
    fn runs_leave_the_same_memories_as_their_pieces() {
        fn memories<'a>(pieces: impl Iterator<Item = (Place, &'a [u8])>) -> [[u8; 2048]; 2] {
            let mut memories = [[0; 2048]; 2];
            for ((memory, offset), bytes) in pieces {
                memories[memory as usize][offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
            memories
        }
        let mut random = fastrand::Rng::with_seed(0);
        let bytes = Vec::from_iter((0..400).map(|_| random.u8(..)));
        for count in (0..500).map(|round| round % 25) {
            let pieces = Vec::from_iter((0..count).map(|_| {
                let place = (random.u32(..2), random.u64(..1800));
                (place, &bytes[random.usize(..200)..][..random.usize(..200)])
            }));
            let runs = runs(&pieces);
            let joined = runs.iter().map(|(place, bytes)| (*place, &bytes[..]));
            assert_eq!(memories(joined), memories(pieces.into_iter()));
        }
    }
}

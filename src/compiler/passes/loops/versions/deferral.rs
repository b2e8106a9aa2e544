//! Moves the stores of a fast loop's body behind its loads, so that `widen` can pair iterations.
//!
//! Of two that make 32 bytes the higher comes first, which lets them become one with no further proof.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Function, Inst, InstBuilder};

use super::guard::{Builder, Span};
use super::streams::Walk;
use crate::compiler::ir::matching::is_pure;

/// More tests than this would cost a short loop what it gains.
const MOST_TESTS: usize = 4;

pub struct Deferral {
    /// For two streams, the distances from the second to the first at which the order matters.
    hazards: BTreeMap<[usize; 2], Range<i64>>,
}

struct Touch {
    stream: usize,
    bytes: Range<i64>,
    is_store: bool,
}

/// Where a store goes among the others, given its distance from the lowest in its stream.
pub fn rank(stream: usize, distance: i64) -> impl Ord {
    (stream, distance.div_euclid(32), Reverse(distance))
}

/// Moves the `stores` to the end of the body so far, in the order of their [`rank`]s.
pub fn defer(builder: &mut Builder<'_>, mut stores: Vec<(impl Ord, Inst)>) {
    stores.sort_by(|a, b| a.0.cmp(&b.0));
    for (_, store) in stores {
        builder.cursor.func.layout.remove_inst(store);
        builder.cursor.insert_inst(store);
    }
}

impl Deferral {
    /// For a body of several `copies` of the instructions `kept`.
    pub fn plan(func: &Function, walk: &Walk, kept: &[Inst], copies: i64) -> Option<Self> {
        let mut touches = Vec::new();
        for (copy, inst) in (0..copies).flat_map(|copy| kept.iter().map(move |it| (copy, *it))) {
            if let Some(member) = walk.members.get(&inst) {
                let start = member.displacement + copy * walk.streams[member.stream].stride;
                touches.push(Touch {
                    stream: member.stream,
                    bytes: start..start + i64::from(member.access?.bytes),
                    is_store: member.is_store(),
                });
            } else if !is_pure(func, inst) && !walk.is_invariant(func, inst) {
                return None;
            }
        }
        let mut hazards = BTreeMap::new();
        for (position, store) in touches.iter().enumerate().filter(|it| it.1.is_store) {
            let order = |it: &Touch| rank(it.stream, it.bytes.start - walk.lowest_store(it.stream));
            let passed = touches[position + 1..].iter();
            for later in passed.filter(|it| !it.is_store || order(it) < order(store)) {
                let (from, to) = (&store.bytes, &later.bytes);
                let overlap = to.start - from.end + 1..to.end - from.start;
                if store.stream != later.stream {
                    let all = hazards.entry([store.stream, later.stream]);
                    let all = all.or_insert(overlap.clone());
                    *all = all.start.min(overlap.start)..all.end.max(overlap.end);
                } else if overlap.contains(&0) {
                    return None;
                }
            }
        }
        (hazards.len() <= MOST_TESTS).then_some(Self { hazards })
    }

    pub fn require(&self, builder: &mut Builder<'_>, spans: &[Span]) {
        for (&[first, second], distances) in &self.hazards {
            let streams = [first, second].map(|it| &builder.walk.streams[it]);
            if streams[0].stride != streams[1].stride {
                let extents = streams.map(|it| 0..it.extent);
                builder.require_apart([spans[first], spans[second]], extents);
                continue;
            }
            let at = &mut builder.cursor;
            let distance = at.ins().isub(spans[first].first, spans[second].first);
            let past_start = at.ins().iadd_imm_s(distance, -distances.start);
            let length = distances.end - distances.start;
            let is_safe =
                (at.ins()).icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, past_start, length);
            builder.require(is_safe);
        }
    }
}

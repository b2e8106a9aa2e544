//! Places each access relative to the others of its block.

use cranelift_codegen::ir::{Function, Inst, Opcode, Value, types};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::compiler::ir::analysis::{Access, BoundsCheck, least_length, only_reads};
use crate::compiler::ir::build::{Piece, Pieces, coalesce};
use crate::compiler::ir::matching::{
    all_ones, constant, is_pure, only_traps, operands, split_constant,
};
use crate::compiler::ir::{Env, Region};

/// Well inside the guard, so that an access at any known place faults where it should.
const FURTHEST: i64 = 1 << 27;
/// How much may be added to an index that was in bounds. A 32-bit memory must leave that room.
const LARGEST_STEP: u64 = 1 << 16;
const STORES_KEPT: usize = 32;
const ANCHORS_PER_ROOT: usize = 4;

/// An access at `start` bytes from `address`.
#[derive(Clone, Copy)]
pub struct Placed {
    pub access: Access,
    /// Equal for accesses that share their `address`.
    pub anchor: usize,
    pub address: Value,
    pub start: i64,
    /// So many bytes from `address` are known to be accessible when it runs.
    pub proven: i64,
    /// Equal for loads with only reads between them, and for stores with nothing that can be
    /// observed between them. Of two with the same run, the later has the higher `position`.
    pub run: usize,
    pub position: usize,
    pub shared: bool,
}

impl Placed {
    pub fn end(&self) -> i64 {
        self.start + i64::from(self.access.bytes)
    }

    /// Whether other threads could tell if it became part of a wider access.
    pub fn must_stay_whole(&self) -> bool {
        self.shared && self.access.bytes > 1
    }
}

#[derive(Default)]
pub struct Found {
    /// By result.
    pub loads: FxHashMap<Value, Placed>,
    pub stores: Vec<Placed>,
    /// Loads whose bytes are known. They are not among `loads`.
    pub forwarded: Vec<(Access, Pieces)>,
}

/// The first access of a block at some index.
struct Anchor {
    /// What its index adds to the root.
    added: u64,
    address: Value,
    proven: i64,
}

/// A memory, the value to which an index adds a constant, and the bits of that sum that count.
type Root = (u32, Option<Value>, u64);

struct Scanner<'a> {
    env: &'a Env<'a>,
    func: &'a Function,
    anchors: Vec<Anchor>,
    /// This block's anchors.
    by_root: FxHashMap<Root, SmallVec<[usize; ANCHORS_PER_ROOT]>>,
    /// Stores whose bytes only a later one in this list can have changed.
    written: Vec<Placed>,
    load_run: usize,
    store_run: usize,
    position: usize,
    found: Found,
}

pub fn scan(env: &Env<'_>, func: &Function) -> Found {
    let mut scanner = Scanner {
        env,
        func,
        anchors: Vec::new(),
        by_root: FxHashMap::default(),
        written: Vec::new(),
        load_run: 0,
        store_run: 0,
        position: 0,
        found: Found::default(),
    };
    for block in func.layout.blocks() {
        // Clearing would cost each small block the size of the largest.
        if scanner.by_root.capacity() > 64 {
            scanner.by_root = FxHashMap::default();
        }
        scanner.by_root.clear();
        scanner.written.clear();
        for inst in func.layout.block_insts(block) {
            if !is_pure(func, inst) {
                scanner.visit(inst);
            }
        }
    }
    scanner.found
}

impl Scanner<'_> {
    fn visit(&mut self, inst: Inst) {
        let func = self.func;
        self.position += 1;
        let placed = Access::of(self.env, func, inst).and_then(|access| self.place(access));
        let reads = only_reads(func, inst);
        self.load_run += usize::from(!reads);
        match placed {
            Some(load) if reads => {
                self.store_run += 1;
                match self.stored_bytes(&load) {
                    Some(bytes) => self.found.forwarded.push((load.access, bytes)),
                    None => drop(self.found.loads.insert(func.dfg.first_result(inst), load)),
                }
            }
            Some(store) => {
                self.written.retain(|earlier| {
                    earlier.anchor == store.anchor || earlier.access.region != store.access.region
                });
                if self.written.len() == STORES_KEPT {
                    self.written.remove(0);
                }
                self.written.push(store);
                self.found.stores.push(store);
            }
            None if reads => self.store_run += usize::from(!self.is_unobservable(inst)),
            None => {
                self.store_run += 1;
                let elsewhere = !matches!(Region::of(func, inst), None | Some(Region::Memory(_)));
                if !elsewhere && !only_traps(func, inst) {
                    self.written.clear();
                }
            }
        }
    }

    /// Whether a read is of something other than a memory's bytes, or is a check that the last
    /// store's index is known to pass.
    fn is_unobservable(&self, inst: Inst) -> bool {
        if self.func.dfg.insts[inst].opcode().can_load() {
            return !matches!(Region::of(self.func, inst), Some(Region::Memory(_)));
        }
        let passes = || {
            let check = BoundsCheck::of(self.env, self.func, inst)?;
            let memory = self.found.stores.last()?.access.memory;
            let extent = i64::try_from(check.extent_in(self.env, memory)?).ok()?;
            let (anchor, distance) = match constant(self.func, check.index) {
                Some(address) => (self.find(memory, None)?.0, i64::try_from(address).ok()?),
                None => self.find(memory, Some(check.index))?,
            };
            Some(distance.checked_add(extent)? <= self.anchors[anchor].proven)
        };
        passes() == Some(true)
    }

    fn split(&self, memory: u32, index: Option<Value>) -> (Root, u64) {
        let Some(index) = index else {
            return ((memory, None, 0), 0);
        };
        let func = self.func;
        let (mut root, mut added) = split_constant(func, index);
        // Go computes in 64 bits, and cuts an address down again for each access.
        if func.dfg.value_type(index) == types::I32
            && let Some([wide]) = operands(func, root, Opcode::Ireduce)
        {
            let (wide, more) = split_constant(func, wide);
            (root, added) = (wide, added.wrapping_add(more));
        }
        ((memory, Some(root), all_ones(func, index)), added)
    }

    /// An anchor, and how far above its index `index` lies.
    fn find(&self, memory: u32, index: Option<Value>) -> Option<(usize, i64)> {
        let (root @ (.., ones), added) = self.split(memory, index);
        let largest = self.env.memory(memory).maximum_bytes();
        let has_room = |index: &Value| {
            self.func.dfg.value_type(*index) == types::I64 || largest <= (1 << 32) - LARGEST_STEP
        };
        let step = index.filter(has_room).map_or(0, |_| LARGEST_STEP);
        let mut anchors = self.by_root.get(&root)?.iter();
        anchors.find_map(|anchor| {
            let distance = added.wrapping_sub(self.anchors[*anchor].added) & ones;
            (distance <= step).then_some((*anchor, distance as i64))
        })
    }

    fn place(&mut self, access: Access) -> Option<Placed> {
        let ty = self.env.memory(access.memory);
        if !(0..FURTHEST).contains(&access.offset) {
            return None;
        }
        let (address, proven) = match access.index {
            None => (
                access.base,
                least_length(self.env, access.memory).min(FURTHEST as u64) as i64,
            ),
            Some(_) if i64::from(access.spelled.offset) == access.offset => {
                (access.spelled.address, 0)
            }
            Some(_) => return None,
        };
        let (anchor, distance) = self.find(access.memory, access.index).unwrap_or_else(|| {
            let (root, added) = self.split(access.memory, access.index);
            let siblings = self.by_root.entry(root).or_default();
            if siblings.len() == ANCHORS_PER_ROOT {
                siblings.remove(0);
            }
            siblings.push(self.anchors.len());
            self.anchors.push(Anchor {
                added,
                address,
                proven,
            });
            (self.anchors.len() - 1, 0)
        });
        let known = &mut self.anchors[anchor];
        let before = known.proven;
        known.proven = before.max(distance + access.end());
        Some(Placed {
            access,
            anchor,
            address: known.address,
            start: distance + access.offset,
            // One that cannot fault has passed its check.
            proven: access.flags.trap_code().map_or(known.proven, |_| before),
            run: access.stored().map_or(self.load_run, |_| self.store_run),
            position: self.position,
            shared: ty.shared,
        })
    }

    /// The bytes of a load that lies within one store, or that several tile exactly.
    fn stored_bytes(&self, load: &Placed) -> Option<Pieces> {
        let mut sources = SmallVec::<[(&Placed, i64); 16]>::new();
        for byte in load.start..load.end() {
            let covers =
                |it: &&Placed| it.anchor == load.anchor && (it.start..it.end()).contains(&byte);
            sources.push((self.written.iter().rev().find(covers)?, byte));
        }
        let within_one = (sources.iter()).all(|(it, _)| it.position == sources[0].0.position);
        let tiled =
            (sources.iter()).all(|(it, _)| load.start <= it.start && it.end() <= load.end());
        let bytes = sources.iter().map(|(store, byte)| Piece {
            value: store.access.stored().expect("it is a store"),
            from: (byte - store.start) as u32,
            bytes: 1,
        });
        (within_one || tiled).then(|| coalesce(bytes))
    }
}

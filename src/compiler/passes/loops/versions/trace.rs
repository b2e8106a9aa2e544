//! Loops of several blocks whose other paths are all cold.
//!
//! The usual path is copied into one block, which only serves as the fast loop's pattern. The guard
//! shows that every branch on it goes the usual way in all iterations.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, BlockCall, Function, Inst, InstBuilder, Opcode, Value};

use super::guard::Builder;
use super::streams::Walk;
use crate::compiler::ir::analysis::{Linear, edges, few_and_all, has_vectors, terminator};
use crate::compiler::ir::build::{Build, Copier};
use crate::compiler::ir::matching::{comparison, operands};

const MOST_BLOCKS: usize = 12;
const LONGEST_BLOCK: usize = 300;
/// Keeps the growth over all iterations far from wrapping twice.
const STEEPEST: u64 = 1 << 20;

pub struct Trace {
    pub header: Block,
    /// The branch that closes the loop.
    pub latch: Inst,
    /// Each block, with the position of the edge that is taken from it.
    path: Vec<(Block, usize)>,
}

/// The fast loop relies on `moving condition bound`.
pub struct Assumption {
    condition: IntCC,
    moving: Value,
    /// By how much that grows in each iteration.
    slope: i64,
    bound: Value,
}

impl Trace {
    /// Only one with vectors is known to be worth it.
    pub fn from_header(func: &Function, header: Block) -> Option<Self> {
        let (mut path, mut block, pool) = (Vec::new(), header, &func.dfg.value_lists);
        while path.len() < MOST_BLOCKS && !func.layout.is_cold(block) {
            let branch = terminator(func, block);
            let targets = Vec::from_iter(edges(func, branch).iter().map(|it| it.block(pool)));
            let taken = match (func.dfg.insts[branch].opcode(), &targets[..]) {
                (Opcode::Brif, targets) if targets.contains(&header) => {
                    path.push((block, 0));
                    let is_plain = |block| {
                        let mut body = func.layout.block_insts(block).rev().skip(1);
                        few_and_all(&mut body, LONGEST_BLOCK, |it| {
                            !func.dfg.insts[it].opcode().is_call()
                        })
                    };
                    let fits = path.len() > 1
                        && path.iter().any(|it| has_vectors(func, it.0))
                        && path.iter().all(|it| is_plain(it.0));
                    return fits.then_some(Self {
                        header,
                        latch: branch,
                        path,
                    });
                }
                (Opcode::Jump, _) => 0,
                (Opcode::Brif, &[_, other]) if func.layout.is_cold(other) => 0,
                (Opcode::Brif, &[other, _]) if func.layout.is_cold(other) => 1,
                _ => return None,
            };
            path.push((block, taken));
            block = Some(targets[taken]).filter(|next| path.iter().all(|it| it.0 != *next))?;
        }
        None
    }

    /// A loop of one block that nothing enters, and the conditions that are set or not on the way.
    pub fn straighten(&self, func: &mut Function) -> (Block, Vec<(Value, bool)>) {
        let (straight, mut copier) = (func.dfg.make_block(), Copier::default());
        let mut conditions = Vec::new();
        func.layout.append_block(straight);
        copier.copy_params(func, self.header, straight);
        copier.blocks.insert(self.header, straight);
        for &(block, taken) in &self.path {
            let branch = terminator(func, block);
            for inst in Vec::from_iter(func.layout.block_insts(block)) {
                if inst != branch || inst == self.latch {
                    let copy = copier.copy(func, inst);
                    copier.rename(func, copy);
                    func.layout.append_inst(copy, straight);
                }
            }
            if branch != self.latch {
                let flags = func.dfg.inst_args(branch).iter();
                conditions.extend(flags.map(|flag| (copier.value(*flag), taken == 0)));
                pass_arguments(func, &mut copier, edges(func, branch)[taken]);
            }
        }
        (straight, conditions)
    }
}

fn pass_arguments(func: &Function, copier: &mut Copier, edge: BlockCall) {
    let pool = &func.dfg.value_lists;
    let arguments = edge
        .args(pool)
        .filter_map(|it| Some(copier.value(it.as_value()?)));
    let params = func.dfg.block_params(edge.block(pool)).iter().copied();
    let passed = Vec::from_iter(params.zip(arguments));
    copier.values.extend(passed);
}

pub fn remove(func: &mut Function, straight: Block) {
    while let Some(inst) = func.layout.first_inst(straight) {
        func.layout.remove_inst(inst);
    }
    func.layout.remove_block(straight);
}

impl Assumption {
    /// `None` unless it orders an invariant and a number that grows evenly.
    pub fn of(func: &Function, walk: &Walk, flag: Value, is_set: bool) -> Option<Self> {
        let (condition, [moving, bound]) = comparison(func, flag)?;
        let is_order = condition == condition.unsigned()
            && !matches!(condition, IntCC::Equal | IntCC::NotEqual);
        let counted = &walk.counted;
        let slope_of = |term: Value| match operands(func, term, Opcode::Uextend) {
            _ if counted.is_invariant(func, term) => Some(0),
            // The guard shows that an index within a stream does not wrap.
            Some([narrow]) => {
                let index = Linear::of(func, counted.block, narrow);
                let stream = walk.streams.iter().find(|it| {
                    (it.ty, func.dfg.value_type(narrow), &it.index.terms)
                        == (I32, I32, &index.terms)
                        && (0..it.extent).contains(&(index.constant - it.index.constant))
                });
                Some(stream?.stride)
            }
            None => counted.carried.iter().find(|it| it.param == term)?.step,
        };
        if !is_order || func.dfg.value_type(moving) != I64 || !counted.is_invariant(func, bound) {
            return None;
        }
        let mut terms = Linear::of(func, counted.block, moving).terms.into_iter();
        let slope = terms.try_fold(0i64, |slope, (term, factor)| {
            slope.checked_add(slope_of(term)?.checked_mul(factor)?)
        })?;
        (slope.unsigned_abs() <= STEEPEST).then_some(Self {
            condition: if is_set {
                condition
            } else {
                condition.complement()
            },
            moving,
            slope,
            bound,
        })
    }

    /// It holds throughout if it does at both ends, and nothing wraps between them.
    pub fn require(&self, builder: &mut Builder<'_>, iterations: Value) {
        let [first, bound] = [self.moving, self.bound].map(|it| builder.before_loop(it));
        let steps = builder.cursor.add(iterations, -1);
        let growth = builder.cursor.multiply(steps, self.slope);
        let last = builder.cursor.ins().iadd(first, growth);
        let [least, greatest] = if self.slope < 0 {
            [last, first]
        } else {
            [first, last]
        };
        let nearest = match self.condition {
            IntCC::UnsignedLessThan | IntCC::UnsignedLessThanOrEqual => greatest,
            _ => least,
        };
        builder.require_at_most(least, greatest);
        let holds = builder.cursor.ins().icmp(self.condition, nearest, bound);
        builder.require(holds);
    }
}

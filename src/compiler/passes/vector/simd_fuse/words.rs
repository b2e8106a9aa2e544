//! Scalar products of 16-bit numbers, eight at a time, as an unrolled dot product has them.
//!
//! One factor of each is a signed load, or a sum of such, and the eight lie side by side. The other
//! factors are neighbouring loads too, or bytes of a few words.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{I8X16, I16X8, I32, I32X4};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, Value};

use super::terms::addends;
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::{Access, Users, following, only_reads};
use crate::compiler::ir::build::{Build, before, literal, word_dot};
use crate::compiler::ir::matching::{ByteField, byte_field, definition, either_order};

pub const LANES: usize = 8;
/// How many instructions may lie between the first load and the last.
const WIDEST: usize = 512;

pub struct WordDot {
    words: Loads,
    factors: Factors,
}

enum Factors {
    Loaded(Loads),
    Fields(Vec<ByteField>),
}

/// By ascending address, and with the last in the block.
struct Loads(Vec<Access>, Access);

struct Product {
    /// The addend that it is a part of.
    leaf: Value,
    word: Access,
    factor: Value,
}

/// Takes the dot products out of a sum's `leaves`.
pub fn take_dots(
    env: &Env<'_>,
    func: &Function,
    users: &Users,
    leaves: &mut Vec<Value>,
) -> Vec<WordDot> {
    let of_leaf = |leaf: &Value| products(env, func, users, *leaf).into_iter().flatten();
    let mut products = Vec::from_iter(leaves.iter().flat_map(of_leaf));
    products.sort_by_key(|it| (it.word.index, it.word.offset));
    let (mut dots, mut rest) = (Vec::new(), &products[..]);
    while let Some((group, after)) = rest.split_first_chunk::<LANES>() {
        let is_taken = |leaf| group.iter().any(|it| it.leaf == leaf);
        let is_whole = products.iter().filter(|it| is_taken(it.leaf)).count() == LANES;
        match is_whole
            .then(|| WordDot::of(env, func, users, group))
            .flatten()
        {
            Some(dot) => {
                leaves.retain(|leaf| !is_taken(*leaf));
                dots.push(dot);
                rest = after;
            }
            None => rest = &rest[1..],
        }
    }
    dots
}

fn products(env: &Env<'_>, func: &Function, users: &Users, leaf: Value) -> Option<Vec<Product>> {
    let found = either_order(func, leaf, (Opcode::Imul, I32)).filter_map(|[sum, factor]| {
        let words = users
            .is_single(sum)
            .then(|| addends(func, users, sum, I32).0)?;
        let product = |word| {
            Some(Product {
                leaf,
                word: load(env, func, users, word)?,
                factor,
            })
        };
        words.into_iter().map(product).collect::<Option<Vec<_>>>()
    });
    found
        .min_by_key(|it| it[0].word.index)
        .filter(|_| users.is_single(leaf))
}

fn load(env: &Env<'_>, func: &Function, users: &Users, value: Value) -> Option<Access> {
    let access = Access::of(env, func, definition(func, value)?.0)?;
    // With a check before each load, one wide load would gain little.
    let is_alone = users.is_single(value) && !access.flags.notrap();
    let may_tear = env.memory(access.memory).shared;
    (access.bytes == 2 && access.signed && is_alone && !may_tear).then_some(access)
}

impl Loads {
    /// If they lie side by side, and nothing between them could tell that they are one.
    fn of(func: &Function, loads: Vec<Access>) -> Option<Self> {
        let follows = |pair: &[Access]| {
            (pair[0].memory, pair[0].index, pair[0].end())
                == (pair[1].memory, pair[1].index, pair[1].offset)
        };
        let last = |first: &Access| {
            let run = following(func, first.inst)
                .take(WIDEST)
                .take_while(|it| only_reads(func, *it));
            let others = run.filter_map(|inst| loads.iter().find(|it| it.inst == inst));
            others.copied().nth(LANES - 2)
        };
        let last = (loads.windows(2).all(follows)).then(|| loads.iter().find_map(last))??;
        Some(Self(loads, last))
    }

    fn build(&self, func: &mut Function) -> Value {
        let Self(loads, last) = self;
        let mut at = before(func, last.inst);
        let offset = i64::from(last.spelled.offset) + loads[0].offset - last.offset;
        let whole = at
            .ins()
            .load(I16X8, last.flags, last.spelled.address, offset as i32);
        for load in loads {
            at.goto_inst(load.inst);
            at.discard(at.func.dfg.first_result(load.inst));
        }
        whole
    }
}

impl WordDot {
    fn of(env: &Env<'_>, func: &Function, users: &Users, group: &[Product]) -> Option<Self> {
        let loaded = || {
            let loads = group.iter().map(|it| load(env, func, users, it.factor));
            Loads::of(func, loads.collect::<Option<_>>()?).map(Factors::Loaded)
        };
        let fields = group.iter().map(|it| byte_field(func, it.factor));
        let fields = fields
            .collect::<Option<Vec<_>>>()
            .filter(|it| sources(it).len() <= 4);
        Some(Self {
            factors: fields.map(Factors::Fields).or_else(loaded)?,
            words: Loads::of(func, group.iter().map(|it| it.word).collect())?,
        })
    }

    /// Four lanes whose sum is that of the products.
    pub fn build(&self, at: &mut FuncCursor<'_>) -> Value {
        let factors = match &self.factors {
            Factors::Loaded(loads) => loads.build(at.func),
            Factors::Fields(fields) => gather(at, fields),
        };
        let words = self.words.build(at.func);
        word_dot(at, [words, factors])
    }
}

/// The words that hold the fields, and which 32 bits of each.
fn sources(fields: &[ByteField]) -> Vec<(Value, u8)> {
    let mut sources = Vec::from_iter(fields.iter().map(|it| (it.word, it.byte / 4)));
    sources.sort_unstable();
    sources.dedup();
    sources
}

fn gather(at: &mut FuncCursor<'_>, fields: &[ByteField]) -> Value {
    let (sources, mut vector) = (sources(fields), None);
    for (lane, &(word, half)) in (0..).zip(&sources) {
        let word = if half == 0 {
            word
        } else {
            at.ins().ushr_imm_u(word, 32)
        };
        let word = at.resize(word, I32, false);
        vector = Some(match vector {
            Some(vector) => at.ins().insertlane(vector, word, lane),
            None => at.ins().scalar_to_vector(I32X4, word),
        });
    }
    let vector = vector.expect("there is a field");
    let bytes = at.pick(
        vector,
        vector,
        std::array::from_fn::<_, 16, _>(|place| {
            let field = fields[place / 2];
            let lane = sources.partition_point(|it| *it < (field.word, field.byte / 4));
            4 * lane as u8 + field.byte % 4
        }),
    );
    let masks = fields
        .iter()
        .rfold(0, |masks, it| masks << 16 | u128::from(it.mask));
    let masks = literal(at.ins(), I8X16, masks);
    at.binary(Opcode::Band, I16X8, bytes, masks)
}

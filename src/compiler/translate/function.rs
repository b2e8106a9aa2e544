//! The translator's state, and its walk over one body.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{self, Function, InstBuilder, Type, Value, types};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;
use wasmparser::Operator;

use super::control::Frame;
use super::dispatch::Prefix;
use super::fuel::Fuel;
use super::glue;
use super::hidden::Indices;
use super::locals::Local;
use crate::abi::context::Builtin;
use crate::compiler::ir::{Env, Mark, Region, Symbol, ir_type};

/// How often the translator carried out each part of its plan.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub folded_globals: u64,
    pub constant_table_calls: u64,
    pub devirtualized_calls: u64,
    pub dropped_params: u64,
    pub inline_copies: u64,
    pub inlined_calls: u64,
    pub threaded_jumps: u64,
    /// Branches and calls that a profile decided.
    pub profiled: u64,
    pub glue_functions: u64,
    /// Counted by whoever chooses the functions to translate.
    pub dropped_functions: u64,
    pub has_locals_in_frame: bool,
    /// Whether it met an instruction whose results may depend on the CPU variant.
    pub has_relaxed: bool,
    /// Whether a call with a constant index has become a direct one.
    pub knows_table_entry: bool,
}

/// Where a function keeps its locals.
#[derive(Clone, Copy)]
pub(super) enum Locals {
    InRegisters,
    /// Slower to run, and far cheaper to compile when there are very many or they live very long.
    InFrame,
}

pub(super) fn translate_with(
    env: &Env<'_>,
    index: u32,
    locals: Locals,
    indices: Indices,
) -> (Function, Tally) {
    let mut func = Symbol::Function(index).define(env.plan.signature(env.module, index));
    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut func, &mut scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let params = builder.block_params(entry).to_vec();
    let mut translator = Translator {
        env: *env,
        builder,
        context: params[0],
        stack: Vec::new(),
        frames: Vec::new(),
        reachable: true,
        offset: 0,
        prefix: Prefix::Other,
        body: Body::default(),
        locals,
        indices,
        spare_locals: FxHashMap::default(),
        callees: FxHashMap::default(),
        signatures: FxHashMap::default(),
        table_addresses: FxHashMap::default(),
        throw_slots: None,
        watched_write: None,
        fuel: Fuel::default(),
        tally: Tally {
            glue_functions: env.plan.glue.contains_key(&index).into(),
            ..Tally::default()
        },
    };
    translator.push_arguments(index, &params[1..]);
    translator.start_fuel();
    translator.translate_body(index);
    if translator.reachable {
        let results = translator.pop_canonical(translator.stack.len());
        translator.ins().return_(&results);
    }
    let tally = translator.tally;
    translator.builder.finalize(env.isa.frontend_config());
    (func, tally)
}

pub(super) struct Translator<'a> {
    pub env: Env<'a>,
    pub builder: FunctionBuilder<'a>,
    pub context: Value,
    pub stack: Vec<Value>,
    pub frames: Vec<Frame>,
    /// False from an unconditional branch or trap up to the next label that something reaches.
    pub reachable: bool,
    /// Where the current instruction lies in the module.
    pub offset: u32,
    pub prefix: Prefix,
    pub body: Body,
    pub locals: Locals,
    pub indices: Indices,
    /// The locals of finished inlined bodies. SSA construction costs memory for each variable.
    pub spare_locals: FxHashMap<Type, Vec<Local>>,
    pub callees: FxHashMap<Symbol, ir::FuncRef>,
    pub signatures: FxHashMap<u32, ir::SigRef>,
    pub table_addresses: FxHashMap<u32, ir::GlobalValue>,
    pub throw_slots: Option<ir::StackSlot>,
    pub watched_write: Option<super::half_tables::Write>,
    pub fuel: Fuel,
    pub tally: Tally,
}

/// The body being translated: the function's own, or an inlined callee's.
#[derive(Default)]
pub(super) struct Body {
    pub locals: Vec<Local>,
    /// The position in `frames` of the body's own frame, which `return` leaves.
    pub frame: usize,
    /// Where it starts in the module.
    pub offset: u32,
}

impl<'a> Translator<'a> {
    /// Pushes what the function was `passed`, with a zero for each parameter that it was not.
    fn push_arguments(&mut self, index: u32, passed: &[Value]) {
        let (module, dropped) = (self.env.module, self.env.plan.dropped_params(index));
        let mut passed = passed.iter().copied();
        for (position, ty) in module.function_type(index).params.iter().enumerate() {
            let argument = if dropped.contains(position) {
                self.tally.dropped_params += 1;
                self.constant(ir_type(*ty), 0)
            } else {
                passed.next().expect("the signature has the others")
            };
            self.push(argument);
        }
    }

    /// Replaces a function's arguments on the stack with its results.
    pub fn translate_body(&mut self, index: u32) {
        const VALID: &str = "the body was validated";
        let module = self.env.module;
        let (body, ty) = (
            module.body(index).expect("it is defined"),
            module.function_type(index),
        );
        let caller = std::mem::replace(
            &mut self.body,
            Body {
                locals: Vec::new(),
                frame: self.frames.len(),
                offset: module.body_offset(index),
            },
        );
        for argument in self.pop_canonical(ty.params.len()) {
            self.add_local(argument);
        }
        let mut declarations = body.get_locals_reader().expect(VALID);
        for _ in 0..declarations.get_count() {
            let (count, ty) = declarations.read().expect(VALID);
            let zero = self.constant(ir_type(module.val_type(ty)), 0);
            (0..count).for_each(|_| self.add_local(zero));
        }
        self.count_run(self.body.offset);
        self.check_fuel_on_entry(index);
        self.open_body(&ty.results);
        self.prefix = Prefix::Other;
        let mut operators = wasmparser::OperatorsReader::new(declarations.get_binary_reader());
        // Blocks that were opened in unreachable code, and so have no frame.
        let mut dead_depth = 0;
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset().expect(VALID);
            self.offset = offset as u32;
            self.builder.set_srcloc(Mark::At(self.offset).into());
            use Operator::*;
            match operator {
                _ if self.reachable => {
                    self.charge(&operator, &operators);
                    self.instruction(&operator)
                }
                Block { .. } | Loop { .. } | If { .. } | Try { .. } | TryTable { .. } => {
                    dead_depth += 1
                }
                End | Delegate { .. } if dead_depth > 0 => dead_depth -= 1,
                End | Delegate { .. } | Else | Catch { .. } | CatchAll if dead_depth == 0 => {
                    self.instruction(&operator)
                }
                _ => {}
            }
        }
        if self.reachable {
            self.return_fuel();
        }
        for local in std::mem::replace(&mut self.body, caller).locals {
            self.spare_locals.entry(local.ty).or_default().push(local);
        }
    }

    fn instruction(&mut self, operator: &Operator<'_>) {
        let prefix = self.next_prefix(operator);
        let handled = self.variable(operator)
            || self.numeric(operator)
            || self.control(operator)
            || self.load_or_store(operator)
            || self.call(operator)
            || self.global(operator)
            || self.simd(operator)
            || self.bulk(operator)
            || self.table(operator)
            || self.exception(operator)
            || self.atomic(operator)
            || self.relaxed(operator);
        assert!(handled, "{operator:?} is valid but has no translation");
        self.prefix = prefix;
        self.finish_watched_write();
    }

    pub fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.builder.ins()
    }

    /// For code that [`glue`] shares, which adds no branch.
    pub fn cursor(&mut self) -> FuncCursor<'_> {
        self.builder.cursor()
    }

    pub fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Value {
        let isa = self.env.isa;
        let arguments: Vec<Value> = arguments
            .iter()
            .map(|argument| self.widen(*argument))
            .collect();
        glue::call_builtin(&mut self.cursor(), isa, builtin, &arguments)
    }

    /// Reads a field of the context that is fixed at instantiation.
    pub fn context_field(&mut self, ty: Type, offset: i32) -> Value {
        let context = self.context;
        self.ins().load(ty, Region::constant(), context, offset)
    }
}

/// The type of a memory's addresses or of a table's indices.
pub(super) fn index_type(is_64: bool) -> Type {
    if is_64 { types::I64 } else { types::I32 }
}

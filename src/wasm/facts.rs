//! Validates function bodies, and notes on the way what each one does.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use wasmparser::{
    FuncToValidate, FuncValidator, FuncValidatorAllocations, FunctionBody, Operator,
    OperatorsReader, ValidatorResources, WasmFeatures,
};

use super::params::{ParamReads, ParamSet};
use super::parse::blame_gc;
use super::shape::{Depths, Shape};
use super::{CallGraph, Error, FEATURES, Module, limits};

/// The first byte of every vector instruction.
const VECTOR_PREFIX: u8 = 0xfd;

const FEWEST_HANDLERS: u32 = 32;

pub struct Facts {
    /// By function index. An import counts as an indirect tail call that may throw.
    pub functions: Vec<FunctionFacts>,
    pub graph: CallGraph,
    /// The stack pointer, if there is evidence that the module follows C's convention for it.
    pub c_stack_pointer: Option<u32>,
}

#[derive(Default)]
pub struct FunctionFacts {
    pub instructions: u32,
    pub instructions_in_loops: u32,
    pub has_vectors: bool,
    /// Parameters included.
    pub locals: u32,
    /// Those whose argument it cannot see.
    pub unread_params: ParamSet,
    pub shape: Shape,
    pub loops: u32,
    /// Whether a loop holds a `br_table` as large as an interpreter's.
    pub dispatches: bool,
    /// Every direct call, in order.
    pub calls: Vec<Call>,
    pub calls_indirectly: bool,
    pub has_tail_call: bool,
    /// Whether it has the instructions that make a 16-bit index, and those that put a float
    /// from a table in a vector or in memory.
    pub takes_halves: bool,
    pub places_floats: bool,
    pub throws: bool,
    pub catches: bool,
    /// Whether it has no way to return, like an abort routine.
    pub never_returns: bool,
    /// The functions that it names in `ref.func`.
    pub references: BTreeSet<u32>,
    pub global_reads: u32,
    pub globals_written: BTreeSet<u32>,
    /// The tables that it uses other than by `call_indirect` and `table.size`.
    pub tables_accessed: BTreeSet<u32>,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub callee: u32,
    /// Where the instruction lies in the module.
    pub offset: u32,
    pub loop_depth: u32,
}

impl Facts {
    /// The functions that some `ref.func` names.
    pub fn references(&self) -> impl Iterator<Item = u32> {
        (self.functions.iter()).flat_map(|it| it.references.iter().copied())
    }
}

impl Module<'_> {
    pub fn validate_bodies(&self) -> Result<(), Error> {
        self.facts().map(drop)
    }

    pub fn facts(&self) -> Result<&Facts, Error> {
        self.shared_facts().map(|facts| &**facts)
    }

    /// Saves validating the bodies again. `facts` must be those of a module of the same bytes.
    pub fn adopt_facts(&self, facts: Arc<Facts>) {
        self.facts.get_or_init(|| Ok(facts));
    }

    pub fn shared_facts(&self) -> Result<&Arc<Facts>, Error> {
        // Gathered outside the cell: rayon may run another job that asks for it on this thread.
        if self.facts.get().is_none() {
            let gathered = self.gather().map_err(|error| blame_gc(self.bytes, error));
            self.facts.get_or_init(|| gathered.map(Arc::new));
        }
        self.facts
            .get()
            .expect("it was just set")
            .as_ref()
            .map_err(Error::clone)
    }

    fn gather(&self) -> Result<Facts, Error> {
        limits::check(self.count_locals(), limits::MODULE_LOCALS, || {
            "the number of locals in all functions".to_owned()
        })?;
        let scanned: Vec<_> = (0..self.functions.len() as u32)
            .into_par_iter()
            .map(|index| self.scan(index))
            .collect();
        // Sequential, so that the error is the first one whatever the thread count.
        let functions = scanned.into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(Facts {
            graph: CallGraph::new(&functions),
            c_stack_pointer: self.c_stack_pointer(),
            functions,
        })
    }

    /// Leaves it to validation to report a malformed declaration, or too many in one function.
    fn count_locals(&self) -> usize {
        let own = |(body, index): (&FunctionBody<'_>, u32)| {
            let declarations = body.get_locals_reader().into_iter().flatten();
            let declared = declarations
                .map_while(Result::ok)
                .map(|(count, _)| count as usize)
                .sum::<usize>();
            self.function_type(index).params.len() + declared.min(limits::FUNCTION_LOCALS)
        };
        self.bodies
            .iter()
            .zip(self.imported_functions()..)
            .map(own)
            .sum()
    }

    /// For the body of a defined function.
    pub(super) fn validator(
        &self,
        index: u32,
        features: WasmFeatures,
    ) -> FuncValidator<&ValidatorResources> {
        FuncToValidate {
            resources: self.resources.as_ref().expect("they come with a body"),
            index,
            ty: self.declared_types[(index - self.imported_functions()) as usize],
            features,
        }
        .into_validator(FuncValidatorAllocations::default())
    }

    fn scan(&self, index: u32) -> Result<FunctionFacts, Error> {
        let Some(body) = self.body(index) else {
            return Ok(FunctionFacts {
                calls_indirectly: true,
                has_tail_call: true,
                throws: true,
                ..FunctionFacts::default()
            });
        };
        limits::check(body.as_bytes().len(), limits::FUNCTION_BYTES, || {
            format!("the size in bytes of function {index}")
        })?;
        let mut validator = self.validator(index, FEATURES);
        let mut reader = body.get_binary_reader();
        validator.read_locals(&mut reader)?;
        let mut operators = OperatorsReader::new(reader);
        let mut facts = FunctionFacts {
            locals: validator.len_locals(),
            ..FunctionFacts::default()
        };
        // The height of the control stack inside each open loop.
        let mut loops: Vec<u32> = Vec::new();
        let mut leaves = false;
        let mut params = ParamReads::new(self.function_type(index).params.len());
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            let before = validator.control_stack_height();
            let reachable = validator
                .get_control_frame(0)
                .is_some_and(|frame| !frame.unreachable);
            let operands = validator.operand_stack_height() as usize;
            validator.op(offset, &operator)?;
            let height = validator.control_stack_height();
            leaves |= reachable && may_return(&operator, before);
            params.note(&operator, before);
            loops.pop_if(|inside| *inside > height);
            if matches!(operator, Operator::Loop { .. }) {
                loops.push(height);
            }
            facts.note(&operator, offset as u32, loops.len() as u32);
            let after = Depths {
                operands: validator.operand_stack_height() as usize,
                frames: height as usize,
                loops: loops.len(),
            };
            facts.shape.note(&operator, operands, &after);
            facts.has_vectors |= self.bytes[offset as usize] == VECTOR_PREFIX;
        }
        operators.finish()?;
        facts.shape.check(index)?;
        facts.never_returns = !leaves;
        facts.unread_params = params.unread();
        Ok(facts)
    }
}

/// Whether a reachable instruction, with `height` frames open, might leave its function normally.
fn may_return(operator: &Operator<'_>, height: u32) -> bool {
    use Operator::*;
    match operator {
        Return
        | ReturnCall { .. }
        | ReturnCallIndirect { .. }
        | ReturnCallRef { .. }
        | TryTable { .. } => true,
        End => height == 1,
        Br { relative_depth }
        | BrIf { relative_depth }
        | BrOnNull { relative_depth }
        | BrOnNonNull { relative_depth } => relative_depth + 1 == height,
        BrTable { targets } => targets
            .targets()
            .flatten()
            .chain([targets.default()])
            .any(|depth| depth + 1 == height),
        _ => false,
    }
}

impl FunctionFacts {
    fn note(&mut self, operator: &Operator<'_>, offset: u32, loop_depth: u32) {
        use Operator::*;
        self.instructions += 1;
        self.instructions_in_loops += u32::from(loop_depth > 0);

        self.has_tail_call |= matches!(
            operator,
            ReturnCall { .. } | ReturnCallIndirect { .. } | ReturnCallRef { .. }
        );
        match *operator {
            Loop { .. } => self.loops += 1,
            BrTable { ref targets } => {
                self.dispatches |= loop_depth > 0 && targets.len() >= FEWEST_HANDLERS
            }
            Call { function_index } | ReturnCall { function_index } => {
                self.calls.push(self::Call {
                    callee: function_index,
                    offset,
                    loop_depth,
                });
            }
            CallIndirect { .. }
            | ReturnCallIndirect { .. }
            | CallRef { .. }
            | ReturnCallRef { .. } => {
                self.calls_indirectly = true;
            }
            I32Load16U { .. }
            | I64Load16U { .. }
            | V128Load16x4U { .. }
            | I16x8ExtractLaneU { .. }
            | I32x4ExtendLowI16x8U
            | I32x4ExtendHighI16x8U
            | I32Const { value: 0xffff }
            | I64Const { value: 0xffff } => self.takes_halves = true,
            V128Load32Lane { .. }
            | I32x4ReplaceLane { .. }
            | F32x4ReplaceLane { .. }
            | F32Store { .. } => self.places_floats = true,
            Throw { .. } | ThrowRef | Rethrow { .. } => self.throws = true,
            Try { .. } | TryTable { .. } => self.catches = true,
            RefFunc { function_index } => self.references.extend([function_index]),
            GlobalGet { .. } => self.global_reads += 1,
            GlobalSet { global_index } => self.globals_written.extend([global_index]),
            TableGet { table }
            | TableSet { table }
            | TableGrow { table }
            | TableFill { table }
            | TableInit { table, .. } => {
                self.tables_accessed.insert(table);
            }
            TableCopy {
                dst_table,
                src_table,
            } => self.tables_accessed.extend([dst_table, src_table]),
            _ => {}
        }
    }
}

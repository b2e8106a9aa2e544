//! Gives one instance's indices their values in the fused module.

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{ConstExpr, Function, Instruction};
use wasmparser::{FunctionBody, Operator};

use crate::wasm::Error;
use crate::wasm::component::code::Code;
use crate::wasm::component::glue::Numbering;
use crate::wasm::component::link::CoreInstance;

type Renumbered<T = u32> = Result<T, reencode::Error<Infallible>>;

impl From<reencode::Error<Infallible>> for Error {
    fn from(error: reencode::Error<Infallible>) -> Self {
        Self::Unlinkable(error.to_string())
    }
}

#[derive(Clone, Copy)]
pub struct Renumber<'a> {
    pub instance: &'a CoreInstance,
    pub numbering: Numbering,
    pub first_type: u32,
    /// What each global of the fused module starts as.
    pub constants: &'a [Constant],
}

/// One instruction. An expression may read only imported globals, which these are no longer.
#[derive(Clone)]
pub struct Constant(Instruction<'static>);

impl Constant {
    pub fn to_expr(&self) -> ConstExpr {
        ConstExpr::extended([self.0.clone()])
    }

    pub fn push(&self, code: &mut Code) {
        wasm_encoder::Encode::encode(&self.0, &mut code.bytes);
    }
}

pub struct Body {
    pub bytes: Vec<u8>,
    /// Offsets in `bytes`, and in the component, wherever their difference changes.
    pub places: Vec<(u32, u32)>,
    /// The functions that `ref.func` names.
    pub referenced: Vec<u32>,
}

impl Body {
    pub fn generated(function: Function, place: u32) -> Self {
        Self {
            bytes: function.into_raw_body(),
            places: vec![(0, place)],
            referenced: Vec::new(),
        }
    }
}

impl<'a> Renumber<'a> {
    pub fn with<'b>(self, constants: &'b [Constant]) -> Renumber<'b>
    where
        'a: 'b,
    {
        Renumber { constants, ..self }
    }

    pub fn evaluate(mut self, expression: &wasmparser::ConstExpr) -> Renumbered<Constant> {
        use Instruction::{I32Const, I64Const};
        let mut stack = Vec::new();
        for operator in expression.get_operators_reader() {
            let combine = match operator? {
                Operator::I32Add | Operator::I64Add => i64::wrapping_add,
                Operator::I32Sub | Operator::I64Sub => i64::wrapping_sub,
                Operator::I32Mul | Operator::I64Mul => i64::wrapping_mul,
                Operator::End => break,
                other => {
                    stack.push(self.operand(other)?);
                    continue;
                }
            };
            let combined = match (stack.pop(), stack.pop()) {
                (Some(I64Const(b)), Some(I64Const(a))) => I64Const(combine(a, b)),
                (Some(I32Const(b)), Some(I32Const(a))) => {
                    I32Const(combine(a.into(), b.into()) as i32)
                }
                _ => unreachable!("the expression is valid"),
            };
            stack.push(combined);
        }
        Ok(Constant(stack.remove(0)))
    }

    fn operand(&mut self, operator: Operator) -> Renumbered<Instruction<'static>> {
        Ok(match self.instruction(operator)? {
            Instruction::GlobalGet(global) => self.constants[global as usize].0.clone(),
            Instruction::I32Const(it) => Instruction::I32Const(it),
            Instruction::I64Const(it) => Instruction::I64Const(it),
            Instruction::F32Const(it) => Instruction::F32Const(it),
            Instruction::F64Const(it) => Instruction::F64Const(it),
            Instruction::V128Const(it) => Instruction::V128Const(it),
            Instruction::RefNull(it) => Instruction::RefNull(it),
            Instruction::RefFunc(it) => Instruction::RefFunc(it),
            other => unreachable!("{other:?} is not valid in a constant"),
        })
    }

    pub fn body(mut self, body: &FunctionBody) -> Result<Body, Error> {
        let mut function = self.new_function_with_parsed_locals(body)?;
        let (mut places, mut referenced) = (vec![(0, body.range().start as u32)], Vec::new());
        let mut reader = body.get_operators_reader()?;
        while !reader.eof() {
            let place = (
                function.byte_len() as u32,
                reader.original_position() as u32,
            );
            if places
                .last()
                .is_some_and(|last| place.0 - last.0 != place.1 - last.1)
            {
                places.push(place);
            }
            let instruction = self.parse_instruction(&mut reader)?;
            if let Instruction::RefFunc(function) = instruction {
                referenced.push(function);
            }
            function.instruction(&instruction);
        }
        Ok(Body {
            bytes: function.into_raw_body(),
            places,
            referenced,
        })
    }
}

impl Reencode for Renumber<'_> {
    type Error = Infallible;

    fn type_index(&mut self, index: u32) -> Renumbered {
        Ok(self.first_type + index)
    }

    fn function_index(&mut self, index: u32) -> Renumbered {
        Ok((self.numbering).function(self.instance.spaces.funcs[index as usize]))
    }

    fn table_index(&mut self, index: u32) -> Renumbered {
        Ok(self.instance.spaces.tables[index as usize])
    }

    fn memory_index(&mut self, index: u32) -> Renumbered {
        Ok((self.numbering).memory(self.instance.spaces.memories[index as usize]))
    }

    fn global_index(&mut self, index: u32) -> Renumbered {
        Ok(self.instance.spaces.globals[index as usize])
    }

    fn tag_index(&mut self, index: u32) -> Renumbered {
        Ok(self.instance.spaces.tags[index as usize])
    }

    fn element_index(&mut self, index: u32) -> Renumbered {
        Ok(self.instance.first.elements + index)
    }

    fn data_index(&mut self, index: u32) -> Renumbered {
        Ok(self.instance.first.data + index)
    }

    fn const_expr(&mut self, expression: wasmparser::ConstExpr) -> Renumbered<ConstExpr> {
        Ok(self.evaluate(&expression)?.to_expr())
    }
}

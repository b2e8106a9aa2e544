//! Where calls may lead, and what they must pass.

use std::borrow::Cow;
use std::mem::offset_of;

use super::Rules;
use super::references::{Pointee, is_subtype};
use crate::abi::HeapType;
use crate::abi::context::{FuncRef, ImportedFunc};
use crate::compiler::ir::{Stub, Symbol, TableEntry};
use crate::compiler::verify::contract::{Contract, Place};
use crate::compiler::verify::flow::{AREA, Block, Call, Location, Node, Value};
use crate::compiler::verify::op::{Reg, Target};
use crate::compiler::verify::sandbox::Field;
use crate::compiler::verify::values::{Atom, Linear};
use crate::compiler::verify::{Proof, require};

const UNCHECKED: &str = "an indirect call is not through a checked entry or a typed reference";
const WRONG_CONTEXT: &str = "a callee is not given its own context";
pub const WRONG_ARGUMENT: &str = "the runtime is not given what it relies on";
const MISMATCH: &str = "a call does not match its callee's type";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Direct(Symbol),
    /// Some function of a module.
    Guest,
    Host,
    Builtin,
}

#[derive(Clone)]
pub struct Callee<'a> {
    pub kind: Kind,
    pub contract: Cow<'a, Contract>,
}

impl<'a> Rules<'a> {
    pub(super) fn site_of(&self, call: u32) -> &Call {
        &self.values.trace.calls[call as usize]
    }

    pub(super) fn passed(&self, call: u32, register: Reg) -> Value {
        let mut passing = self.sandbox.convention.passing.iter();
        let position = passing.position(|it| *it == register);
        self.site_of(call).registers[position.expect("arguments go nowhere else")]
    }

    pub(super) fn c_argument(&self, call: u32, position: usize) -> Value {
        self.passed(call, self.sandbox.convention.c_arguments[position])
    }

    pub(super) fn is_atom(&mut self, value: Value, atom: Atom) -> bool {
        let form = self.values.form(value);
        self.values.as_atom(&form) == Some(&atom)
    }

    pub(super) fn is_initial(&mut self, value: Value, register: Reg) -> bool {
        self.node(value) == Node::Initial(Location::Register(register))
    }

    pub(super) fn call(&mut self, call: u32) -> Proof {
        let callee = self.callee(call)?;
        let (contract, convention) = (&*callee.contract, self.sandbox.convention);
        let &Call {
            block,
            offset,
            is_tail,
            keeps_context,
            ..
        } = self.site_of(call);
        let popped = 8 * self.site_of(call).stack.len() as i64;
        require(popped == contract.stack_bytes, MISMATCH)?;
        let mut loan = None;
        if let Some((register, bytes)) = contract.area {
            let address = self.values.form(self.passed(call, register));
            let start = self.in_frame(&address).filter(|start| start % 8 == 0);
            loan = Some((start.ok_or("a callee is lent no part of the frame")?, bytes));
        }
        if is_tail {
            require(
                matches!(callee.kind, Kind::Direct(_) | Kind::Guest),
                MISMATCH,
            )?;
            self.hand_over(contract, loan)?;
        } else if let Some(loan) = loan.filter(|_| !self.guesses.loans.contains_key(&offset)) {
            self.guesses.loans.insert(offset, loan);
            return Ok(());
        } else {
            require(self.guesses.loans.get(&offset) == loan.as_ref(), MISMATCH)?;
        }
        if convention.pins_context && keeps_context && !contract.keeps_context {
            self.guesses.leading_out.insert(offset);
            return Err(WRONG_CONTEXT);
        }
        for &(place, heap) in &contract.params {
            let value = match place {
                Place::Register(register) => Some(self.passed(call, register)),
                Place::Stack(offset) => self.site_of(call).stack.get(offset as usize / 8).copied(),
                Place::Area(offset) => self.site_of(call).lent.get(offset as usize / 8).copied(),
            };
            self.require_reference(value.ok_or(MISMATCH)?, heap, block)?;
        }
        self.require_stack_check(call, callee.kind)
    }

    /// A tail call leaves its callee to keep this function's promises.
    fn hand_over(&self, callee: &Contract, loan: Option<(i64, i64)>) -> Proof {
        let (own, convention) = (self.own, self.sandbox.convention);
        let is_same_area = loan == own.area.map(|(_, bytes)| (AREA, bytes));
        let gives = |&(place, wide): &(Place, HeapType)| {
            (callee.results.iter()).any(|it| it.0 == place && is_subtype(it.1, wide))
        };
        require(is_same_area && own.results.iter().all(gives), MISMATCH)?;
        require(own.takes_context && callee.takes_context, MISMATCH)?;
        let is_kept = callee.keeps_context || !own.keeps_context || !convention.pins_context;
        require(is_kept, "the context is not kept")
    }

    /// Finds out what is called, and checks all that this decides but its contract does not say.
    pub(super) fn callee(&mut self, call: u32) -> Proof<Callee<'a>> {
        if let Some(known) = &self.callees[call as usize] {
            return known.clone();
        }
        self.callees[call as usize] = Some(Err(UNCHECKED));
        let found = match self.site_of(call).target {
            Target::Direct(symbol) => self.direct(call, symbol),
            Target::Indirect(code) => self.indirect(call, code),
        };
        let found = found.map(|(kind, contract)| Callee { kind, contract });
        self.callees[call as usize].insert(found).clone()
    }

    fn require_context(&mut self, call: u32, atom: Atom) -> Proof {
        let context = self.passed(call, self.sandbox.convention.context);
        require(self.is_atom(context, atom), WRONG_CONTEXT)
    }

    pub(super) fn is_own_context(&mut self, value: Value) -> bool {
        self.own.takes_context && self.is_initial(value, self.sandbox.convention.context)
    }

    fn require_own_context(&mut self, call: u32) -> Proof {
        let context = self.passed(call, self.sandbox.convention.context);
        require(self.is_own_context(context), WRONG_CONTEXT)
    }

    fn direct(&mut self, call: u32, symbol: Symbol) -> Proof<(Kind, Cow<'a, Contract>)> {
        let mut contract = self.sandbox.contract(symbol)?;
        require(!matches!(symbol, Symbol::Entry(_)), MISMATCH)?;
        if contract.takes_context {
            self.require_own_context(call)?;
        }
        if symbol == Symbol::Stub(Stub::Throw) {
            let arguments = self.sandbox.convention.arguments;
            let tag = self.values.form(self.passed(call, arguments[0]));
            let Some(&Atom::Field(Field::Tag(tag))) = self.values.as_atom(&tag) else {
                return Err(WRONG_ARGUMENT);
            };
            let values = &self.sandbox.module.tag_type(tag).params;
            let slots = Contract::with_slots(arguments[1], values, &[]);
            let contract = contract.to_mut();
            (contract.area, contract.params) = (slots.area, slots.params);
        }
        Ok((Kind::Direct(symbol), contract))
    }

    fn indirect(&mut self, call: u32, code: Value) -> Proof<(Kind, Cow<'a, Contract>)> {
        const CODE: usize = offset_of!(FuncRef, code);
        const HOST: usize = offset_of!(ImportedFunc, host);
        const IMPORTED_CODE: usize = offset_of!(ImportedFunc, code);
        let (sandbox, block) = (self.sandbox, self.site_of(call).block);
        let (module, convention) = (sandbox.module, sandbox.convention);
        let context = self.passed(call, convention.context);
        let form = self.values.form(code);
        let (position, keeps_context) = match self.values.as_atom(&form).ok_or(UNCHECKED)?.clone() {
            Atom::Builtin(offset) => {
                return Ok((Kind::Builtin, Cow::Owned(self.builtin(call, offset)?)));
            }
            Atom::Field(Field::Import(function, HOST)) => {
                require(self.values.range(&form, block).min > 0, UNCHECKED)?;
                return Ok((Kind::Host, Cow::Owned(self.host(call, function)?)));
            }
            Atom::Field(Field::Import(function, IMPORTED_CODE)) => {
                let field = |word| Atom::Field(Field::Import(function, word));
                let host = self.values.intern(field(HOST));
                require(self.values.range(&host, block).max == 0, UNCHECKED)?;
                self.require_context(call, field(offset_of!(ImportedFunc, context)))?;
                (module.functions[function as usize], false)
            }
            Atom::Field(Field::Reference(function, CODE)) => {
                let context = Field::Reference(function, offset_of!(FuncRef, context));
                self.require_context(call, Atom::Field(context))?;
                (module.functions[function as usize], false)
            }
            Atom::Constant(table, offset, 8) => {
                self.require_own_context(call)?;
                let position = self.constant_entry(table, &offset, block);
                let position = position.ok_or(UNCHECKED)?;
                (position, sandbox.constant_tables[&table].keeps_context)
            }
            _ if let Symbol::Entry(position) = self.symbol() => {
                let is_given = self.is_initial(code, convention.c_arguments[0])
                    && self.is_initial(context, convention.c_arguments[1]);
                require(is_given, UNCHECKED)?;
                (position, false)
            }
            _ => (self.referenced(&form, context, block)?, false),
        };
        Ok((
            Kind::Guest,
            Cow::Borrowed(sandbox.guest(position, keeps_context)),
        ))
    }

    fn host(&mut self, call: u32, function: u32) -> Proof<Contract> {
        let (block, ty) = (
            self.site_of(call).block,
            self.sandbox.module.function_type(function),
        );
        let number = self.values.known(self.c_argument(call, 2), 32, block);
        let has_instance = self.is_atom(self.c_argument(call, 0), Atom::Field(Field::Instance));
        require(
            has_instance && number == Some(function.into()),
            WRONG_ARGUMENT,
        )?;
        let slots = self.sandbox.convention.c_arguments[1];
        Ok(Contract::with_slots(slots, &ty.params, &ty.results))
    }

    /// The position of the type of the function whose code lies at this offset in a constant table.
    fn constant_entry(&mut self, table: u32, offset: &Linear, at: Block) -> Option<u32> {
        let known = self.sandbox.constant_tables.get(&table);
        let runs = &known.filter(|table| table.is_whole)?.runs;
        let index = self.values.index(offset, TableEntry::SIZE as i64)?;
        let tag = offset.clone().plus(TableEntry::TYPE);
        let tag = self.values.intern(Atom::Constant(table, tag, 4));
        let checked = self.find_equality(at, 32, |_, a, b| b.as_number().filter(|_| *a == tag));
        if let Some(tag) = checked {
            let position = u32::try_from(tag - 1).ok()?;
            let is_type = (position as usize) < self.sandbox.module.types.len();
            return is_type.then_some(position);
        }
        let range = self.values.range(&index, at);
        let (position, last) = (*runs.get(usize::try_from(range.min).ok()?)?)?;
        (range.max <= last as i128).then_some(position)
    }

    /// The position of the type of the function whose code and context a reference has given.
    fn referenced(&mut self, code: &Linear, context: Value, at: Block) -> Proof<u32> {
        let reference = self.holder(code, offset_of!(FuncRef, code));
        let reference = reference.ok_or(UNCHECKED)?;
        let context = self.values.form(context);
        let is_same = self.holder(&context, offset_of!(FuncRef, context)) == Some(reference);
        require(is_same, WRONG_CONTEXT)?;
        let pointee = self.pointee_of(reference, at);
        let pointee = pointee
            .filter(|it| it.fits(HeapType::Func))
            .ok_or(UNCHECKED)?;
        let checked = self.find_equality(at, 64, |this, found, wanted| {
            let is_its = this.holder(found, offset_of!(FuncRef, type_id))? == reference;
            wanted.as_number().filter(|_| is_its)
        });
        let id = match (checked, pointee) {
            (Some(id), _) => id as u64,
            (None, Pointee::Heap(HeapType::TypedFunc(id))) => id.bits,
            _ => return Err(UNCHECKED),
        };
        self.sandbox.types.get(&id).copied().ok_or(UNCHECKED)
    }
}

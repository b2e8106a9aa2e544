//! Calls into a component instance, from the host or from another, and out of one.

use wasm_encoder::{BlockType, Catch, ValType};

use super::{Call, Task, Way, Writer};
use crate::wasm::component::TypeId;
use crate::wasm::component::code::{Address, Code, Local, Operand};
use crate::wasm::component::convention::{
    Intrinsic, MOST_FLAT_PARAMS, MOST_FLAT_RESULTS, Violation,
};
use crate::wasm::component::link::{Callee, CoreFunc, Func, Lifted, Side};

const I32: &[ValType] = &[ValType::I32];

impl Writer<'_> {
    /// The flags of the instances that a call enters: the callee, and those around it that are not
    /// around the caller too.
    fn entered(&self, callee: u16, caller: Option<u16>) -> Vec<u32> {
        let outwards =
            |from| std::iter::successors(from, |it: &u16| self.linked.parents[*it as usize]);
        let inside = Vec::from_iter(outwards(caller));
        let entered = outwards(Some(callee)).filter(|it| !inside.contains(it));
        entered.map(|it| self.numbering.busy(it)).collect()
    }

    fn enter(&self, code: &mut Code, callee: u16, caller: Option<u16>) {
        for busy in self.entered(callee, caller) {
            code.op().global_get(busy);
            code.fail_if(Violation::CannotEnter);
            code.op().i32_const(1).global_set(busy);
        }
    }

    fn leave(&self, code: &mut Code, callee: u16, caller: Option<u16>) {
        for busy in self.entered(callee, caller) {
            code.op().i32_const(0).global_set(busy);
        }
    }

    fn check_may_leave(&self, code: &mut Code, instance: u16) {
        code.op().global_get(self.numbering.confined(instance));
        code.fail_if(Violation::CannotLeave);
    }

    fn confine(&self, code: &mut Code, instance: u16, is_confined: bool) {
        let confined = self.numbering.confined(instance);
        code.op().i32_const(is_confined.into()).global_set(confined);
    }

    /// Calls a guest's function, and gives its result if it has one.
    fn invoke(
        &mut self,
        code: &mut Code,
        function: CoreFunc,
        args: &[Local],
        (params, results): (&[ValType], &[ValType]),
    ) -> Vec<Local> {
        code.push_as(args, params);
        code.op().call(match self.linked.counts.tags {
            0 => self.numbering.function(function),
            _ => self.function(Task::Guard(function, params.into(), results.into())),
        });
        results.iter().map(|ty| code.keep_as_word(*ty)).collect()
    }

    pub(super) fn guard(&self, callee: CoreFunc, params: &[ValType], results: &[ValType]) -> Code {
        let mut code = Code::new("[catch]".into(), params, results);
        (code.op().block(BlockType::Empty)).try_table(BlockType::Empty, [Catch::All { label: 0 }]);
        (0..params.len() as u32).for_each(|it| _ = code.op().local_get(it));
        (code
            .op()
            .call(self.numbering.function(callee))
            .return_()
            .end())
        .end();
        code.fail(Violation::Exception);
        code
    }

    fn post_return(&mut self, code: &mut Code, lifted: Lifted, call: Call, results: &[Local]) {
        if let Some(function) = lifted.post_return {
            self.confine(code, lifted.side.instance, true);
            self.invoke(code, function, results, (&self.lifted_type(call).1, &[]));
            self.confine(code, lifted.side.instance, false);
        }
    }

    /// Whether the host must read the result before the guest may clean up.
    pub(super) fn finishes_later(&self, lifted: Lifted, call: Call) -> bool {
        let results = self.linked.types.layout(call.results);
        lifted.post_return.is_some() && (results.flat.len() > MOST_FLAT_RESULTS || results.has_own)
    }

    pub(super) fn entry(&mut self, name: String, lifted: Lifted, call: Call) -> Code {
        let (params, results) = self.lifted_type(call);
        let mut code = Code::of_words(format!("[export]{name}"), params.len(), 1);
        let args = Vec::from_iter(0..params.len() as u32);
        self.enter(&mut code, lifted.side.instance, None);
        let results = self.invoke(&mut code, lifted.function, &args, (&params, &results));
        if !self.finishes_later(lifted, call) {
            self.post_return(&mut code, lifted, call, &results);
            self.leave(&mut code, lifted.side.instance, None);
        }
        code.push(
            results
                .first()
                .map_or(Operand::Constant(0), |it| Operand::Local(*it)),
        );
        code
    }

    pub(super) fn finish(&mut self, name: String, lifted: Lifted, call: Call) -> Code {
        let mut code = Code::of_words(format!("[finish]{name}"), 1, 1);
        self.post_return(&mut code, lifted, call, &[0]);
        self.leave(&mut code, lifted.side.instance, None);
        code.op().i64_const(0);
        code
    }

    pub(super) fn allocate(&mut self, side: Side) -> Code {
        let (mut code, align, size) = (Code::of_words("[allocate]".into(), 2, 1), 0, 1);
        code.op().i64_const(0);
        let (zero, realloc) = (
            code.keep(),
            side.realloc.expect("the validator asks for one"),
        );
        self.confine(&mut code, side.instance, true);
        let (args, ty) = ([zero, zero, align, size], (&[ValType::I32; 4][..], I32));
        let address = self.invoke(&mut code, realloc, &args, ty)[0];
        self.confine(&mut code, side.instance, false);
        self.check_range(
            &mut code,
            side,
            address,
            Operand::Local(size),
            Operand::Local(align),
        );
        code.op().local_get(address);
        code
    }

    pub(super) fn allocate_argument(&mut self, side: Side) -> Code {
        let mut code = Code::of_words("[allocate argument]".into(), 2, 1);
        self.enter(&mut code, side.instance, None);
        let allocate = self.function(Task::Allocate(side));
        code.op().local_get(0).local_get(1).call(allocate);
        self.leave(&mut code, side.instance, None);
        code
    }

    pub(super) fn lower(&mut self, func: &Func, side: Side) -> Code {
        let call = self.call_of(&func.signature);
        let (params, results) = self.lowered_type(call);
        let mut code = Code::new("[lower]".into(), &params, &results);
        self.check_may_leave(&mut code, side.instance);
        let args = code.params_as_words();
        let words = match func.callee {
            Callee::Lifted(lifted) => self.call_across(&mut code, side, lifted, call, &args),
            Callee::Host(number) => {
                code.push(Operand::Constant(self.site(side, Some(Task::Allocate))));
                args.iter().for_each(|it| _ = code.op().local_get(*it));
                code.op().call(Intrinsic::ALL.len() as u32 + number);
                vec![code.keep()]
            }
        };
        code.push_as(&words, &results);
        code
    }

    /// Both ends have the same types, so flat values stay flat and those in memory stay there.
    fn call_across(
        &mut self,
        code: &mut Code,
        caller: Side,
        lifted: Lifted,
        call: Call,
        args: &[Local],
    ) -> Vec<Local> {
        let (callee, (params, results)) = (lifted.side, self.lifted_type(call));
        let [there, back] = [(caller, callee), (callee, caller)].map(|(from, to)| Way { from, to });
        let lends = self.linked.types.layout(call.params).has_borrow;
        self.enter(code, callee.instance, Some(caller.instance));
        if lends {
            code.intrinsic(Intrinsic::OpenScope, &[]).drop();
        }
        let mut given = args[..params.len()].to_vec();
        if self.flat(call.params, MOST_FLAT_PARAMS).is_some() {
            self.convert(code, call.params, &given, there);
        } else {
            let from = self.checked(code, caller, args[0], call.params);
            let shape = self.linked.types.layout(call.params).shape;
            let size = Operand::Constant(shape.size as u64);
            let to = self.allocated(code, callee, shape.align, size);
            self.copy(code, call.params, from, to, there);
            given[0] = to.base;
        }
        let returned = self.invoke(code, lifted.function, &given, (&params, &results));
        let mut converted = Vec::new();
        if self.flat(call.results, MOST_FLAT_RESULTS).is_some() {
            // The function that cleans up gets them as they were.
            for word in &returned {
                code.op().local_get(*word);
                converted.push(code.keep());
            }
            self.convert(code, call.results, &converted, back);
        } else {
            let from = self.checked(code, callee, returned[0], call.results);
            let to = self.checked(code, caller, args[params.len()], call.results);
            self.copy(code, call.results, from, to, back);
        }
        if lends {
            code.intrinsic(Intrinsic::CloseScope, &[]).drop();
        }
        self.post_return(code, lifted, call, &returned);
        self.leave(code, callee.instance, Some(caller.instance));
        converted
    }

    /// An address that a guest gave for a value of this type.
    fn checked(&self, code: &mut Code, side: Side, address: Local, ty: TypeId) -> Address {
        let shape = self.linked.types.layout(ty).shape;
        let [size, align] = [shape.size, shape.align].map(|it| Operand::Constant(it as u64));
        self.check_range(code, side, address, size, align);
        self.address(side, address)
    }

    /// Leaves the intrinsic's result on the stack. The function's one parameter is its last argument.
    fn on_handles(&self, code: &mut Code, which: Intrinsic, instance: u16, resource: TypeId) {
        let word = Operand::Local(code.params_as_words()[0]);
        let instance = Operand::Constant(instance.into());
        code.intrinsic(which, &[instance, self.resource_type(resource), word]);
    }

    pub(super) fn resource_new(&self, instance: u16, resource: TypeId) -> Code {
        let mut code = Code::new("[resource.new]".into(), I32, I32);
        self.check_may_leave(&mut code, instance);
        self.on_handles(&mut code, Intrinsic::NewHandle, instance, resource);
        code.op().i32_wrap_i64();
        code
    }

    pub(super) fn resource_rep(&self, instance: u16, resource: TypeId) -> Code {
        let mut code = Code::new("[resource.rep]".into(), I32, I32);
        self.on_handles(&mut code, Intrinsic::Representation, instance, resource);
        code.op().i32_wrap_i64();
        code
    }

    pub(super) fn resource_drop(&mut self, instance: u16, resource: TypeId) -> Code {
        let mut code = Code::new("[resource.drop]".into(), I32, &[]);
        self.check_may_leave(&mut code, instance);
        self.on_handles(&mut code, Intrinsic::DropHandle, instance, resource);
        let due = code.keep();
        if self.destructor(resource).is_some() {
            code.op().local_get(due).i64_eqz().br_if(0);
            (code.op().local_get(due).i64_const(1).i64_sub()).local_set(due);
            self.run_destructor(&mut code, resource, due, Some(instance));
        }
        code
    }

    pub(super) fn destroy(&mut self, resource: TypeId) -> Code {
        let mut code = Code::of_words("[destroy]".into(), 1, 1);
        self.run_destructor(&mut code, resource, 0, None);
        code.op().i64_const(0);
        code
    }

    fn run_destructor(&mut self, code: &mut Code, ty: TypeId, object: Local, caller: Option<u16>) {
        if let Some((owner, destructor)) = self.destructor(ty) {
            self.enter(code, owner, caller);
            self.invoke(code, destructor, &[object], (I32, &[]));
            self.leave(code, owner, caller);
        }
    }
}

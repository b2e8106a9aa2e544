//! Carries values from one component instance to another, and checks them on the way.

use std::collections::BTreeMap;

use wasm_encoder::BlockType;

use super::{Task, Way, Writer};
use crate::wasm::component::code::{Address, Code, Local, Operand};
use crate::wasm::component::convention::{Encoding, Intrinsic, MOST_BYTES, Shape, Violation};
use crate::wasm::component::link::Side;
use crate::wasm::component::{Type, TypeId};

impl Writer<'_> {
    pub(super) fn address(&self, side: Side, base: Local) -> Address {
        Address::new(self.numbering.memory(side.memory), base)
    }

    pub(super) fn resource_type(&self, resource: TypeId) -> Operand {
        let ty = self.linked.types[resource].resource_type();
        Operand::Constant(ty.expect("the validator has checked its sort").0)
    }

    fn shape(&self, ty: TypeId) -> Shape {
        self.linked.types.layout(ty).shape
    }

    pub(super) fn check_range(
        &self,
        code: &mut Code,
        side: Side,
        address: Local,
        size: Operand,
        align: Operand,
    ) {
        (code
            .push(align)
            .i64_const(1)
            .i64_sub()
            .local_get(address)
            .i64_and())
        .i32_wrap_i64();
        code.fail_if(Violation::Unaligned);
        let page_size_log2 = self.linked.page_size_log2[side.memory as usize];
        code.push(size).local_get(address).i64_add();
        (code.op().memory_size(self.numbering.memory(side.memory))).i64_extend_i32_u();
        (code.op().i64_const(page_size_log2.into()).i64_shl()).i64_gt_u();
        code.fail_if(Violation::OutOfBounds);
    }

    pub(super) fn allocated(
        &mut self,
        code: &mut Code,
        side: Side,
        align: usize,
        size: Operand,
    ) -> Address {
        code.op().i64_const(align as i64);
        code.push(size).call(self.function(Task::Allocate(side)));
        self.address(side, code.keep())
    }

    /// Changes a value's flat `words` in place. One that a variant has widened may have stray bits.
    pub(super) fn convert(&mut self, code: &mut Code, ty: TypeId, words: &[Local], way: Way) {
        let definition = self.linked.types[ty].clone();
        if let Some(fields) = definition.fields() {
            let mut rest = words;
            for field in fields {
                let own;
                (own, rest) = rest.split_at(self.shape(field).flat);
                self.convert(code, field, own, way);
            }
            return;
        }
        let word = words[0];
        match definition {
            Type::Unsigned(64) | Type::Signed(64) | Type::Float(64) => {}
            Type::Unsigned(bits) | Type::Float(bits) => code.mask(word, bits.into()),
            Type::Signed(bits) => {
                let unused = 64 - i64::from(bits);
                code.op().local_get(word).i64_const(unused).i64_shl();
                code.op().i64_const(unused).i64_shr_s().local_set(word);
                code.mask(word, 32);
            }
            Type::Flags(names) => code.mask(word, names.len()),
            Type::Bool => {
                code.op().local_get(word).i32_wrap_i64().i32_const(0);
                code.op().i32_ne().i64_extend_i32_u().local_set(word);
            }
            Type::Char => {
                // This moves the surrogates below zero.
                code.mask(word, 32);
                code.op().local_get(word).i64_const(0xd800).i64_xor();
                (code
                    .op()
                    .i64_const(0x800)
                    .i64_sub()
                    .i64_const(0x11_0000 - 0x800))
                .i64_ge_u();
                code.fail_if(Violation::InvalidChar);
            }
            Type::Enum(cases) => check_discriminant(code, word, cases.len()),
            Type::Own(resource) | Type::Borrow(resource) => {
                let which = match definition {
                    Type::Own(_) => Intrinsic::GiveHandle,
                    _ => Intrinsic::LendHandle,
                };
                let [from, to] = [way.from, way.to].map(|it| Operand::Constant(it.instance.into()));
                let args = [from, to, self.resource_type(resource), Operand::Local(word)];
                code.intrinsic(which, &args).local_set(word);
            }
            Type::String => self.through(code, Task::String(way), words),
            Type::List(item) => self.through(code, Task::List(item, way), words),
            _ => self.through(code, Task::Variant(ty, way), words),
        }
    }

    fn through(&mut self, code: &mut Code, task: Task, words: &[Local]) {
        words.iter().for_each(|it| _ = code.op().local_get(*it));
        code.op().call(self.function(task));
        (words.iter().rev()).for_each(|it| _ = code.op().local_set(*it));
    }

    /// Writes `arm` once for each type of payload, and runs the one that `discriminant` picks.
    fn switch(
        &mut self,
        code: &mut Code,
        discriminant: Local,
        cases: &[Option<TypeId>],
        arm: impl Fn(&mut Self, &mut Code, Option<TypeId>),
    ) {
        check_discriminant(code, discriminant, cases.len());
        let mut arms = BTreeMap::from_iter(cases.iter().map(|it| (*it, 0)));
        (arms.values_mut().zip(0..)).for_each(|(label, depth)| *label = depth);
        (0..=arms.len()).for_each(|_| _ = code.op().block(BlockType::Empty));
        let labels = cases.iter().map(|it| arms[it]);
        (code.op().local_get(discriminant).i32_wrap_i64()).br_table(labels, 0);
        for (payload, label) in &arms {
            code.op().end();
            arm(self, code, *payload);
            code.op().br(arms.len() as u32 - 1 - label);
        }
        code.op().end();
    }

    pub(super) fn variant(&mut self, ty: TypeId, way: Way) -> Code {
        let words = Vec::from_iter(0..self.shape(ty).flat as u32);
        let mut code = Code::of_words("[variant]".into(), words.len(), words.len());
        let cases = self.linked.types[ty].cases().unwrap_or_default();
        self.switch(&mut code, words[0], &cases, |this, code, payload| {
            let (used, unused) = words[1..].split_at(payload.map_or(0, |it| this.shape(it).flat));
            if let Some(payload) = payload {
                this.convert(code, payload, used, way);
            }
            (unused.iter()).for_each(|it| _ = code.op().i64_const(0).local_set(*it));
        });
        words.iter().for_each(|it| _ = code.op().local_get(*it));
        code
    }

    /// Both places are known to have room for the value.
    pub(super) fn copy(
        &mut self,
        code: &mut Code,
        ty: TypeId,
        from: Address,
        to: Address,
        way: Way,
    ) {
        let (layout, definition) = (self.linked.types.layout(ty), &self.linked.types[ty]);
        let Shape { size, flat, .. } = layout.shape;
        let has_parts = matches!(
            definition,
            Type::Record(_)
                | Type::Tuple(_)
                | Type::Variant(_)
                | Type::Option(_)
                | Type::Result(..)
        );
        if !has_parts {
            let step = size / flat;
            let words = Vec::from_iter((0..flat).map(|it| code.load(from.plus(it * step), step)));
            self.convert(code, ty, &words, way);
            (words.iter().zip(0..)).for_each(|(it, at)| code.store(to.plus(at * step), step, *it));
        } else if layout.is_plain {
            code.copy_bytes(from, to, Operand::Constant(size as u64));
        } else {
            code.push_address(from);
            code.push_address(to)
                .call(self.function(Task::Copy(ty, way)));
        }
    }

    pub(super) fn copy_parts(&mut self, ty: TypeId, way: Way) -> Code {
        let mut code = Code::of_words("[copy]".into(), 2, 0);
        let (from, to) = (self.address(way.from, 0), self.address(way.to, 1));
        if let Some(cases) = self.linked.types[ty].cases() {
            let (size, at) = (Shape::discriminant(cases.len()).size, self.shape(ty).align);
            let discriminant = code.load(from, size);
            code.store(to, size, discriminant);
            self.switch(&mut code, discriminant, &cases, |this, code, payload| {
                if let Some(payload) = payload {
                    this.copy(code, payload, from.plus(at), to.plus(at), way);
                }
            });
        }
        let mut end = 0usize;
        for field in self.linked.types[ty].fields().unwrap_or_default() {
            let at = end.next_multiple_of(self.shape(field).align);
            self.copy(&mut code, field, from.plus(at), to.plus(at), way);
            end = at + self.shape(field).size;
        }
        code
    }

    pub(super) fn list(&mut self, item: TypeId, way: Way) -> Code {
        let (mut code, address, count) = (Code::of_words("[list]".into(), 2, 2), 0, 1);
        let shape = self.shape(item);
        [address, count]
            .into_iter()
            .for_each(|it| code.mask(it, 32));
        (code.op().local_get(count).i64_const(shape.size as i64)).i64_mul();
        let left = code.keep();
        let (size, align) = (Operand::Local(left), Operand::Constant(shape.align as u64));
        self.check_range(&mut code, way.from, address, size, align);
        code.push(size).i64_const(MOST_BYTES as i64).i64_gt_u();
        code.fail_if(Violation::TooLarge);
        let from = self.address(way.from, address);
        let to = self.allocated(&mut code, way.to, shape.align, size);
        code.op().local_get(to.base).local_get(count);
        if self.linked.types.layout(item).is_plain {
            code.copy_bytes(from, to, size);
            return code;
        }
        code.op().block(BlockType::Empty).loop_(BlockType::Empty);
        code.op().local_get(left).i64_eqz().br_if(1);
        self.copy(&mut code, item, from, to, way);
        let step = shape.size as i64;
        for (local, step) in [(from.base, step), (to.base, step), (left, -step)] {
            (code.op().local_get(local).i64_const(step).i64_add()).local_set(local);
        }
        code.op().br(0).end().end();
        code
    }

    pub(super) fn string(&mut self, way: Way) -> Code {
        let (mut code, address, length) = (Code::of_words("[string]".into(), 2, 2), 0, 1);
        [address, length]
            .into_iter()
            .for_each(|it| code.mask(it, 32));
        let [from, to] = [way.from, way.to].map(|it| Operand::Constant(self.site(it, None)));
        let [start, size] = [address, length].map(Operand::Local);
        let target = if [way.from.encoding, way.to.encoding] == [Encoding::Utf8; 2] {
            (code.intrinsic(Intrinsic::CheckUtf8, &[from, start, size])).drop();
            let target = self.allocated(&mut code, way.to, 1, size);
            code.copy_bytes(self.address(way.from, address), target, size);
            target
        } else {
            code.intrinsic(Intrinsic::Transcode, &[from, to, start, size]);
            code.op().local_tee(length).i64_const(32).i64_shr_u();
            let size = Operand::Local(code.keep());
            code.mask(length, 32);
            let target = self.allocated(&mut code, way.to, way.to.encoding.align(), size);
            let args = [to, Operand::Local(target.base)];
            code.intrinsic(Intrinsic::PlaceTranscoded, &args).drop();
            target
        };
        code.op().local_get(target.base).local_get(length);
        code
    }
}

fn check_discriminant(code: &mut Code, discriminant: Local, cases: usize) {
    code.mask(discriminant, 32);
    (code.op().local_get(discriminant).i64_const(cases as i64)).i64_ge_u();
    code.fail_if(Violation::InvalidDiscriminant);
}

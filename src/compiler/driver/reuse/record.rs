//! A finished function as bytes, with the functions and the offsets in the module that it names
//! given by their places in its key's [`Scope`].

use cranelift_codegen::binemit::Reloc;

use super::key::Scope;
use crate::abi::code::{Handler, Site};
use crate::abi::wire::Wire;
use crate::compiler::driver::variants::{Finished, Origin};
use crate::compiler::driver::{PASSES, pass_names};
use crate::compiler::ir::Symbol;
use crate::compiler::lower::code::{Code, Relocation};
use crate::compiler::lower::unwind::{FrameChange, Unwind};
use crate::compiler::lower::{Fallback, stack::Unchecked};

/// All that either architecture uses for what lies in the same library.
const RELOCATIONS: [Reloc; 9] = {
    use Reloc::*;
    [
        X86CallPCRel4,
        X86PCRel4,
        X86GOTPCRel4,
        X86CallPLTRel4,
        Arm64Call,
        Aarch64AdrPrelPgHi21,
        Aarch64AddAbsLo12Nc,
        Aarch64AdrGotPage21,
        Aarch64Ld64GotLo12Nc,
    ]
};

/// Pairs each body's offset in the module with the one that it has if all are laid end to end.
/// The offsets that stand for no instruction stay as they are.
fn body_starts(scope: &Scope<'_>) -> Vec<(u32, u32)> {
    let mut next = Site::CALL_OF_PART + 1;
    let starts = scope.bodies.iter().map(|function| {
        let body = scope.module.body(*function).expect("it is defined").range();
        let own = next;
        next += (body.end - body.start) as u32;
        (body.start as u32, own)
    });
    [(0, 0)].into_iter().chain(starts).collect()
}

/// `starts` ascend by their first.
fn moved(starts: &[(u32, u32)], offset: u32) -> u32 {
    let (from, to) = starts[starts.partition_point(|it| it.0 <= offset) - 1];
    offset - from + to
}

fn renamed(symbol: Symbol, mut rename: impl FnMut(u32) -> u32) -> Symbol {
    match symbol {
        Symbol::Function(index) => Symbol::Function(rename(index)),
        Symbol::Part { parent, number } => Symbol::Part {
            parent: rename(parent),
            number,
        },
        other => other,
    }
}

/// `None` if it rests on a function that its key knows nothing of.
pub fn write(finished: &Finished, scope: &Scope<'_>) -> Option<Vec<u8>> {
    let Finished {
        code,
        recompiled,
        rewrites,
        fallbacks,
        origin,
        knows_table_entry,
    } = finished;
    let mut starts = body_starts(scope);
    starts.sort_unstable();
    let bytes = code.iter().flatten().map(|(code, _)| code.bytes.len());
    let mut writer = Writer {
        out: Vec::with_capacity(3 * bytes.sum::<usize>() / 2),
        scope,
        starts,
        is_within_scope: !knows_table_entry,
    };
    writer.numbers([*recompiled as u32, *origin as u32]);
    writer.list(rewrites, |writer, (pass, count)| {
        writer.position(pass_names(), *pass);
        count.put(&mut writer.out);
    });
    writer.list(fallbacks, |writer, it| writer.numbers([*it as u32]));
    let own = if *origin == Origin::Shared {
        1
    } else {
        code.len()
    };
    writer.list(&code[..own], |writer, code| writer.list(code, Writer::code));
    writer.is_within_scope.then_some(writer.out)
}

pub fn read(record: &[u8], scope: &Scope<'_>) -> Finished {
    let starts = body_starts(scope).into_iter();
    let mut reader = Reader {
        input: record,
        scope,
        starts: starts.map(|(in_module, own)| (own, in_module)).collect(),
    };
    let (recompiled, origin) = (reader.index(), Origin::ALL[reader.index()]);
    let rewrites = reader.list(|reader| (PASSES[reader.index()].name, reader.take()));
    let fallbacks = reader.list(|reader| Fallback::ALL[reader.index()]);
    let mut code = reader.list(|reader| reader.list(Reader::code));
    if origin == Origin::Shared {
        code.extend_from_within(..);
    }
    Finished {
        code,
        recompiled,
        rewrites,
        fallbacks,
        origin,
        knows_table_entry: false,
    }
}

struct Writer<'a> {
    out: Vec<u8>,
    scope: &'a Scope<'a>,
    starts: Vec<(u32, u32)>,
    is_within_scope: bool,
}

impl Writer<'_> {
    fn numbers<const N: usize>(&mut self, numbers: [u32; N]) {
        numbers.iter().for_each(|it| it.put(&mut self.out));
    }

    fn position<T: PartialEq>(&mut self, all: impl IntoIterator<Item = T>, one: T) {
        let position = all.into_iter().position(|it| it == one);
        self.numbers([position.expect("the list is complete") as u32]);
    }

    fn list<I>(&mut self, items: I, mut write: impl FnMut(&mut Self, I::Item))
    where
        I: IntoIterator<IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        self.numbers([items.len() as u32]);
        items.for_each(|item| write(self, item));
    }

    fn symbol(&mut self, symbol: Symbol) {
        let name = renamed(symbol, |function| {
            let number = self.scope.numbers.get(&function);
            self.is_within_scope &= number.is_some();
            number.copied().unwrap_or_default()
        });
        let name = name.name();
        self.numbers([name.namespace, name.index]);
    }

    fn code(&mut self, (code, unchecked): &(Code, Unchecked)) {
        let Code {
            symbol,
            bytes,
            alignment,
            relocations,
            body_offset,
            sites,
            origins: _,
            handlers,
            frame_bytes,
            unwind,
        } = code;
        self.symbol(*symbol);
        (&bytes[..]).put(&mut self.out);
        self.numbers([*alignment]);
        self.list(relocations, |writer, it| {
            writer.numbers([it.offset]);
            writer.position(RELOCATIONS, it.kind);
            writer.symbol(it.target);
            // Most are slightly negative.
            (it.addend.wrapping_neg() as u64).put(&mut writer.out);
        });
        self.numbers([moved(&self.starts, *body_offset)]);
        let sites = Vec::from_iter(sites.iter().map(|site| Site {
            wasm_offset: moved(&self.starts, site.wasm_offset),
            ..*site
        }));
        let mut encoded = Vec::with_capacity(3 * sites.len() + 1);
        Site::encode(&sites, &mut encoded);
        (&encoded[..]).put(&mut self.out);
        self.list(handlers, |writer, it| {
            writer.numbers([it.return_offset, it.handler_offset, it.frame_size])
        });
        frame_bytes.put(&mut self.out);
        self.unwind(unwind.as_ref());
        matches!(unchecked, Unchecked::All).put(&mut self.out);
        if let Unchecked::Only(callees) = unchecked {
            self.list(callees, |writer, callee| writer.symbol(*callee));
        }
    }

    fn unwind(&mut self, unwind: Option<&Unwind>) {
        match unwind {
            None => self.numbers([0]),
            Some(Unwind::FramePointer) => self.numbers([1]),
            Some(Unwind::Described(changes)) => {
                self.numbers([2]);
                self.list(changes, |writer, &(at, change)| {
                    writer.numbers(match change {
                        FrameChange::Height(bytes) => [at, 0, 0, bytes],
                        FrameChange::Base(register) => [at, 1, register.into(), 0],
                        FrameChange::Saved { register, depth } => [at, 2, register.into(), depth],
                    })
                });
            }
        }
    }
}

struct Reader<'a> {
    input: &'a [u8],
    scope: &'a Scope<'a>,
    starts: Vec<(u32, u32)>,
}

impl<'a> Reader<'a> {
    fn take<T: Wire<'a>>(&mut self) -> T {
        T::take(&mut self.input)
    }

    fn index(&mut self) -> usize {
        self.take::<u32>() as usize
    }

    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.index()).map(|_| read(self)).collect()
    }

    fn symbol(&mut self) -> Symbol {
        let symbol = Symbol::named(self.take(), self.take());
        renamed(symbol, |number| self.scope.functions[number as usize])
    }

    fn code(&mut self) -> (Code, Unchecked) {
        let code = Code {
            symbol: self.symbol(),
            bytes: self.take::<&[u8]>().to_vec(),
            alignment: self.take(),
            relocations: self.list(|reader| Relocation {
                offset: reader.take(),
                kind: RELOCATIONS[reader.index()],
                target: reader.symbol(),
                addend: (reader.take::<u64>() as i64).wrapping_neg(),
            }),
            body_offset: {
                let offset = self.take();
                moved(&self.starts, offset)
            },
            sites: Vec::from_iter(Site::decode(self.take()).map(|site| Site {
                wasm_offset: moved(&self.starts, site.wasm_offset),
                ..site
            })),
            origins: Vec::new(),
            handlers: self.list(|reader| Handler {
                return_offset: reader.take(),
                handler_offset: reader.take(),
                frame_size: reader.take(),
            }),
            frame_bytes: self.take(),
            unwind: self.unwind(),
        };
        let unchecked = match self.take() {
            true => Unchecked::All,
            false => Unchecked::Only(self.list(Self::symbol).into_iter().collect()),
        };
        (code, unchecked)
    }

    fn unwind(&mut self) -> Option<Unwind> {
        let change = |reader: &mut Self| {
            let [at, kind, register, bytes] = [(); 4].map(|()| reader.take::<u32>());
            let (register, depth) = (register as u16, bytes);
            match kind {
                0 => (at, FrameChange::Height(bytes)),
                1 => (at, FrameChange::Base(register)),
                _ => (at, FrameChange::Saved { register, depth }),
            }
        };
        match self.index() {
            0 => None,
            1 => Some(Unwind::FramePointer),
            _ => Some(Unwind::Described(self.list(change))),
        }
    }
}

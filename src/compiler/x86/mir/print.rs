//! The machine IR as text, for `inspect --after` and the golden files.

use std::fmt::{self, Display};

use iced_x86::{Formatter, Instruction, OpKind, SymbolResolver, SymbolResult};

use super::{Body, Exit, Inst, Reference};
use crate::compiler::lower::Code;
use crate::compiler::lower::disassemble::{describe_trap, intel, with_notes};

/// Stands in for an instruction's address, which is out of date until it is encoded again.
struct Target(String);

impl SymbolResolver for Target {
    fn symbol(
        &mut self,
        x86: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        matches!(x86.op_kind(operand?), OpKind::Memory | OpKind::NearBranch64)
            .then(|| SymbolResult::with_str(address, &self.0))
    }
}

impl Body {
    /// Shows the blocks that can be reached. `code` is what the body was decoded from.
    pub fn display(&self, code: &Code) -> impl Display {
        fmt::from_fn(move |f| {
            writeln!(f, "{:?}: frame of {} bytes", code.symbol, self.frame_bytes)?;
            for id in self.reachable() {
                let block = &self.blocks[id];
                let cold = block.is_cold.then(|| "cold".to_owned());
                let runs = (block.frequency > 0.0).then(|| format!("runs {:.3}", block.frequency));
                let notes = cold.into_iter().chain(runs);
                writeln!(f, "{}", with_notes(format!("{id}:"), notes))?;
                for inst in &block.insts {
                    let text = format!("    {}", self.text(inst, code));
                    let trap = inst.site.as_ref().and_then(describe_trap);
                    writeln!(f, "{}", with_notes(text, trap))?;
                }
                if let Some(handler) = block.handler {
                    writeln!(f, "    catch {handler}")?;
                }
                match block.exit {
                    Exit::Jump(to) => writeln!(f, "    jmp {to}")?,
                    Exit::Branch(condition, [taken, next]) => {
                        writeln!(f, "    j{condition:?} {taken} else {next}")?
                    }
                    Exit::Table(_) | Exit::Stop => {}
                }
            }
            for (number, table) in self.tables.iter().enumerate() {
                writeln!(f, "table{number}: {table:?}")?;
            }
            for (row, bytes) in code.bytes[self.constants.clone()].chunks(16).enumerate() {
                writeln!(f, "constants+{:#x}: {bytes:02x?}", 16 * row)?;
            }
            Ok(())
        })
    }

    fn text(&self, inst: &Inst, code: &Code) -> String {
        let target = match inst.refers_to {
            Some(Reference::Claim(_)) => return "claim gs".to_owned(),
            Some(Reference::Relocation(position)) => {
                Some(format!("{:?}", code.relocations[position].target))
            }
            Some(Reference::Table(table)) => Some(format!("table{table}")),
            Some(Reference::Constant) => {
                Some(format!("constants+{:#x}", self.constant_offset(inst)))
            }
            None => None,
        };
        let mut text = String::new();
        intel(target.map(|name| Box::new(Target(name)) as _)).format(&inst.x86, &mut text);
        text
    }
}

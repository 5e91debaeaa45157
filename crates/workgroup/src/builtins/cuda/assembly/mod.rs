//! Inline PTX, as far as CUDA's headers use it for half-precision arithmetic, cache hints, atomics
//! and special registers: straight-line code, without guards.
//!
//! ```text
//! ld.global.acquire.gpu.v2.u32      %a = load atomic i32, ptr addrspace(1) %p acquire
//!     {$0, $1}, [$2];          =>   %b = load atomic i32, ptr addrspace(1) %p.4 acquire
//! ```
//!
//! Only what is understood is expanded. The code for an instruction takes out each modifier that it
//! gives a meaning to, so one that is left over, like any other unknown word or operand, refuses the
//! call. The facade's tests compare the results with those of `passwright-ptx`.

mod compute;
mod memory;
mod registers;
mod syntax;

use std::fmt::Display;

use passwright_ir::{Context, InlineAsm, Ordering};

use self::registers::Registers;
use self::syntax::{Instruction, Statement};
use crate::builtins::emit::{Code, Val};
use crate::builtins::refusal::Refusal;

/// Registers are found by a linear search. The longest text in CUDA's headers has about 3,000 bytes.
const LONGEST_TEXT: usize = 16 << 10;

type Reading<T = ()> = Result<T, Refusal>;

fn unsupported<T>(what: impl Display) -> Reading<T> {
    Err(Refusal::Assembly(what.to_string()))
}

/// One `asm` statement.
pub struct Assembly {
    pub template: String,
    constraints: String,
    is_volatile: bool,
}

impl Assembly {
    pub fn of(cx: &Context, asm: &InlineAsm) -> Self {
        let text = |symbol| String::from_utf8_lossy(cx.text(symbol)).into_owned();
        let (template, constraints) = (text(asm.template), text(asm.constraints));
        Self { template, constraints, is_volatile: asm.side_effect }
    }

    fn clobbers_memory(&self) -> bool {
        self.constraints.split(',').any(|constraint| constraint == "~{memory}")
    }

    /// Whether its author says that it does nothing but give its outputs.
    pub fn is_pure(&self) -> bool {
        !self.is_volatile && !self.clobbers_memory() && !self.constraints.contains('*')
    }

    /// Emits the statements, unless one is not understood in full.
    pub fn expand<'a>(&self, code: &'a Code<'a>, args: &[Val<'a>]) -> Reading<Val<'a>> {
        if self.template.len() > LONGEST_TEXT {
            return unsupported(format_args!("a text of over {LONGEST_TEXT} bytes"));
        }
        let text = syntax::without_comments(&self.template)?;
        let mut registers = Registers::new(code, &self.constraints, args)?;
        let mut touches_memory = false;
        for statement in syntax::statements(&text)? {
            match statement {
                Statement::OpenScope => registers.open_scope(),
                Statement::CloseScope => registers.close_scope()?,
                Statement::Registers(format, names) => {
                    names.into_iter().for_each(|name| registers.declare(name, format.ty));
                }
                Statement::Instruction(inst) => {
                    touches_memory |= self.execute(&mut registers, inst)?
                }
            }
        }
        if self.clobbers_memory() && !touches_memory {
            // As in `asm volatile("" ::: "memory")`, which keeps a compiler from reusing a load.
            code.fence(Ordering::Acquire);
        }
        registers.results()
    }

    /// Emits one instruction, and gives whether it accesses or orders memory.
    fn execute(
        &self,
        registers: &mut Registers<'_, '_>,
        mut inst: Instruction<'_>,
    ) -> Reading<bool> {
        let touches_memory = match inst.opcode {
            "ld" | "st" => memory::transfer(registers, &mut inst, self.is_volatile).map(|()| true),
            "atom" | "red" => memory::update(registers, &mut inst).map(|()| true),
            "fence" | "membar" => memory::fence(registers, &mut inst).map(|()| true),
            guard if guard.starts_with('@') => unsupported("a guard"),
            _ => compute::execute(registers, &mut inst).map(|()| false),
        }?;
        match inst.modifiers.first() {
            Some(word) => unsupported(format_args!("`.{word}` in `{}`", inst.mnemonic)),
            None => Ok(touches_memory),
        }
    }
}

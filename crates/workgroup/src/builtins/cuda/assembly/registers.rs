//! The registers that inline PTX can name, and the value that each holds at the current statement.

use passwright_ir::{CastOp, Type};

use super::syntax::{Literal, elements, literal};
use super::{Reading, unsupported};
use crate::builtins::cuda::nvvm;
use crate::builtins::emit::{BOOL, Code, F32, F64, I64, Ty, U32, U64, Val};

struct Register<'a> {
    /// The width, or `None` for an immediate operand, which suits any integer type.
    bits: Option<u32>,
    value: Option<Val<'a>>,
}

/// How the width of a register may differ from that of an instruction's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Exact,
    /// `ld`, `st` and `cvt` read the low bits of a wider register, and extend into one.
    OrWider,
}

pub(super) struct Registers<'a, 't> {
    pub code: &'a Code<'a>,
    all: Vec<Register<'a>>,
    /// The register of `$0`, `$1` and so on. A tied input shares its output's.
    numbered: Vec<usize>,
    /// What `.reg` has declared, the innermost last.
    declared: Vec<(&'t str, usize)>,
    /// The length of `declared` at the start of each open scope.
    scopes: Vec<usize>,
    /// The type of each output, which are the first registers.
    outputs: Vec<Ty>,
}

/// The integer that has as many bits as all lanes of `ty`.
pub(super) fn word(ty: Ty) -> Ty {
    U32.with_bits(ty.bits * ty.lanes)
}

/// The bits of `value` as a `ty`. An integer is cut, or extended by its sign, if that is needed.
fn resize(value: Val<'_>, ty: Ty) -> Val<'_> {
    let is_integer = value.ty.is_int() && value.ty.lanes == 1;
    if is_integer { value } else { value.view(word(value.ty)) }.to(word(ty)).view(ty)
}

/// The width of the register that a constraint letter asks for.
fn width(letter: &str) -> Reading<Option<u32>> {
    Ok(Some(match letter {
        "b" => 1,
        "c" | "h" => 16,
        "r" | "f" => 32,
        "l" | "d" => 64,
        "n" | "i" => return Ok(None),
        _ => return unsupported(format_args!("the constraint `{letter}`")),
    }))
}

impl<'a, 't> Registers<'a, 't> {
    /// The registers of the operands, whose inputs hold `args`.
    pub fn new(code: &'a Code<'a>, constraints: &str, args: &[Val<'a>]) -> Reading<Self> {
        let outputs = output_types(code);
        let (mut all, mut numbered) = (Vec::<Register<'a>>::new(), Vec::new());
        let mut args = args.iter().copied();
        let is_operand = |constraint: &&str| !constraint.is_empty() && !constraint.starts_with('~');
        for constraint in constraints.split(',').filter(is_operand) {
            let output = constraint.strip_prefix('=').map(|rest| rest.trim_start_matches('&'));
            if output.is_some() != (numbered.len() < outputs.len()) {
                return unsupported(format_args!("the constraint `{constraint}`"));
            }
            let value = if output.is_some() { None } else { args.next() };
            match constraint.parse::<usize>() {
                Ok(tied) if tied < outputs.len() => {
                    all[tied].value = value;
                    numbered.push(tied);
                }
                _ => {
                    numbered.push(all.len());
                    all.push(Register { bits: width(output.unwrap_or(constraint))?, value });
                }
            }
        }
        if all.len() < outputs.len() || args.next().is_some() {
            return unsupported("an operand without a constraint");
        }
        Ok(Self { code, all, numbered, declared: Vec::new(), scopes: Vec::new(), outputs })
    }

    /// What the assembly gives.
    pub fn results(&self) -> Reading<Val<'a>> {
        let result = |(&ty, register): (&Ty, &Register<'a>)| match register.value {
            Some(value) if value.ty == ty => Ok(value),
            Some(value) => Ok(resize(value, ty)),
            None => unsupported("an output that nothing writes"),
        };
        let results = self.outputs.iter().zip(&self.all).map(result);
        Ok(match &results.collect::<Reading<Vec<_>>>()?[..] {
            [] => self.code.nothing(),
            &[only] => only,
            several => self.code.members(several),
        })
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(self.declared.len());
    }

    pub fn close_scope(&mut self) -> Reading {
        let Some(outer) = self.scopes.pop() else { return unsupported("a `}` without a `{`") };
        self.declared.truncate(outer);
        Ok(())
    }

    pub fn declare(&mut self, name: &'t str, ty: Ty) {
        self.declared.push((name, self.all.len()));
        self.all.push(Register { bits: Some(word(ty).bits), value: None });
    }

    fn find(&self, name: &str) -> Option<usize> {
        match name.strip_prefix('$').and_then(|number| number.parse::<usize>().ok()) {
            Some(number) => self.numbered.get(number).copied(),
            None => {
                self.declared.iter().rfind(|(other, _)| *other == name).map(|&(_, index)| index)
            }
        }
    }

    fn value(&self, index: usize, name: &str) -> Reading<Val<'a>> {
        let unwritten = || unsupported(format_args!("reading `{name}` before it is written"));
        self.all[index].value.map_or_else(unwritten, Ok)
    }

    /// The value of a register or a literal.
    pub fn read(&self, operand: &str, ty: Ty, fit: Fit) -> Reading<Val<'a>> {
        let Some(index) = self.find(operand) else { return self.constant(operand, ty) };
        let (value, wanted) = (self.value(index, operand)?, word(ty).bits);
        let value = if value.is_pointer() { value.cast(CastOp::PtrToInt, U64) } else { value };
        let suits = match self.all[index].bits {
            None => value.ty.is_int() && ty.is_int() && ty.lanes == 1,
            // The bits of a register above a narrower operand are not specified.
            Some(bits) if bits == wanted || fit == Fit::OrWider => {
                wanted <= bits.min(word(value.ty).bits)
            }
            Some(_) => false,
        };
        if suits { Ok(resize(value, ty)) } else { misfit(operand) }
    }

    fn constant(&self, operand: &str, ty: Ty) -> Reading<Val<'a>> {
        let (code, is_word) = (self.code, ty.is_int() && ty.lanes == 1);
        let special = match operand.strip_prefix('%') {
            Some(name) => nvvm::special_register(code, &name.replace('_', ".")),
            None => (operand == "WARP_SZ").then(|| code.warp_size().to(U32)),
        };
        Ok(match (special, literal(operand)) {
            (Some(value), _) if is_word => resize(value.unsigned(), ty),
            (_, Some(Literal::Int(number))) if ty == BOOL => code.int(ty, (number != 0).into()),
            (_, Some(Literal::Int(number))) if is_word => code.int(ty, number),
            (_, Some(Literal::Single(bits))) if ty == F32 || ty == U32 => {
                code.int(U32, bits.into()).view(ty)
            }
            (_, Some(Literal::Double(number))) if ty == F64 || ty == U64 => {
                code.int(U64, number.to_bits() as i64).view(ty)
            }
            (_, Some(Literal::Double(number))) if ty == F32 => code.float(ty, number),
            _ => return unsupported(format_args!("the operand `{operand}`")),
        })
    }

    /// The value of an operand of `mov`, which may be two or four pieces in braces, lowest first.
    pub fn read_packed(&self, operand: &str, ty: Ty) -> Reading<Val<'a>> {
        let Some(pieces) = elements(operand) else { return self.read(operand, ty, Fit::Exact) };
        let piece = piece_type(operand, ty, pieces.len())?;
        let mut whole = self.code.int(word(ty), 0);
        for (shift, name) in (0..).step_by(piece.bits as usize).zip(pieces) {
            whole = whole | (self.read(name, piece, Fit::Exact)?.to(word(ty)) << shift);
        }
        Ok(whole.view(ty))
    }

    pub fn write(&mut self, operand: &str, value: Val<'a>, fit: Fit) -> Reading {
        let Some(index) = self.find(operand) else {
            return if operand == "_" {
                Ok(())
            } else {
                unsupported(format_args!("writing `{operand}`"))
            };
        };
        let (register, given) = (&mut self.all[index], word(value.ty).bits);
        register.value = Some(match register.bits {
            Some(bits) if bits == given => value,
            Some(bits) if bits > given && fit == Fit::OrWider => resize(value, U32.with_bits(bits)),
            _ => return misfit(operand),
        });
        Ok(())
    }

    /// The reverse of [`read_packed`](Self::read_packed).
    pub fn write_packed(&mut self, operand: &str, value: Val<'a>) -> Reading {
        let Some(pieces) = elements(operand) else { return self.write(operand, value, Fit::Exact) };
        let (piece, whole) =
            (piece_type(operand, value.ty, pieces.len())?, value.view(word(value.ty)));
        let mut shifts = (0..).step_by(piece.bits as usize).zip(pieces);
        shifts
            .try_for_each(|(shift, name)| self.write(name, (whole >> shift).to(piece), Fit::Exact))
    }

    /// The pointer in `[a]` or `[a+OFFSET]`.
    pub fn address(&self, operand: &str) -> Reading<Val<'a>> {
        let inside = operand.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let (base, offset) = inside.map_or(("", ""), |it| it.split_once('+').unwrap_or((it, "0")));
        let Some(index) = self.find(base.trim()).filter(|&it| self.all[it].bits == Some(64)) else {
            return unsupported(format_args!("the address `{operand}`"));
        };
        let offset = offset.trim();
        if self.find(offset).is_some_and(|index| self.all[index].bits.is_some()) {
            return unsupported(format_args!("the address `{operand}`"));
        }
        let (base, offset) = (self.value(index, base)?, self.read(offset, I64, Fit::Exact)?);
        let pointer = Ty::of(&self.code.cx(), Type::PTR);
        let base = if base.is_pointer() { base } else { base.cast(CastOp::IntToPtr, pointer) };
        Ok(if offset.constant() == Some(0) { base } else { base.offset(offset, 1) })
    }
}

fn misfit<T>(operand: &str) -> Reading<T> {
    unsupported(format_args!("`{operand}` as an operand of another size or kind"))
}

/// The type of each of the `count` pieces of a `ty`.
fn piece_type(operand: &str, ty: Ty, count: usize) -> Reading<Ty> {
    match (word(ty).bits, count) {
        (bits @ (16 | 32 | 64), 2) | (bits @ (32 | 64), 4) => {
            Ok(U32.with_bits(bits / count as u32))
        }
        _ => misfit(operand),
    }
}

fn output_types(code: &Code<'_>) -> Vec<Ty> {
    let (cx, result) = (code.cx(), code.ir(code.result));
    match cx.as_struct(result) {
        Some(several) => several.fields().iter().map(|&field| Ty::of(&cx, field)).collect(),
        None if result == Type::VOID => Vec::new(),
        None => vec![code.result],
    }
}

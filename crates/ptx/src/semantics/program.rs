//! A function and all that it reaches, decoded.

use std::rc::Rc;

use hashbrown::HashMap;
use passwright_interp::threads::{Bits, Device, Storage};

use super::code::{Code, Op};
use super::decode::decode;
use super::layout::{self, Layout};
use super::{Step, unsupported};
use crate::arith::literal_bits;
use crate::isa::Space;
use crate::operand::{Callee, Literal, Symbol};
use crate::variable::{Initial, Linkage, Variable};
use crate::{Function, Module};

/// A variable outside the frames.
pub(super) struct Static {
    pub name: Rc<str>,
    pub address: u64,
    pub size: u64,
    pub storage: Storage,
    /// The offset, the size and the bits of each element that the text gives.
    pub contents: Vec<(u64, u64, u64)>,
}

/// What a function's address leads to.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// An index into the codes.
    Body(usize),
    Declared(&'a str),
}

pub(super) struct Program<'a> {
    pub module: &'a Module,
    /// The first is where threads start.
    pub codes: Vec<Code<'a>>,
    pub statics: Vec<Static>,
    pub targets: HashMap<u64, Target<'a>>,
    /// The offset and the size of each parameter of the first function.
    pub params: Vec<(u64, u64)>,
    pub uses_dynamic_shared: bool,
    /// The functions that have a number in `codes`, or will get it.
    bodies: Vec<&'a Function>,
    /// The address of each variable that has been mentioned, by the place of its declaration.
    known: HashMap<*const Variable, u64>,
    /// How often each name has been given out.
    names: HashMap<String, u32>,
    /// The statics whose contents are still to be worked out, and the functions that they are in.
    unfilled: Vec<(usize, &'a Variable, &'a Function)>,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module, entry: &'a Function, layout: &mut Layout) -> Step<Self> {
        if module.context.address_bits() != 64 {
            return unsupported("32-bit addresses");
        }
        let mut end = 0u64;
        let mut place = |variable: &Variable| {
            let size = layout::stated_size(variable).unwrap_or(0).min(layout::WINDOW / 2);
            end = end.next_multiple_of(alignment(variable)) + size;
            (end - size, size)
        };
        let params = entry.params.iter().map(|&param| place(&entry.locals[param])).collect();
        let (codes, statics, targets, known, names, unfilled) = Default::default();
        let mut program = Self {
            module,
            codes,
            statics,
            targets,
            params,
            uses_dynamic_shared: false,
            bodies: vec![entry],
            known,
            names,
            unfilled,
        };
        program.complete(layout).map(|()| program)
    }

    /// Decodes and fills in whatever has been mentioned.
    pub fn complete(&mut self, layout: &mut Layout) -> Step {
        loop {
            if let Some(&function) = self.bodies.get(self.codes.len()) {
                let mut code = decode(self, layout, function)?;
                code.first_place = self.place_count() as u32;
                self.codes.push(code);
            } else if let Some((index, variable, function)) = self.unfilled.pop() {
                self.statics[index].contents = self.contents(variable, function, layout)?;
            } else {
                return Ok(());
            }
        }
    }

    /// The number of operations.
    pub fn place_count(&self) -> usize {
        self.codes.last().map_or(0, |last| last.first_place as usize + last.ops.len())
    }

    /// The size of the shared variables.
    pub fn shared_bytes(&self) -> u64 {
        self.statics.iter().filter(|one| one.storage == Storage::Local).map(|one| one.size).sum()
    }

    /// Makes the objects of the variables from number `first` on that are `wanted`.
    pub fn allocate(&self, device: &mut Device, first: usize, wanted: fn(Storage) -> bool) -> Step {
        for variable in self.statics[first..].iter().filter(|variable| wanted(variable.storage)) {
            device.allocate(
                variable.address,
                variable.size,
                variable.storage,
                variable.name.clone(),
            )?;
            for &(offset, size, bits) in &variable.contents {
                let location = device.readable(variable.address.saturating_add(offset), size)?;
                device.store(location, 0, size, Bits::new(bits))?;
            }
        }
        Ok(())
    }

    pub fn op_at(&self, place: u32) -> Option<(&Code<'a>, &Op<'a>)> {
        let code = self.codes.iter().rev().find(|code| code.first_place <= place)?;
        Some((code, code.ops.get((place - code.first_place) as usize)?))
    }

    pub fn function_address(&mut self, callee: Callee, layout: &mut Layout) -> Step<u64> {
        let data = &self.module.context.callees[callee];
        let address = layout.function(&data.name)?;
        self.targets.entry(address).or_insert_with(|| match data.definition {
            Some(index) => {
                self.bodies.push(&self.module.functions[index]);
                Target::Body(self.bodies.len() - 1)
            }
            None => Target::Declared(&data.name),
        });
        Ok(address)
    }

    /// The generic address of a variable in global, constant or shared memory, which the module or
    /// `function` declares.
    pub fn variable_address(
        &mut self,
        variable: &'a Variable,
        function: &'a Function,
        layout: &mut Layout,
    ) -> Step<u64> {
        if variable.is_dynamic_shared() {
            self.uses_dynamic_shared = true;
            return Ok(layout::SHARED + layout::DYNAMIC);
        }
        if let Some(&address) = self.known.get(&std::ptr::from_ref(variable)) {
            return Ok(address);
        }
        let storage = match variable.space {
            _ if variable.linkage == Some(Linkage::Extern) && variable.bytes().is_none() => {
                return unsupported(format!("the external variable `{}`", variable.name));
            }
            Space::Global => Storage::Global,
            Space::Const => Storage::Constant,
            Space::Shared => Storage::Local,
            space => return unsupported(format!("variables of a module in `.{space}`")),
        };
        let size = layout::stated_size(variable).unwrap_or_else(|| {
            let element = variable.element_bytes().max(1);
            elements(variable)
                .last()
                .map_or(0, |(index, _)| index.saturating_add(1).saturating_mul(element))
        });
        // Variables of different scopes may share a name.
        let count = self.names.entry(variable.name.to_string()).or_default();
        let key = format!("{}{}", variable.name, "'".repeat((*count).min(8) as usize));
        let key = if *count > 8 { format!("{key}{count}") } else { key };
        *count += 1;
        let address = layout.variable(key, variable.space, size, alignment(variable))?;
        self.known.insert(variable, address);
        self.unfilled.push((self.statics.len(), variable, function));
        let name = format!("`{}`", variable.name).into();
        self.statics.push(Static { name, address, size, storage, contents: Vec::new() });
        Ok(address)
    }

    fn contents(
        &mut self,
        variable: &'a Variable,
        function: &'a Function,
        layout: &mut Layout,
    ) -> Step<Vec<(u64, u64, u64)>> {
        let (size, mut contents) = (u64::from(variable.ty.bytes()), Vec::new());
        let refuse = || unsupported(format!("the initializer of `{}`", variable.name));
        for (index, piece) in elements(variable) {
            let bits = match *piece {
                Initial::Literal(Literal::Int(number)) if !variable.ty.is_integer() => {
                    let number = Literal::F64((number as f64).to_bits());
                    literal_bits(number, variable.ty).map_or_else(refuse, Ok)?
                }
                Initial::Literal(literal) => {
                    literal_bits(literal, variable.ty).map_or_else(refuse, Ok)?
                }
                Initial::Address { symbol, offset, is_generic, mask } => {
                    let address = match (symbol, function.variable(symbol, &self.module.context)) {
                        (Symbol::Callee(callee), _) => self.function_address(callee, layout)?,
                        (_, Some(other)) => {
                            let base = if is_generic { 0 } else { layout::window(other.space) };
                            self.variable_address(other, function, layout)? - base
                        }
                        _ => refuse()?,
                    };
                    let address = address.wrapping_add_signed(offset);
                    mask.map_or(address, |mask| (address & mask) >> (mask.trailing_zeros() % 64))
                }
                _ => refuse()?,
            };
            if size > 8 {
                refuse()?;
            }
            contents.push((index.saturating_mul(size), size, bits));
        }
        Ok(contents)
    }
}

pub(super) fn alignment(variable: &Variable) -> u64 {
    variable.align.unwrap_or(variable.element_bytes()).clamp(1, 1 << 30).next_power_of_two()
}

/// Each value of an initializer, with its place among the variable's scalars. A list that is too
/// short leaves zeros.
fn elements(variable: &Variable) -> impl Iterator<Item = (u64, &Initial)> {
    let lengths = variable.dimensions.iter().map(|length| length.unwrap_or(1));
    let mut strides: Vec<u64> = lengths.chain([variable.lanes.into()]).collect();
    for depth in (1..strides.len()).rev() {
        strides[depth - 1] = strides[depth - 1].saturating_mul(strides[depth]);
    }
    let (mut next, mut starts) = (0u64, Vec::new());
    variable.initializer.iter().filter_map(move |piece| {
        match piece {
            Initial::Open => starts.push(next),
            Initial::Close => {
                let start = starts.pop().unwrap_or(next);
                next = next.max(start.saturating_add(*strides.get(starts.len()).unwrap_or(&1)));
            }
            value => {
                next = next.saturating_add(1);
                return Some((next - 1, value));
            }
        }
        None
    })
}

//! The checks that passes and the interpreter rely on. Types are left to `ptxas`.

use cranelift_entity::SecondaryMap;
use passwright_core::Diagnostic;

use crate::Function;
use crate::function::{Inst, Stmt};
use crate::isa::{Class, Opcode, Type};
use crate::operand::{Group, Label, Local, Operand, Symbol};

/// What a label names.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Named {
    #[default]
    Other,
    Place,
    Targets,
}

impl Function {
    /// Checks that each known instruction has operands of the right number and shape, that each
    /// name is in scope, and that branches lead to labels.
    pub fn verify(&self) -> Result<(), Diagnostic> {
        let mut labels = SecondaryMap::<Label, Named>::new();
        for stmt in &self.body {
            match *stmt {
                Stmt::Label(label) => labels[label] = Named::Place,
                Stmt::Targets(label, _) => labels[label] = Named::Targets,
                _ => {}
            }
        }
        let is = |operand: &Operand, named| matches!(*operand, Operand::Label(label) if labels[label] == named);
        let mut in_scope = SecondaryMap::<Local, bool>::new();
        self.params.iter().chain(&self.results).for_each(|&local| in_scope[local] = true);
        let (mut declared, mut opened) = (Vec::new(), Vec::new());
        for stmt in &self.body {
            match *stmt {
                Stmt::Open => opened.push(declared.len()),
                Stmt::Close => declared
                    .drain(opened.pop().unwrap_or_default()..)
                    .for_each(|local| in_scope[local] = false),
                Stmt::Declare(local) => {
                    in_scope[local] = true;
                    declared.push(local);
                }
                Stmt::Targets(label, list)
                    if !self[list].iter().all(|target| is(target, Named::Place)) =>
                {
                    let message = format!(
                        "`{}` lists something that is not a place in the code",
                        self.labels[label]
                    );
                    return Err(Diagnostic::new(self.position, message));
                }
                Stmt::Inst(ref inst) => {
                    let fault = match (inst.opcode, &self[inst.operands]) {
                        (Opcode::Bra, [target]) if !is(target, Named::Place) => {
                            Some("needs the label of a place".into())
                        }
                        (Opcode::Brx, [_, list]) if !is(list, Named::Targets) => {
                            Some("needs a `.branchtargets` list".into())
                        }
                        _ => self.shape_fault(inst).or_else(|| self.scope_fault(inst, &in_scope)),
                    };
                    if let Some(fault) = fault {
                        return Err(Diagnostic::new(
                            inst.position,
                            format!("`{}` {fault}", inst.mnemonic),
                        ));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn shape_fault(&self, inst: &Inst) -> Option<String> {
        let operands = &self[inst.operands];
        if inst.guard.is_some_and(|guard| self.declaration(guard.predicate).ty != Type::Pred) {
            return Some("has a guard that is not a predicate".into());
        }
        let counts = inst.opcode.operand_counts();
        let is_open =
            inst.class == Class::Unknown || inst.has_unknown_word() && inst.class != Class::Control;
        if !is_open && !counts.contains(&operands.len()) {
            let (least, most) = counts.into_inner();
            let wanted =
                if least == most { least.to_string() } else { format!("{least} to {most}") };
            return Some(format!("takes {wanted} operands, not {}", operands.len()));
        }
        let has_destination = self.has_destination(inst);
        if has_destination && inst.class != Class::Call && !self.is_destination(operands[0]) {
            return Some("needs a register as its destination".into());
        }
        let is_address =
            |operand| matches!(operand, Operand::Address(..) | Operand::Group(Group::Unknown, _));
        let accesses = matches!(inst.class, Class::Load | Class::Store | Class::Atomic);
        (accesses && !is_address(operands[usize::from(has_destination)]))
            .then(|| "needs an address in brackets".into())
    }

    fn is_destination(&self, operand: Operand) -> bool {
        match operand {
            Operand::Reg(_)
            | Operand::Element(..)
            | Operand::Sink
            | Operand::Group(Group::Unknown, _) => true,
            Operand::Group(Group::Vector | Group::Pair, list) => {
                self[list].iter().all(|&part| self.is_destination(part))
            }
            _ => false,
        }
    }

    fn scope_fault(&self, inst: &Inst, in_scope: &SecondaryMap<Local, bool>) -> Option<String> {
        let mut outside = inst
            .guard
            .map(|guard| self.registers[guard.predicate].local)
            .filter(|&local| !in_scope[local]);
        self.each_leaf(inst.operands.slots(), &mut |_, leaf| {
            let local = match leaf.symbol() {
                Some(Symbol::Local(local)) => Some(local),
                _ => leaf.register().map(|reg| self.registers[reg].local),
            };
            outside = outside.or(local.filter(|&local| !in_scope[local]));
        });
        outside.map(|local| format!("uses `{}` outside its scope", self.locals[local].name))
    }
}

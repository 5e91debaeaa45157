//! Finds every kernel of a module that can't be converted, so that one run lists them all.

use cranelift_entity::EntitySet;
use hashbrown::HashSet;
use passwright_core::{Diagnostic, Position, names};
use passwright_ir::{Global, Module};

use super::retarget::keep_only;

/// The faults of those `kernels` that `convert` refuses, and then their names. `first` is why it
/// refused them all together.
///
/// A refusal leaves a module half rewritten, so each attempt gets a copy. Halving the kernels that
/// fail, and their module with them, keeps the work near-linear.
pub(super) fn list(
    module: Module,
    kernels: &[Global],
    first: Diagnostic,
    convert: impl Fn(&mut Module, &[Global]) -> Result<(), Diagnostic>,
) -> Diagnostic {
    let (mut pending, mut refused) = (vec![(module, kernels, first.clone())], Vec::new());
    while let Some((module, kernels, fault)) = pending.pop() {
        if let &[kernel] = kernels {
            refused.push((names::demangle(&module.context().display_global(kernel)), fault));
            continue;
        }
        let (front, back) = kernels.split_at(kernels.len() / 2);
        for (mut part, half) in [(module.clone(), back), (module, front)] {
            keep_only(&mut part, half, &EntitySet::new());
            if let Err(fault) = convert(&mut part.clone(), half) {
                pending.push((part, half, fault));
            }
        }
    }

    let names: Vec<_> = refused.iter().map(|(name, _)| format!("`{name}`")).collect();
    let verb = if names.len() == 1 { "is" } else { "are" };
    let message = format!(
        "{} of {} kernels {verb} refused: {}",
        names.len(),
        kernels.len(),
        names.join(", ")
    );
    let mut summary = Diagnostic::new(Position::UNKNOWN, message);
    if names.len() < kernels.len() {
        summary = summary.with_help("name the others with `workgroup<kernel=A;kernel=B>`");
    }
    let mut seen = HashSet::new();
    let faults = refused.into_iter().map(|(_, fault)| fault);
    let mut faults = faults.filter(|fault| seen.insert((fault.position, fault.message.clone())));
    // No kernel fails alone if only their total is over a limit.
    let Some(mut fault) = faults.next() else { return first };
    fault.others = faults.chain([summary]).collect();
    fault
}

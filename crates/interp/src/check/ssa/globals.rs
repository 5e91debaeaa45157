//! Pairs the globals of the two versions, and makes up the contents of variables.

use passwright_ir::{ConstantKind, Global};

use super::environment::CheckState;
use crate::choices::mix;
use crate::memory::{Allocation, Byte, Kind};
use crate::ssa::machine::Machine;
use crate::ssa::value::Doubt;
use crate::stop::{Step, unsupported};
use crate::word::{Tag, Word};

/// The largest variable that a check starts with its initialiser.
const LARGEST_PRISTINE: u64 = 1 << 14;

impl<'a> Machine<'a, CheckState<'a>> {
    /// The other side's global for `global`.
    pub(super) fn twin(&mut self, global: Global) -> Option<Global> {
        let cx = self.image.cx;
        super::changes::twin(cx, global, self.env.other.cx)
    }

    pub(super) fn header_changed(&mut self, global: Global) -> bool {
        let (side, twin) = (self.image.index, self.twin(global));
        let prints = &mut self.env.fingerprints;
        twin.is_some_and(|twin| {
            prints[side].definition(global) != prints[1 - side].definition(twin)
        })
    }

    /// What makes `global` the same object as one of the other side's. It raises `align` to suit both.
    pub(super) fn shared_identity(&mut self, global: Global, align: &mut u64) -> Step<u64> {
        let (cx, side, twin) = (self.image.cx, self.image.index, self.twin(global));
        let (data, changed, other) =
            (cx.global(global), self.header_changed(global), self.env.other.cx);
        let prints = &mut self.env.fingerprints[side];
        // A table of labels belongs to one side.
        let is_label =
            |&member: &_| matches!(cx.constant_data(member).kind, ConstantKind::BlockAddress(..));
        let labels = data.constant_contents().is_some_and(|table| {
            is_label(&table) || cx.constant_data(table).kind.operands().iter().any(is_label)
        });
        let salt = if labels { side as u64 } else { 0 };
        if prints.is_anonymous(global) {
            *align = (*align).max(256);
            return Ok(mix(mix(prints.definition(global), *align), salt));
        }
        let (name, twin) = (prints.name(global), twin.map(|twin| other.global(twin)));
        *align = (*align).max(twin.and_then(|twin| twin.align).map_or(1, |align| align.bytes()));
        match twin {
            _ if data.as_variable().is_none() => {}
            Some(twin)
                if data.constant_contents().is_some() && twin.constant_contents().is_some() =>
            {
                return Ok(mix(mix(name, prints.definition(global)), salt));
            }
            Some(_) if changed => {
                return unsupported(format!(
                    "a change to the variable @{}",
                    cx.display_global(global)
                ));
            }
            None if data.constant_contents().is_none() && data.linkage.is_local() => {
                const DOUBT: &str = "an internal variable was added or removed";
                self.env.lasting_doubt = Some(DOUBT);
                self.env.world.doubt_all(Doubt::Approximation(DOUBT));
            }
            _ => {}
        }
        Ok(mix(name, salt))
    }

    /// Tells the world what the modules show of an internal variable: that the outside can't reach
    /// it, that nothing reads it, or which values it can have.
    pub(super) fn note_confinement(&mut self, global: Global, tag: Tag) {
        let mut sides = [(self.image.cx, Some(global)), (self.env.other.cx, self.twin(global))];
        sides.rotate_left(self.image.index);
        let ([(cx, Some(old)), (new_cx, new)], [Some(before), after]) = (sides, self.env.surveys)
        else {
            return;
        };
        let is_variable =
            cx.global(old).as_variable().is_some_and(|variable| !variable.is_constant);
        let world = &mut self.env.world;
        if !is_variable || !before.is_confined(cx, old) || !world.input.confined.insert(tag) {
            return;
        }
        if before.is_unread(cx, old)
            || after.zip(new).is_some_and(|(after, new)| after.is_unread(new_cx, new))
        {
            world.unread.insert(tag);
        }
        // Only a transform of the whole module can have seen all the stores.
        if after.is_some() {
            world.possible.extend(before.values(cx, old).map(|values| (tag, values)));
        }
    }

    /// Makes a variable whose contents the code can't know, and gives whether `global` is one.
    pub(super) fn make_up_variable(&mut self, global: Global, start: Word) -> Step<bool> {
        let (data, size) = (self.image.cx.global(global), self.size_of_global(global));
        let Some(variable) = data.as_variable().filter(|_| data.constant_contents().is_none())
        else {
            return Ok(false);
        };
        self.note_confinement(global, start.tag);
        let is_pristine = self.env.world.input.recipe.pristine && size <= LARGEST_PRISTINE;
        if let Some(contents) = variable.initializer.filter(|_| is_pristine) {
            let mut bytes = vec![Byte::ZERO; size as usize];
            self.lay_out(contents, &mut |_, offset, part| {
                bytes[offset as usize..][..part.len()].copy_from_slice(part);
                Ok(())
            })?;
            self.spend(size / 16)?;
            self.env.world.initialise(start.tag, bytes.into_iter());
        }
        let kind = if variable.is_constant { Kind::Constant } else { Kind::Global };
        self.memory.place(start, Allocation { kind, size, fill: Byte::LAZY }).map(|()| true)
    }
}

//! Pointers and accesses.
//!
//! An array has a slot for each thread. At each point of the kernel either every thread may write
//! its own slot, or its partner's, or none writes and all may read. Only barriers change that, so
//! there is no race. The exception is [`neighbours`](Writer::neighbours), which counts on the lanes
//! of a warp to run in step.

use super::IN_STEP;
use super::values::Class;
use super::writer::Writer;

pub(super) const SLOT: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Whose {
    Own,
    Partner,
}

#[derive(Clone, Copy)]
pub(super) struct Array {
    names: &'static [&'static str],
    space: &'static str,
    /// Whether it has a slot for each thread, and not just one.
    pub is_divided: bool,
    /// Who writes it at first.
    pub owner: Option<Whose>,
}

const fn array(
    names: &'static [&'static str],
    space: &'static str,
    is_divided: bool,
    is_written: bool,
) -> Array {
    Array { names, space, is_divided, owner: if is_written { Some(Whose::Own) } else { None } }
}

pub(super) const ARRAYS: [Array; 8] = [
    array(&["left"], "shared", true, true),
    array(&["right"], "shared", true, true),
    array(&["dynamic", "overlay"], "shared", true, true),
    array(&["common"], "shared", false, false),
    array(&["depot"], "local", false, true),
    array(&["%out"], "global", false, true),
    array(&["facts"], "global", false, false),
    array(&["table"], "const", false, false),
];
const WEIGHTS: [(u32, usize); 8] = [(8, 0), (3, 1), (5, 2), (3, 3), (2, 4), (1, 5), (1, 6), (2, 7)];
const COMMON: usize = 3;
const TABLE: usize = 7;

/// A register that points at either half of a slot, plus a bias. It keeps that when it is set again.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Pointer {
    register: String,
    /// Empty for a generic address.
    space: &'static str,
    /// A bit for each array that it may be in.
    arrays: u8,
    whose: Whose,
    bias: i32,
}

impl Pointer {
    fn bits(&self) -> u32 {
        if self.register.starts_with("%ad") { 64 } else { 32 }
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.space, self.whose, self.bias, self.bits())
            == (other.space, other.whose, other.bias, other.bits())
    }
}

/// The size of each access, and its text after the state space.
#[rustfmt::skip]
const LOADS: &[(u32, (i32, &str))] = &[
    (10, (4, "u32 $R")), (2, (4, "f32 $F")), (1, (8, "u64 $D")), (1, (4, "s32 $D")), (1, (2, "u16 $H")),
    (1, (1, "s8 $R")), (1, (2, "u16 $R")), (2, (8, "v2.u32 {$R, %t0}")), (2, (8, "v2.b32 {$R, $R}")),
    (1, (16, "v4.b32 {$R, _, $R, $R}")),
];
#[rustfmt::skip]
const STORES: &[(u32, (i32, &str))] = &[
    (10, (4, "u32 @, #r")), (1, (4, "f32 @, #f")), (2, (8, "u64 @, #d")), (1, (2, "b16 @, $h")), (2, (1, "u8 @, $r")),
    (1, (4, "u32 @, $d")), (2, (8, "v2.b32 @, {$r, #r}")), (1, (8, "v2.f32 @, {$f, $f}")),
    (2, (16, "v4.b32 @, {$r, $r, #r, $r}")),
];
const ATOMICS: &str = "<atom%.add.u32 $R, @, #r|atom%.exch.b32 $R, @, $r|red%.xor.b32 @, $r|atom%.cas.b32 $R, @, $r, $r>";

const POKE: &str = ".func poke(.param .b64 address) {
    .reg .b64 %p; .reg .b32 %v; ld.param.u64 %p, [address]; ld.u32 %v, [%p]; not.b32 %v, %v; st.u32 [%p], %v; ret;
}\n";

impl Writer<'_> {
    pub fn initialise_memory(&mut self) {
        for (index, array) in ARRAYS.iter().enumerate().take(5) {
            let (name, space) = (array.names[0], array.space);
            let (guard, step) = (
                if index == COMMON { "@%leads " } else { "" },
                if array.is_divided { SLOT } else { 0 },
            );
            self.line(format!(
                "mov.u32 %t0, {name}; mad.lo.u32 %t0, %self, {step}, %t0; mad.lo.u32 %t1, %self, 259, {index}001;
                {guard}st.{space}.v4.u32 [%t0], {{%t1, %self, 3, %count}};
                {guard}st.{space}.v4.u32 [%t0+16], {{%partner, 6, %t1, {index}}}"
            ));
        }
        self.line("bar.sync 0");
    }

    /// Writes the instructions that point `register` into an array.
    fn aim(&mut self, register: &str, index: usize, whose: Whose, bias: i32) {
        let (array, bits) = (ARRAYS[index], if register.starts_with("%ad") { 64 } else { 32 });
        let (name, thread) =
            (self.dice.pick(array.names), if whose == Whose::Own { "%self" } else { "%partner" });
        let (base, step) = (self.name(if bits == 64 { "%ad" } else { "%a" }), self.name("%a"));
        let add = |step: &str| match bits {
            64 => format!("cvt.u64.u32 %w0, {step}; add.s64 {base}, {base}, %w0"),
            _ => format!("add.s32 {base}, {base}, {step}"),
        };
        self.line(format!("mov.u{bits} {base}, {name}"));
        match self.dice.below(3) {
            _ if !array.is_divided => {}
            0 => self.line(format!(
                "mad.{}.u32 {base}, {thread}, {SLOT}, {base}",
                if bits == 64 { "wide" } else { "lo" }
            )),
            _ => self.line(format!("shl.b32 {step}, {thread}, 5; {}", add(&step))),
        }
        let half = match self.dice.below(5) {
            0 => {
                let (step, source) = (self.name("%a"), self.source(Class::Word));
                self.line(format!("and.b32 {step}, {source}, 16; {}", add(&step)));
                0
            }
            choice => 16 * i32::from(choice == 1),
        };
        self.line(format!("add.s{bits} {register}, {base}, {}", bias + half));
    }

    fn new_pointer(&mut self) -> Pointer {
        let index = self.dice.weighted(&WEIGHTS);
        self.pointer_into(if index == TABLE && self.hides_table { 0 } else { index })
    }

    fn pointer_into(&mut self, index: usize) -> Pointer {
        let (array, bias) = (ARRAYS[index], self.dice.pick(&[0, 0, 0, 8, -4, 64]));
        let is_narrow = array.space != "global" && self.dice.chance(60);
        let register = self.name(if is_narrow { "%a" } else { "%ad" });
        let whose = match self.owners[index] {
            None if array.is_divided => self.dice.pick(&[Whose::Partner, Whose::Own]),
            owner => owner.unwrap_or(Whose::Own),
        };
        self.aim(&register, index, whose, bias);
        Pointer { register, space: array.space, arrays: 1 << index, whose, bias }
    }

    /// A pointer that is made from `old`, in a way that an analysis may or may not see through.
    fn derive(&mut self, old: Pointer) -> Pointer {
        let (from, bits) = (old.register.clone(), old.bits());
        let mut new =
            Pointer { register: self.name(if bits == 64 { "%ad" } else { "%a" }), ..old.clone() };
        let to = new.register.clone();
        match self.dice.below(5) {
            0 | 1 if !matches!(old.space, "" | "const") => {
                (new.register, new.space, new.bias) = (self.name("%ad"), "", 0);
                let (to, space) = (&new.register, old.space);
                let widen = if bits == 64 { "mov.u64" } else { "cvt.u64.u32" };
                self.line(format!(
                    "sub.s{bits} {0}, {from}, {1}; {widen} %w0, {0}; cvta.{space}.u64 {to}, %w0",
                    if bits == 64 { "%w1" } else { "%t0" },
                    old.bias
                ));
            }
            0 if old.space.is_empty() && old.bias == 0 && old.arrays < 1 << 4 => {
                (new.register, new.space) = (self.name("%a"), "shared");
                self.line(format!(
                    "cvta.to.shared.u64 %w0, {from}; cvt.u32.u64 {}, %w0",
                    new.register
                ));
            }
            2 => self
                .line(format!("st.local.u{bits} [spill], {from}; ld.local.u{bits} {to}, [spill]")),
            3 => {
                let others: Vec<_> =
                    self.pointers.iter().filter(|other| other.is_like(&old)).cloned().collect();
                let (other, choice) =
                    (&others[self.dice.below(others.len())], self.source(Class::Predicate));
                new.arrays |= other.arrays;
                self.line(format!("selp.b{bits} {to}, {from}, {}, {choice}", other.register));
            }
            _ => {
                let step = self.dice.pick(&[4, -16, 32]);
                new.bias += step;
                self.line(format!("add.s{bits} {to}, {from}, {step}"));
            }
        }
        new
    }

    /// Whether this thread may use `pointer` here.
    fn allows(&self, pointer: &Pointer, writes: bool) -> bool {
        let owners = (0..ARRAYS.len()).filter(|index| pointer.arrays >> index & 1 != 0);
        owners
            .map(|index| self.owners[index])
            .all(|owner| owner.map_or(!writes, |owner| owner == pointer.whose))
    }

    /// A pointer that may be used here, which is most often one that has been used.
    fn pointer(&mut self, writes: bool) -> Option<Pointer> {
        let usable: Vec<_> =
            self.pointers.iter().filter(|one| self.allows(one, writes)).cloned().collect();
        let old = usable.get(self.dice.below(usable.len())).cloned();
        let new = match (old, self.dice.below(10)) {
            (Some(old), 0..6) => return Some(old),
            (Some(old), 6..8) => self.derive(old),
            _ => self.new_pointer(),
        };
        self.pointers.push(new.clone());
        self.allows(&new, writes).then_some(new)
    }

    /// Sets a pointer again, so that a load through it can't simply be repeated.
    fn redirect(&mut self, pointer: &Pointer) {
        let index = pointer.arrays.trailing_zeros() as usize;
        if pointer.space.is_empty() || (index == TABLE && self.hides_table) {
            return;
        }
        let (guard, other) =
            (self.guard(), self.name(if pointer.bits() == 64 { "%ad" } else { "%a" }));
        self.aim(&other, index, pointer.whose, pointer.bias);
        self.line(format!("{guard}mov.b{} {}, {other}", pointer.bits(), pointer.register));
    }

    pub fn access(&mut self) {
        let kind =
            self.dice.weighted(&[(50, 'l'), (32, 's'), (8, 'r'), (4, 'a'), (3, 'p'), (3, 'c')]);
        let Some(pointer) = self.pointer(!matches!(kind, 'l' | 'r')) else { return };
        let space =
            if pointer.space.is_empty() { String::new() } else { format!(".{}", pointer.space) };
        // Local and constant memory have no atomic or volatile accesses.
        let is_strong = pointer.arrays & (1 << 4 | 1 << TABLE) == 0;
        let order = if is_strong && self.dice.chance(6) { ".volatile" } else { "" };
        let (size, template) = match kind {
            'l' => self.dice.weighted(LOADS),
            's' => self.dice.weighted(STORES),
            'r' => return self.redirect(&pointer),
            _ => (4, ""),
        };
        // Few offsets, so that accesses often overlap.
        let offset = self.dice.pick(&[0, 0, 0, 4, 4, 2, 8, 13]) / size * size - pointer.bias;
        let (address, mut guard) = (format!("[{}+{offset}]", pointer.register), self.guard());
        if template.matches("$R").count() > 1 {
            guard.clear();
        }
        let text = match kind {
            'l' => format!("ld{order}{space}.{template}, {address}"),
            's' => format!("st{order}{space}.{template}"),
            'a' if is_strong => ATOMICS.replace('%', &space),
            'c' if pointer.space == "shared" => {
                guard.clear();
                "cp.async.ca.shared.global @, [%in+8], 4; cp.async.wait_all".to_owned()
            }
            _ if pointer.space.is_empty() => {
                self.callees.push(POKE);
                self.line(format!("add.s64 %w0, {}, {offset}", pointer.register));
                self.mark("{");
                self.line(format!(".param .b64 argument; st.param.b64 [argument], %w0; {guard}call poke, (argument)"));
                return self.mark("}");
            }
            _ => "<membar.cta|fence.acq_rel.gpu>".to_owned(),
        };
        self.expand(&guard, &text.replace('@', &address));
    }

    /// A load, a store near it by another name or by the partner, and a use of what was loaded.
    pub fn interference(&mut self) {
        let index = self.dice.pick(&[2, 2, 0]);
        let Some(owner) = self.owners[index] else { return };
        let (from, guard) = (self.pointer_into(index), self.guard());
        let value = if guard.is_empty() { self.name("%r") } else { self.source(Class::Word) };
        self.line(format!("{guard}ld.shared.u32 {value}, [{}+{}]", from.register, 4 - from.bias));
        let lends = self.is_uniform && self.dice.chance(35);
        if lends {
            self.barrier(false);
            self.owners[index] =
                Some(if owner == Whose::Own { Whose::Partner } else { Whose::Own });
        }
        let to = self.pointer_into(index);
        let offset = self.dice.pick(&[4, 4, 4, 0, 8]) - to.bias;
        self.expand("", &format!("st.shared.u32 [{}+{offset}], #r", to.register));
        if lends {
            self.owners[index] = Some(owner);
            self.barrier(false);
        }
        self.observe(Class::Word, &value);
    }

    /// A load, a store by the lane below into the loaded slot, and a use of what was loaded. No
    /// barrier lies between them. The store may be on the other side of a branch than the use.
    pub fn neighbours(&mut self) {
        let index = self.dice.pick(&[0, 2]);
        let Some(owner) = self.owners[index] else { return };
        let (pointer, value) = (self.pointer_into(index), self.name("%r"));
        let (from, offset) = (&pointer.register, 4 - pointer.bias);
        let slot = if owner == Whose::Own { "%self" } else { "%partner" };
        let next = offset + SLOT as i32 + self.dice.pick(&[0, 0, 0, 4]);
        // The next slot must exist, and belong to this warp.
        let store = format!(
            "or.b32 %t0, {slot}, 31; sub.u32 %t1, %count, 1; min.u32 %t0, %t0, %t1;
            setp.lt.u32 %go, {slot}, %t0; @%go st.shared.u32 [{from}+{next}], %sum"
        );
        self.line(format!("ld.shared.u32 {value}, [{from}+{offset}]; {IN_STEP}"));
        if self.dice.chance(50) {
            self.line(format!("{store}; {IN_STEP}"));
            return self.observe(Class::Word, &value);
        }
        let (odd, end) = (self.name("L"), self.name("L"));
        self.line(format!("and.b32 %t0, %self, 1; setp.ne.u32 %go, %t0, 0; @%go bra {odd}"));
        self.line(format!("{store}; {IN_STEP}; bra {end}"));
        self.mark(format!("{odd}:"));
        self.line(IN_STEP);
        self.observe(Class::Word, &value);
        self.mark(format!("{end}:"));
    }

    /// One thread writes the array that all read, between two barriers.
    pub fn write_common(&mut self) {
        let (register, offset) = (self.name("%a"), self.dice.pick(&[0, 4, 16]));
        self.barrier(true);
        self.line(format!("mov.u32 {register}, common"));
        self.expand("@%leads ", &format!("st.shared.u32 [{register}+{offset}], #r"));
        self.barrier(true);
    }
}

//! The text of one function: its variables, expressions and graphs of blocks.

use passwright_core::IntPredicate;
use passwright_testgen::Dice;

use super::lanes::{Row, VECTOR};

const VARIABLES: usize = 3;
const NUMBERS: [i64; 12] = [0, 1, 2, 3, 4, 5, 7, 33, -1, -3, 0x7fff_fffd, -0x8000_0000];

/// Who runs the code together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Group,
    Warp,
    Item,
}

pub(super) struct Writer<'a> {
    pub dice: &'a mut Dice,
    pub is_cuda: bool,
    pub has_helper: bool,
    /// The percentage of uniform conditions that don't look it.
    disguised: u32,
    pub returns_early: bool,
    pub uses_warps: bool,
    pub uses_lockstep: bool,
    pub spins: bool,
    /// Whether no work-item can have returned, so that any may be read by a shuffle.
    pub shuffles: bool,
    pub row: Row,
    pub warp_size: u32,
    slots: String,
    text: String,
    names: u32,
}

impl<'a> Writer<'a> {
    pub fn new(dice: &'a mut Dice, is_cuda: bool, has_helper: bool, row: Row) -> Self {
        let (disguised, uses_warps) = (dice.pick(&[0, 0, 0, 25]), dice.chance(35));
        let (slots, text) = Default::default();
        Self {
            dice,
            is_cuda,
            has_helper,
            disguised,
            returns_early: false,
            uses_warps,
            uses_lockstep: false,
            spins: false,
            shuffles: false,
            row,
            warp_size: 32,
            slots,
            text,
            names: 0,
        }
    }

    pub fn global_pointer(&self) -> &'static str {
        if self.is_cuda { "ptr" } else { "ptr addrspace(1)" }
    }

    pub fn finish(self) -> String {
        self.slots + &self.text
    }

    pub fn line(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    /// Adds an instruction, and gives its name.
    pub fn value(&mut self, instruction: &str) -> String {
        let name = format!("%{}", self.label());
        self.line(&format!("{name} = {instruction}"));
        name
    }

    pub fn label(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    /// Ends the block with a jump to `target`, and starts `next`.
    pub fn jump(&mut self, target: &str, next: &str) {
        self.line(&format!("br label %{target}\n{next}:"));
    }

    /// Ends the block with a branch, and starts `yes`.
    pub fn branch(&mut self, condition: &str, yes: &str, no: &str) {
        self.line(&format!("br i1 {condition}, label %{yes}, label %{no}\n{yes}:"));
    }

    pub fn load(&mut self, slot: &str) -> String {
        self.value(&format!("load i32, ptr {slot}"))
    }

    pub fn store(&mut self, value: &str, slot: &str) {
        self.line(&format!("store i32 {value}, ptr {slot}"));
    }

    pub fn prologue(&mut self) {
        let names =
            (0..VARIABLES).flat_map(|number| [format!("%u{number}"), format!("%v{number}")]);
        for name in names.chain(["%phase.slot".into(), "%phase.shared".into()]) {
            self.slots += &format!("{name} = alloca i32\n");
            self.store("0", &name);
        }
        self.slots += "%private = alloca [4 x i32]\n";
        let clear = self.dice.pick(&[
            "store [4 x i32] zeroinitializer, ptr %private",
            "call void @llvm.memset.p0.i64(ptr %private, i8 3, i64 16, i1 false)",
        ]);
        self.slots += &format!("%vector = alloca {VECTOR}\n");
        self.line(&format!("{clear}\nstore {VECTOR} zeroinitializer, ptr %vector"));
        for (name, id, size) in [("local", "tid", "ntid"), ("group", "ctaid", "nctaid")] {
            let (mut linear, mut count) = ("0".to_owned(), "1".to_owned());
            for axis in (0..3).rev() {
                let (id, size) = (self.query(id, axis), self.query(size, axis));
                let scaled = self.value(&format!("mul i32 {linear}, {size}"));
                linear = self.value(&format!("add i32 {scaled}, {id}"));
                count = self.value(&format!("mul i32 {count}, {size}"));
            }
            self.line(&format!(
                "%{name} = add i32 {linear}, 0\n%{name}.count = add i32 {count}, 0"
            ));
        }
        self.line(
            "%group.start = mul i32 %group, %local.count\n%item = add i32 %group.start, %local",
        );
        self.line("store i32 %n, ptr %u0\nstore i32 %item, ptr %v1");
    }

    /// An id or a size as `i32`, by the name of its register in PTX.
    pub fn query(&mut self, register: &str, axis: usize) -> String {
        if self.is_cuda {
            return self.value(&format!(
                "call i32 @llvm.nvvm.read.ptx.sreg.{register}.{}()",
                ["x", "y", "z"][axis]
            ));
        }
        let name = match register {
            "tid" => "get_local_id",
            "ntid" => "get_local_size",
            "ctaid" => "get_group_id",
            "nctaid" => "get_num_groups",
            _ => "get_global_id",
        };
        let wide = self.value(&format!("call spir_func i64 @_Z{}{name}j(i32 {axis})", name.len()));
        self.value(&format!("trunc i64 {wide} to i32"))
    }

    pub fn variable(&mut self, kind: char) -> String {
        format!("%{kind}{}", self.dice.below(VARIABLES))
    }

    pub fn number(&mut self) -> String {
        self.dice.pick(&NUMBERS).to_string()
    }

    /// A value that is the same for all in `reach`.
    pub fn expression(&mut self, reach: Reach, depth: u32) -> String {
        if depth > 0 && self.dice.chance(60) {
            let (left, right) =
                (self.expression(reach, depth - 1), self.expression(reach, depth - 1));
            return match self.dice.below(8) {
                0 => {
                    let divisor = self.value(&format!("or i32 {right}, 1"));
                    self.value(&format!("urem i32 {left}, {divisor}"))
                }
                1 => {
                    let condition = self.comparison(&left, &right);
                    self.value(&format!("select i1 {condition}, i32 {right}, i32 9"))
                }
                _ => {
                    let op = self.dice.pick(&["add", "add", "sub", "mul", "xor", "and"]);
                    self.value(&format!("{op} i32 {left}, {right}"))
                }
            };
        }
        let varies = reach == Reach::Item && self.dice.chance(70);
        match (self.dice.below(7), varies) {
            (0, false) => self.number(),
            (1, false) => self.dice.pick(&["%n", "%group", "%local.count"]).into(),
            (0 | 1, true) => {
                let axis = self.dice.pick(&[0, 0, 1, 2]);
                self.query("tid", axis)
            }
            (2, _) => self.read_memory(if varies { Reach::Item } else { Reach::Group }),
            (_, _) => {
                let slot = self.variable(if varies { 'v' } else { 'u' });
                self.load(&slot)
            }
        }
    }

    pub fn comparison(&mut self, left: &str, right: &str) -> String {
        let predicate = self.dice.pick(IntPredicate::ALL);
        self.value(&format!("icmp {predicate} i32 {left}, {right}"))
    }

    /// A number from 0 to 3 that is the same for all in `reach`.
    pub fn choice(&mut self, reach: Reach) -> String {
        let mut value = self.expression(if reach == Reach::Item { reach } else { Reach::Group }, 1);
        if reach == Reach::Warp {
            let warp =
                self.value(if self.is_cuda { "lshr i32 %local, 5" } else { "lshr i32 %local, 3" });
            value = self.value(&format!("add i32 {value}, {warp}"));
        } else if reach == Reach::Group && self.dice.chance(self.disguised) {
            let high = self.value("shl i32 %local, 2");
            value = self.value(&format!("add i32 {value}, {high}"));
        }
        self.value(&format!("and i32 {value}, 3"))
    }

    pub fn condition(&mut self, reach: Reach) -> String {
        let (choice, bound) = (self.choice(reach), self.dice.between(1..=3));
        self.value(&format!("icmp ult i32 {choice}, {bound}"))
    }

    /// Blocks with edges in any direction, where all in `reach` take the same. Each edge back burns
    /// fuel.
    pub fn graph(&mut self, reach: Reach, depth: u32) {
        let count = self.dice.between(1..=2 + 2 * depth) as usize;
        let labels: Vec<_> = (0..=count).map(|_| self.label()).collect();
        let fuel = format!("%{}", self.label());
        self.slots += &format!("{fuel} = alloca i32\n");
        let amount = if self.dice.chance(50) { self.choice(reach) } else { "2".into() };
        self.store(&amount, &fuel);
        self.jump(&labels[0], &labels[0]);
        for node in 0..count {
            for _ in 0..self.dice.below(4) {
                self.statement(reach, depth);
            }
            let next = &labels[node + 1];
            let mut ahead = || &labels[node + 1 + self.dice.below(count - node)];
            let (one, other) = (ahead(), ahead());
            let end = match self.dice.below(8) {
                0 | 1 => format!("br label %{next}"),
                2 => format!(
                    "switch i32 {}, label %{next} [i32 0, label %{one} i32 2, label %{other}]",
                    self.choice(reach)
                ),
                3 | 4 => format!("br i1 {}, label %{next}, label %{one}", self.condition(reach)),
                _ => {
                    let left = self.load(&fuel);
                    let burnt = self.value(&format!("sub i32 {left}, 1"));
                    self.store(&burnt, &fuel);
                    let mut again = self.value(&format!("icmp sgt i32 {left}, 0"));
                    if self.dice.chance(30) {
                        let also = self.condition(reach);
                        again = self.value(&format!("and i1 {again}, {also}"));
                    }
                    format!(
                        "br i1 {again}, label %{}, label %{next}",
                        labels[self.dice.below(node + 1)]
                    )
                }
            };
            self.line(&format!("{end}\n{next}:"));
        }
        if self.dice.chance(25) {
            self.count_up(reach);
        }
    }

    /// A loop whose counter is uniform in each iteration, and is used once those in `reach` have left.
    fn count_up(&mut self, reach: Reach) {
        let turns = self.repeat(reach, |_| {});
        let (result, slot) = (self.value(&format!("mul i32 {turns}, 3")), self.variable('v'));
        self.store(&result, &slot);
    }

    /// Runs `body` one to four times, equally often for all in `reach`. Gives the number of turns.
    pub fn repeat(&mut self, reach: Reach, body: impl FnOnce(&mut Self)) -> String {
        let ([counter, again, done], bound) = ([(); 3].map(|()| self.label()), self.choice(reach));
        let counter = format!("%{counter}");
        self.slots += &format!("{counter} = alloca i32\n");
        self.store("0", &counter);
        self.jump(&again, &again);
        body(self);
        let old = self.load(&counter);
        let new = self.value(&format!("add i32 {old}, 1"));
        self.store(&new, &counter);
        let is_done = self.value(&format!("icmp ugt i32 {new}, {bound}"));
        self.branch(&is_done, &done, &again);
        new
    }

    /// All variables in one number.
    pub fn digest(&mut self) -> String {
        let names =
            (0..VARIABLES).flat_map(|number| [format!("%u{number}"), format!("%v{number}")]);
        names.fold("0".into(), |sum, name| {
            let (value, scaled) = (self.load(&name), self.value(&format!("mul i32 {sum}, 31")));
            self.value(&format!("add i32 {scaled}, {value}"))
        })
    }
}

//! The statements that matter once work-items are lanes: indices with patterns that may break within
//! a vector, accesses with strides and gaps, and values of vector types.

use super::writer::{Reach, Writer};

/// Each work-item owns `count` integers of `bits` in the variable `@rows`.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub bits: u32,
    pub count: u32,
}

/// A table in local memory, and a vector that each work-item keeps.
pub(super) const HISTOGRAM: &str =
    "@histogram = internal addrspace(3) global [4 x i32] undef, align 4\n";
pub(super) const VECTOR: &str = "<4 x i32>";

impl Writer<'_> {
    /// An `i32` that is a simple function of an id.
    fn index(&mut self) -> String {
        let mut index = match self.dice.below(4) {
            0 => self.dice.pick(&["%local", "%item"]).to_owned(),
            _ => self.query("tid", 0),
        };
        for _ in 0..self.dice.below(4) {
            let uniform = self.expression(Reach::Group, 0);
            let small = self.value(&format!("and i32 {uniform}, 15"));
            let step = match self.dice.below(10) {
                0 | 1 => format!("add i32 {index}, {}", self.number()),
                2 => format!(
                    "{} i32 {index}, {}",
                    self.dice.pick(&["add", "sub", "xor", "or", "and"]),
                    self.dice.pick(&[&uniform, &small])
                ),
                3 => format!("mul i32 {index}, {}", self.dice.pick(&["2", "3", "-1", &small])),
                4 => format!(
                    "{} i32 {index}, {}",
                    self.dice.pick(&["shl", "lshr", "ashr"]),
                    self.dice.between(1..=5)
                ),
                5 => format!(
                    "{} i32 {index}, {}",
                    self.dice.pick(&["and", "or", "xor"]),
                    self.dice.pick(&[1, 3, 6, 16, 31, 63, -1, -4])
                ),
                6 | 7 => {
                    let variable = self.value(&format!("add i32 {small}, 9"));
                    let divisor =
                        self.dice.pick(&["2", "3", "8", "20", "32", "37", &variable, &variable]);
                    format!(
                        "{} i32 {index}, {divisor}",
                        self.dice.pick(&["udiv", "sdiv", "urem", "srem"])
                    )
                }
                8 => {
                    let is_inside = self.comparison(&index, &small);
                    format!("select i1 {is_inside}, i32 {index}, i32 {small}")
                }
                _ if self.dice.chance(40) => {
                    // A number plus its square is even, whatever a `freeze` makes of an overflow.
                    let sum = self.value(&format!("add nsw i32 {index}, 2147483645"));
                    let frozen = self.value(&format!("freeze i32 {sum}"));
                    let square = self.value(&format!("mul i32 {frozen}, {frozen}"));
                    let even = self.value(&format!("add i32 {square}, {frozen}"));
                    let zero = self.value(&format!("and i32 {even}, 1"));
                    let frozen = self.value(&format!("freeze i32 {index}"));
                    format!("add i32 {frozen}, {zero}")
                }
                _ => {
                    let edge = self.dice.pick(&[120, 250]);
                    let moved = self.value(&format!("add i32 {index}, {edge}"));
                    let byte = self.value(&format!("trunc i32 {moved} to i8"));
                    format!("{} i8 {byte} to i32", self.dice.pick(&["sext", "zext"]))
                }
            };
            index = self.value(&step);
        }
        index
    }

    /// Reads the input at such an index, which is made to fit or else is tested first.
    pub fn read_by_pattern(&mut self) {
        let (mut index, cast) = (self.index(), self.dice.pick(&["sext", "zext"]));
        let wraps = self.dice.chance(30);
        if wraps {
            let edge: i64 = if cast == "sext" { 0x7fff_fffb } else { -5 };
            index = self.value(&format!("add i32 {index}, {edge}"));
        }
        index = self.value(&format!("{cast} i32 {index} to i64"));
        if wraps && cast == "sext" {
            index = self.value(&format!("add i64 {index}, {}", 1i64 << 31));
        }
        let (ty, count) = self.dice.pick(&[
            ("i32", 64),
            ("i32", 64),
            ("i8", 256),
            ("i16", 128),
            ("<2 x i16>", 64),
            ("<4 x i32>", 16),
        ]);
        let ([then, join], is_tested) = ([(); 2].map(|()| self.label()), self.dice.chance(60));
        if is_tested {
            let fits = self.value(&format!("icmp ult i64 {index}, {count}"));
            self.branch(&fits, &then, &join);
        } else {
            index = self.value(&format!("and i64 {index}, {}", count - 1));
        }
        let pointer = self.global_pointer();
        let address = self.value(&format!("getelementptr {ty}, {pointer} %in, i64 {index}"));
        let value = self.value(&format!("load {ty}, {pointer} {address}, align 1"));
        let (value, slot) = (self.as_i32(ty, &value), self.variable('v'));
        self.store(&value, &slot);
        self.write_out(3, &value);
        if is_tested {
            self.jump(&join, &join);
        }
    }

    /// Reads bytes with gaps, from the last one of the input backwards.
    pub fn read_from_end(&mut self) {
        let (id, stride, pointer) =
            (self.query("tid", 0), self.dice.between(2..=4), self.global_pointer());
        let distance = self.value(&format!("mul i32 {id}, {stride}"));
        let index = self.value(&format!("sub i32 255, {distance}"));
        let address = self.value(&format!("getelementptr i8, {pointer} %in, i32 {index}"));
        let byte = self.value(&format!("load i8, {pointer} {address}"));
        let value = self.as_i32("i8", &byte);
        self.write_out(3, &value);
    }

    fn as_i32(&mut self, ty: &str, value: &str) -> String {
        match ty {
            "i32" => value.to_owned(),
            "i64" => self.value(&format!("trunc i64 {value} to i32")),
            "<2 x i16>" => self.value(&format!("bitcast {ty} {value} to i32")),
            VECTOR => {
                self.line(&format!("store {VECTOR} {value}, ptr %vector"));
                self.read_vector(Reach::Item)
            }
            _ => self.value(&format!("sext {ty} {value} to i32")),
        }
    }

    /// The address of the `column`th integer of this work-item's row.
    fn cell(&mut self, column: u32) -> String {
        let Row { bits, count } = self.row;
        let start = self.value(&format!("mul i32 %item, {count}"));
        let index = self.value(&format!("add i32 {start}, {column}"));
        let address =
            self.value(&format!("getelementptr i{bits}, ptr addrspace(1) @rows, i32 {index}"));
        format!("ptr addrspace(1) {address}")
    }

    pub fn read_cell(&mut self, column: u32) -> String {
        let (ty, address) = (format!("i{}", self.row.bits), self.cell(column));
        let value = self.value(&format!("load {ty}, {address}, align 1"));
        self.as_i32(&ty, &value)
    }

    /// Reads and writes some integers of this work-item's row, in any order.
    pub fn use_row(&mut self) {
        let (Row { bits, count }, mut value) = (self.row, self.expression(Reach::Item, 0));
        for _ in 0..self.dice.between(1..=5) {
            let column = self.dice.below(count as usize) as u32;
            let addend = if self.dice.chance(35) { self.read_cell(column) } else { "%item".into() };
            value = self.value(&format!("add i32 {value}, {addend}"));
            if addend == "%item" {
                let (wide, address) =
                    (self.value(&format!("zext i32 {value} to i65")), self.cell(column));
                let fitting = self.value(&format!("trunc i65 {wide} to i{bits}"));
                self.line(&format!("store i{bits} {fitting}, {address}, align 1"));
            }
        }
        let slot = self.variable('v');
        self.store(&value, &slot);
    }

    pub fn read_vector(&mut self, reach: Reach) -> String {
        let (vector, lane) =
            (self.value(&format!("load {VECTOR}, ptr %vector")), self.choice(reach));
        self.value(&format!("extractelement {VECTOR} {vector}, i32 {lane}"))
    }

    /// Mixes a value into the work-item's vector.
    pub fn use_vector(&mut self) {
        let (old, value) =
            (self.value(&format!("load {VECTOR}, ptr %vector")), self.expression(Reach::Item, 0));
        let lane = if self.dice.chance(70) {
            self.dice.below(4).to_string()
        } else {
            self.choice(Reach::Item)
        };
        let new = self.value(&format!("insertelement {VECTOR} {old}, i32 {value}, i32 {lane}"));
        let last = match self.dice.below(4) {
            0 => format!(
                "shufflevector {VECTOR} {old}, {VECTOR} {new}, {VECTOR} <i32 5, i32 0, i32 7, i32 4>"
            ),
            1 => {
                let is_less = self.value(&format!("icmp slt {VECTOR} {old}, {new}"));
                format!("select <4 x i1> {is_less}, {VECTOR} splat (i32 9), {VECTOR} {new}")
            }
            2 => {
                let floats = self.value(&format!("sitofp {VECTOR} {new} to <4 x float>"));
                format!("bitcast <4 x float> {floats} to {VECTOR}")
            }
            _ => {
                let other = self.dice.pick(&["<8 x i16>", "<2 x i64>", "<16 x i8>"]);
                let [a, b] =
                    [old, new].map(|it| self.value(&format!("bitcast {VECTOR} {it} to {other}")));
                let sum = self.value(&format!("add {other} {a}, {b}"));
                format!("bitcast {other} {sum} to {VECTOR}")
            }
        };
        let last = self.value(&last);
        self.line(&format!("store {VECTOR} {last}, ptr %vector"));
        let seen = self.read_vector(Reach::Group);
        self.write_out(2, &seen);
    }

    /// A division by what is zero, or poison, in the work-items that don't make it.
    pub fn divide_if_possible(&mut self) {
        let (ty, op) = (
            self.dice.pick(&["i16", "i32", "i64"]),
            self.dice.pick(&["udiv", "sdiv", "urem", "srem"]),
        );
        let ([then, join], divisor, dividend) =
            ([(); 2].map(|()| self.label()), self.choice(Reach::Item), self.index());
        let is_possible = self.value(&format!("icmp ne i32 {divisor}, 0"));
        self.branch(&is_possible, &then, &join);
        let less = self.value(&format!("sub nuw i32 {divisor}, 1"));
        let divisor = self.value(&format!("add i32 {less}, 1"));
        let [a, b] = [dividend, divisor].map(|it| {
            let wide = self.value(&format!("sext i32 {it} to i65"));
            self.value(&format!("trunc i65 {wide} to {ty}"))
        });
        let result = self.value(&format!("{op} {ty} {a}, {b}"));
        let result = self.as_i32(ty, &result);
        self.write_out(3, &result);
        self.jump(&join, &join);
    }

    /// The group adds up values in local memory, by atomics.
    pub fn histogram(&mut self) {
        self.line("store [4 x i32] zeroinitializer, ptr addrspace(3) @histogram");
        self.barrier();
        let reach = self.dice.pick(&[Reach::Group, Reach::Item]);
        let (bin, value) = (self.choice(reach), self.expression(Reach::Item, 0));
        let address =
            self.value(&format!("getelementptr i32, ptr addrspace(3) @histogram, i32 {bin}"));
        let address = self.local_pointer(&address);
        self.value(&format!("atomicrmw add {address}, i32 {value} monotonic"));
        self.barrier();
        let total = self.value(&format!("load i32, {address}"));
        self.write_out(1, &total);
        self.barrier();
    }

    /// Each work-item gets a value from another of its warp, or from itself if there is no such one.
    pub fn shuffle(&mut self) -> String {
        let distance =
            if self.dice.chance(60) { self.number() } else { self.expression(Reach::Item, 0) };
        let source = self.neighbour(&distance);
        let (lane, value) = (
            self.value(&format!("and i32 {source}, {}", self.warp_size - 1)),
            self.expression(Reach::Item, 0),
        );
        self.value(&match self.is_cuda {
            true => format!(
                "call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 {value}, i32 {lane}, i32 31)"
            ),
            false => {
                format!("call spir_func i32 @_Z17sub_group_shufflejj(i32 {value}, i32 {lane})")
            }
        })
    }
}

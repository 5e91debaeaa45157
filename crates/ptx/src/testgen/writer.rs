//! The text of a kernel in the making, and its beginning and end.

use passwright_testgen::Dice;

use super::memory::{ARRAYS, Pointer, SLOT, Whose};
use super::values::{CLASSES, Class};
use crate::Module;

/// What a kernel is rich in.
#[derive(Clone, Copy)]
pub(super) struct Recipe {
    /// The percentage of values that start as constants.
    pub constants: u32,
    /// The weights of the two main kinds of statement. The others weigh about 30.
    pub arithmetic: u32,
    pub memory: u32,
    /// Whether the kernel limits its block size, which makes it cheaper to check.
    pub is_bounded: bool,
}

/// The bytes of the output that each thread owns. The first [`SLOT`] are scratch.
const OUTPUT: u32 = 1024;

/// The block size up to which two arrays with a slot for each thread fit static shared memory.
const MOST_THREADS: u32 = 512;

pub(super) struct Writer<'d> {
    pub dice: &'d mut Dice,
    pub recipe: Recipe,
    text: String,
    /// The registers that hold a value here, for each class.
    pub values: [Vec<String>; CLASSES.len()],
    pub pointers: Vec<Pointer>,
    /// How many names have been made.
    names: u32,
    /// The statements that may still be written.
    pub budget: u32,
    pub depth: u32,
    /// Whether all threads that are left get here together.
    pub is_uniform: bool,
    /// Who may write each array here, if anyone.
    pub owners: [Option<Whose>; ARRAYS.len()],
    /// Whether an inner declaration hides the name of the constant table.
    pub hides_table: bool,
    outputs: u32,
    has_lines: bool,
    /// The functions that are called.
    pub callees: Vec<&'static str>,
}

impl Recipe {
    pub fn generate(self, dice: &mut Dice) -> Module {
        let (directive, threads) = match self.is_bounded {
            true => dice.weighted(&[
                (6, (".reqntid 4", 4)),
                (3, (".reqntid 3, 2", 6)),
                (1, (".maxntid 8", 8)),
                (1, (".reqntid 35", 36)),
            ]),
            false => ("", MOST_THREADS),
        };
        let (budget, has_lines) = (dice.between(4..=60), dice.chance(10));
        let mut writer = Writer {
            dice,
            recipe: self,
            text: String::new(),
            values: Default::default(),
            pointers: Vec::new(),
            names: 0,
            budget,
            depth: 0,
            is_uniform: true,
            owners: ARRAYS.map(|array| array.owner),
            hides_table: false,
            outputs: 0,
            has_lines,
            callees: Vec::new(),
        };
        writer.prologue();
        while writer.budget > 0 {
            writer.statement();
        }
        writer.epilogue();
        let text = writer.module(directive, threads * SLOT);
        crate::read(text.as_bytes())
            .unwrap_or_else(|fault| panic!("{fault} in generated PTX:\n{text}"))
    }
}

impl Writer<'_> {
    /// Adds instructions, which `;` separates.
    pub fn line(&mut self, text: impl AsRef<str>) {
        if self.has_lines && self.dice.chance(40) {
            self.text += &format!(".loc 1 {} 1\n", self.names);
        }
        self.text += text.as_ref();
        self.text += ";\n";
    }

    /// Adds a label or a brace.
    pub fn mark(&mut self, text: impl AsRef<str>) {
        self.text += text.as_ref();
        self.text.push('\n');
    }

    /// A name that nothing has yet.
    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// The address of `size` bytes of the output that only the next store writes.
    pub fn output(&mut self, size: u32) -> String {
        let offset = self.outputs.next_multiple_of(size);
        self.outputs = offset + size;
        format!("[%out+{}]", SLOT + offset % (OUTPUT - SLOT))
    }

    /// A thread's partner is its neighbour in the warp, or itself if it has none.
    fn prologue(&mut self) {
        self.line(format!(
            "mov.u32 %t0, %tid.z; mov.u32 %t1, %ntid.y; mov.u32 %t2, %tid.y; mad.lo.u32 %t0, %t0, %t1, %t2;
            mov.u32 %t2, %ntid.x; mov.u32 %t3, %tid.x; mad.lo.u32 %self, %t0, %t2, %t3;
            mov.u32 %t3, %ntid.z; mul.lo.u32 %t1, %t1, %t2; mul.lo.u32 %count, %t1, %t3;
            xor.b32 %t0, %self, 1; sub.u32 %t1, %count, 1; min.u32 %partner, %t0, %t1;
            mov.u32 %t0, %ctaid.x; mad.lo.u32 %t0, %t0, %count, %self; setp.eq.u32 %leads, %self, 0;
            ld.param.u64 %w0, [output]; cvta.to.global.u64 %w1, %w0; mad.wide.u32 %out, %t0, {OUTPUT}, %w1;
            ld.param.u64 %w0, [input]; cvta.to.global.u64 %w1, %w0; mad.wide.u32 %in, %t0, 16, %w1;
            mov.u32 %sum, 0"
        ));
        self.first_values();
        self.initialise_memory();
    }

    fn epilogue(&mut self) {
        for class in CLASSES.map(|row| row.class) {
            let kept = self.values[class as usize].clone();
            let chance = if class == Class::Uniform { 30 } else { 70 };
            kept.iter()
                .for_each(|value| _ = self.dice.chance(chance).then(|| self.observe(class, value)));
        }
        let place = self.output(4);
        self.line(format!("st.global.u32 {place}, %sum; ret"));
    }

    fn module(&self, directive: &str, bytes: u32) -> String {
        let mut callees = self.callees.clone();
        callees.sort_unstable();
        callees.dedup();
        let (callees, count) = (callees.concat(), self.names + 1);
        let declare =
            |row: &super::values::Row| format!(".reg .{} {}<{count}>;\n", row.ty, row.prefix);
        let registers: String = CLASSES.iter().map(declare).collect();
        format!(
            ".version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"k.cu\"
            .shared .align 16 .b8 left[{bytes}];
            .shared .align 16 .b8 right[{bytes}];
            .shared .align 16 .b8 common[{SLOT}];
            .extern .shared .align 16 .b8 dynamic[];
            .extern .shared .align 16 .b8 overlay[];
            .const .align 16 .b32 table[8] = {{1, 2, 3, 4, 5, 6, 7, 8}};
            .global .align 16 .b32 facts[8] = {{9, 8, 7, 6, 5, 4, 3, 2}};
            {callees}
            .visible .entry k(.param .u64 output, .param .u64 input, .param .u32 n, .param .u32 m,
                .param .f32 x, .param .u64 wide, .param .align 8 .b8 record[16], .param .u16 narrow)
            {directive} {{
            .local .align 16 .b8 depot[{SLOT}];
            .local .align 8 .b8 spill[8];
            .reg .b32 %self, %partner, %count, %sum, %t<4>, %a<{count}>, %fuel<{count}>;
            .reg .b64 %out, %in, %w<2>, %ad<{count}>;
            .reg .pred %leads, %go;
            {registers}{}}}\n",
            self.text
        )
    }
}

//! Registers, and the instructions that compute them.

use super::writer::Writer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Word,
    Long,
    Short,
    Single,
    Double,
    Predicate,
    /// A word that is the same in all threads.
    Uniform,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub class: Class,
    /// In a template, `$` and this letter stand for a source, and with the capital, for a result.
    letter: char,
    pub prefix: &'static str,
    pub ty: &'static str,
    literals: &'static [&'static str],
    /// The ways to get a value that is no constant.
    unknowns: &'static [&'static str],
}

#[rustfmt::skip]
pub(super) const CLASSES: [Row; 7] = [
    Row { class: Class::Word, letter: 'r', prefix: "%r", ty: "b32",
        literals: &["0", "1", "-1", "2", "5", "8", "31", "32", "33", "255", "256", "65535", "0x7fffffff", "0x80000000", "0x3f800000", "0x12345678"],
        unknowns: &[
            "ld.global.u32 $R, [%in]", "ld.global.nc.u32 $R, [%in+4]", "mov.u32 $R, %self", "mov.u32 $R, %tid.x",
            "mov.u32 $R, %laneid", "mov.u32 $R, %ntid.y", "ld.param.u32 $R, [m]", "ld.param.u32 $R, [record+4]",
            "ld.param.s16 $R, [narrow]", "ld.param.u8 $R, [n+1]", "ld.param.v2.u32 {$R, %t0}, [record+8]",
            "ld.param.b32 $R, [x]", "ld.param.s32 $R, [wide+4]", "mov.u32 $R, %clock", "mov.u32 $R, %smid",
            "mov.u32 $R, %warpid", "mov.u32 $R, %lanemask_lt", "mov.u64 %w0, record; ld.param.u32 $R, [%w0+12]",
        ] },
    Row { class: Class::Long, letter: 'd', prefix: "%rd", ty: "b64",
        literals: &["0", "1", "-1", "64", "0xffffffff", "0x100000000", "0x8000000000000000", "0x3ff0000000000000"],
        unknowns: &["ld.global.u64 $D, [%in+8]", "ld.param.u64 $D, [wide]", "ld.param.s32 $D, [n]", "ld.param.u64 $D, [record]", "mov.u64 $D, %clock64"] },
    Row { class: Class::Short, letter: 'h', prefix: "%rs", ty: "b16",
        literals: &["0", "1", "-1", "16", "128", "0x8000", "0x3c00"],
        unknowns: &["ld.global.u16 $H, [%in+2]", "ld.param.u16 $H, [narrow]", "ld.param.s8 $H, [record+3]", "mov.u16 $H, %ntid.x"] },
    Row { class: Class::Single, letter: 'f', prefix: "%f", ty: "f32",
        literals: &["0f00000000", "0f3f800000", "0f80000000", "0fc0200000", "0f00000001", "0f00800000", "0f7f800000", "0f7fc00000", "0f4f000000", "0.1"],
        unknowns: &["ld.global.f32 $F, [%in+12]", "ld.param.f32 $F, [x]"] },
    Row { class: Class::Double, letter: 'g', prefix: "%fd", ty: "f64",
        literals: &["0d0000000000000000", "0d3ff0000000000000", "0d8000000000000000", "0d7ff8000000000000", "-2.5", "1e300"],
        unknowns: &["ld.global.f64 $G, [%in]", "ld.param.f64 $G, [record+8]"] },
    Row { class: Class::Predicate, letter: 'p', prefix: "%p", ty: "pred",
        literals: &["0", "1", "-1"],
        unknowns: &["setp.lt.u32 $P, %self, 2", "and.b32 %t0, %self, 1; setp.eq.b32 $P, %t0, 0", "ld.param.u32 %t0, [n]; setp.gt.s32 $P, %t0, 3"] },
    Row { class: Class::Uniform, letter: 'u', prefix: "%u", ty: "b32",
        literals: &["0", "1", "2", "3", "-1"],
        unknowns: &["ld.param.u32 $U, [n]", "ld.param.u32 $U, [m]", "mov.u32 $U, %ntid.x", "mov.u32 $U, %ctaid.x", "mov.u32 $U, %count"] },
];

/// `#` for `$` allows a literal too, and `<a|b>` is one of those words.
#[rustfmt::skip]
const OPERATIONS: &[(u32, &str)] = &[
    (12, "<add.s32|sub.u32|mul.lo.s32|and.b32|or.b32|xor.b32|min.s32|max.u32> $R, $r, #r"),
    (4, "<mul.hi.s32|mul.hi.u32|div.s32|div.u32|rem.s32|rem.u32|add.sat.s32|sub.sat.s32|mul24.lo.s32|mul24.hi.u32> $R, #r, #r"),
    (4, "<shl.b32|shr.u32|shr.s32|bmsk.clamp.b32|bmsk.wrap.b32|szext.clamp.s32|szext.wrap.u32> $R, $r, $r"),
    (4, "<shl.b32|shr.u32|shr.s32> $R, $r, <1|2|4|31>"),
    (4, "<mov.b32|not.b32|neg.s32|abs.s32|popc.b32|clz.b32|brev.b32|bfind.s32|bfind.shiftamt.u32|cnot.b32> $R, $r"),
    (4, "<mad.lo.s32|mad.hi.u32|sad.s32|prmt.b32|prmt.b32.f4e|shf.l.wrap.b32|shf.r.clamp.b32|dp4a.s32.u32|dp2a.hi.u32.s32|slct.b32.s32> $R, $r, #r, #r"),
    (2, "<bfe.u32|bfe.s32> $R, $r, <$r|0|8|28>, <$r|0|8>"),
    (1, "bfi.b32 $R, #r, $r, <$r|4>, <$r|8>"),
    (1, "lop3.b32 $R, $r, #r, $r, <0x96|0xe8|0x1b>"),
    (4, "selp.b32 $R, #r, #r, $p"),
    (2, "mov.b32 $R, $u"),
    (2, "<add.cc.u32|sub.cc.u32> %t0, $r, #r; <addc.u32|subc.u32|addc.cc.u32> $R, $r, #r"),
    (6, "setp.<eq.b32|ne.s32|lt.s32|ge.u32|le.s32|gt.u32|lo.u32> $P, $r, #r"),
    (2, "setp.<lt|eq>.<and|or|xor>.s32 <$P|$P/%go|%go/$P>, $r, #r, <|!>$p"),
    (2, "setp.<eq|ne|lt|geu|num|nan>.<f32|ftz.f32> $P, $f, #f"),
    (1, "setp.<eq.b64|lt.s64|ge.u64> $P, $d, #d"),
    (1, "set.<lt|ne>.u32.<s32|u32> $R, $r, #r"),
    (3, "<and|or|xor>.pred $P, $p, $p"),
    (1, "<not|mov>.pred $P, $p"),
    (4, "<add.s64|sub.s64|mul.lo.s64|mul.hi.u64|and.b64|xor.b64|min.s64|div.s64> $D, $d, #d"),
    (3, "<mul.wide.s32|mul.wide.u32> $D, $r, #r"),
    (1, "mad.wide.<s32|u32> $D, $r, #r, #d"),
    (1, "<shl.b64|shr.s64|shr.u64> $D, $d, <$r|3|40>"),
    (3, "cvt.<s64.s32|u64.u32|u64.s32|s64.s8|s64.u16|s32.s8> $D, $r"),
    (2, "cvt.<u32.u64|sat.s32.s64|sat.u32.s64|s8.s64|u16.u64> $R, $d"),
    (2, "cvt.<s32.s16|u32.u16|s32.s8|u32.u8> $R, $h"),
    (2, "cvt.<u16.u32|sat.s16.s32|sat.u8.s32|s8.s32> $H, $r"),
    (2, "<add.s16|mul.lo.u16|and.b16|max.s16> $H, $h, #h"),
    (1, "<shl.b16|shr.s16> $H, $h, <$r|3>"),
    (1, "<add.f16|mul.f16|min.f16> $H, $h, $h"),
    (1, "<add|mul>.f16x2 $R, $r, $r"),
    (2, "mov.b64 $D, {#r, $r}"),
    (2, "mov.b64 <{$R, %t0}|{%t0, $R}|{_, $R}>, $d"),
    (1, "mov.b32 $R, {$h, #h}"),
    (1, "mov.b32 {$H, _}, $r"),
    (1, "mov.b32 <$F, $r|$R, $f>"),
    (1, "mov.b64 <$G, $d|$D, $g>"),
    (5, "<add|sub|mul|add.ftz|mul.rn.ftz|add.sat|add.rz|mul.rp|div.rn|div.approx|min|max|max.NaN|copysign>.f32 $F, $f, #f"),
    (2, "fma.<rn|rm|rn.ftz>.f32 $F, $f, #f, #f"),
    (2, "<neg|abs|abs.ftz|sqrt.rn|rcp.rn|ex2.approx|cvt.rni.f32|cvt.sat.f32>.f32 $F, $f"),
    (1, "selp.f32 $F, #f, #f, $p"),
    (2, "cvt.<rn|rz>.f32.<s32|u32> $F, $r"),
    (2, "cvt.<rzi|rni|rmi|rpi>.<s32|u32>.f32 $R, $f"),
    (1, "cvt.rn.<f16|bf16>.f32 $H, $f"),
    (1, "cvt.f32.f16 $F, $h"),
    (1, "<cvt.f64.f32 $G, $f|cvt.rn.f32.f64 $F, $g|cvt.rzi.s64.f64 $D, $g|cvt.rn.f64.s64 $G, $d>"),
    (1, "<add|mul|div.rn|min>.f64 $G, $g, #g"),
];

const UNIFORM_OPERATIONS: &str = "<add.s32|sub.s32|and.b32|xor.b32|min.u32|mul.lo.s32> $U, $u, #u";

impl Writer<'_> {
    /// A register that holds a value here. Later ones are likelier, and so are the very first.
    pub fn source(&mut self, class: Class) -> String {
        let count = self.values[class as usize].len();
        let back = self.dice.below(count).min(self.dice.below(2 * count));
        self.values[class as usize][count - 1 - back].clone()
    }

    /// A guard, now and then.
    pub fn guard(&mut self) -> String {
        match self.dice.chance(12) {
            true => format!("@{}{} ", self.dice.pick(&["", "!"]), self.source(Class::Predicate)),
            false => String::new(),
        }
    }

    /// Adds the instructions of a template, the last of them under `guard`. A guarded one can't
    /// make a new register, because that would be left uninitialised.
    pub fn expand(&mut self, guard: &str, template: &str) {
        let (mut chosen, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once('<') {
            let (choices, after) = after.split_once('>').expect("a choice is closed");
            chosen += before;
            chosen += &self.dice.pick(&choices.split('|').collect::<Vec<_>>()).replace('/', "|");
            rest = after;
        }
        let (chosen, mut text, mut made) = (chosen + rest, String::new(), Vec::new());
        let mut letters = chosen.chars();
        while let Some(mark) = letters.next() {
            if !matches!(mark, '$' | '#') {
                text.push(mark);
                continue;
            }
            let letter = letters.next().expect("a letter follows");
            let row = CLASSES.iter().find(|row| row.letter == letter.to_ascii_lowercase());
            let row = row.expect("the letter is a class's");
            let is_first = self.values[row.class as usize].is_empty();
            // Two results of one instruction must differ.
            let may_reuse = !is_first && made.is_empty() && !text.contains("{%r");
            text += &if mark == '#' && self.dice.chance(40) {
                self.dice.pick(row.literals).to_owned()
            } else if letter.is_lowercase()
                || !guard.is_empty()
                || (may_reuse && self.dice.chance(30))
            {
                self.source(row.class)
            } else {
                made.push((row.class, self.name(row.prefix)));
                made[made.len() - 1].1.clone()
            };
        }
        text.insert_str(text.rfind("; ").map_or(0, |at| at + 2), guard);
        self.line(text);
        made.into_iter().for_each(|(class, name)| self.values[class as usize].push(name));
    }

    /// Sets a register to a constant, or to something that no pass can know.
    fn seed(&mut self, guard: &str, row: &Row) {
        let template = match self.dice.chance(self.recipe.constants) {
            true => {
                let (result, literal) =
                    (row.letter.to_ascii_uppercase(), self.dice.pick(row.literals));
                format!("mov.{} ${result}, {literal}", row.ty)
            }
            false => self.dice.pick(row.unknowns).to_owned(),
        };
        self.expand(guard, &template);
    }

    pub fn first_values(&mut self) {
        CLASSES.iter().chain(&CLASSES[..1]).for_each(|row| self.seed("", row));
    }

    pub fn arithmetic(&mut self) {
        let guard = self.guard();
        match self.dice.weighted(&[(14, 0), (5, 1), (1, 2)]) {
            0 => {
                let template = self.dice.weighted(OPERATIONS);
                self.expand(&guard, template);
            }
            1 => {
                let row = self.dice.pick(&[0, 0, 0, 0, 1, 2, 3, 4, 5, 5]);
                self.seed(&guard, &CLASSES[row]);
            }
            _ if !self.is_uniform => {}
            _ if self.dice.chance(40) => self.seed("", &CLASSES[Class::Uniform as usize]),
            _ => self.expand("", UNIFORM_OPERATIONS),
        }
    }

    /// Makes `value` show in the output.
    pub fn observe(&mut self, class: Class, value: &str) {
        let ty = CLASSES[class as usize].ty;
        match class {
            Class::Predicate => self.line(format!("@{value} add.u32 %sum, %sum, 77")),
            // A store in a loop only shows its last value.
            Class::Word | Class::Uniform if self.dice.chance(50) => {
                self.line(format!("mad.lo.u32 %sum, %sum, 33, {value}"));
            }
            Class::Word if self.dice.chance(30) => {
                let (place, other) = (self.output(8), self.source(class));
                self.line(format!("st.global.v2.b32 {place}, {{{value}, {other}}}"));
            }
            _ => {
                let (place, guard) = (self.output(8), self.guard());
                self.line(format!("{guard}st.global.{ty} {place}, {value}"));
            }
        }
    }
}

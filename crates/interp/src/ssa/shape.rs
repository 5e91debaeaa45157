//! How the values of a type are laid out in registers and in memory.

use std::ops::RangeInclusive;
use std::rc::Rc;

use hashbrown::HashMap;
use passwright_core::FloatFormat;
use passwright_ir::{Attr, Attribute, Context, GepStep, Global, Type, TypeData, Value};
use smallvec::SmallVec;

use crate::stop::{Step, unsupported};
use crate::word::Word;

/// The most words in one value.
const LARGEST_VALUE: usize = 1 << 16;
/// The deepest nesting of types and constants.
pub(crate) const DEEPEST: u32 = 128;

pub(crate) type Words = SmallVec<[Word; 2]>;

/// How the bits of a word are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Int,
    Float(FloatFormat),
    Pointer,
    /// A character of a C string.
    Char,
    /// Copied without a type.
    Raw,
}

/// An integer, float or pointer. It takes one word for each 64 bits, the lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub class: Class,
    pub bits: u32,
}

impl Scalar {
    pub const fn int(bits: u32) -> Self {
        Self { class: Class::Int, bits }
    }

    pub fn words(self) -> usize {
        self.bits.div_ceil(64) as usize
    }

    /// The width of each word.
    pub fn widths(self) -> impl Iterator<Item = u32> + Clone {
        (0..self.bits.div_ceil(64)).map(move |word| (self.bits - 64 * word).min(64))
    }

    pub fn format(self) -> Step<FloatFormat> {
        match self.class {
            Class::Float(format) if format != FloatFormat::DoubleDouble => Ok(format),
            _ => unsupported("arithmetic on ppc_fp128"),
        }
    }
}

/// A scalar or a vector inside a value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    /// In bytes.
    pub offset: u64,
    pub lane: Scalar,
    pub lanes: usize,
}

impl Part {
    pub fn words(self) -> usize {
        self.lane.words() * self.lanes
    }

    pub fn bits(self) -> u64 {
        u64::from(self.lane.bits) * self.lanes as u64
    }
}

/// A type, flattened. Its value is the words of its parts, in order.
#[derive(Debug)]
pub(crate) struct Shape {
    pub ty: Type,
    pub parts: SmallVec<[Part; 1]>,
    pub words: usize,
    /// The bytes that a store writes.
    pub size: u64,
    /// Whether this is a struct or an array.
    pub is_aggregate: bool,
}

impl Shape {
    /// The lane of a scalar or vector.
    pub fn lane(&self) -> Scalar {
        self.parts[0].lane
    }

    /// The number of lanes of a vector, or one for a scalar.
    pub fn lanes(&self) -> usize {
        self.parts[0].lanes
    }

    /// The scalar that this is, if it takes exactly one word.
    pub fn small(&self) -> Option<Scalar> {
        (self.words == 1 && !self.is_aggregate).then(|| self.lane())
    }

    /// The scalar that each word belongs to, and the word's width.
    pub fn word_kinds(&self) -> impl Iterator<Item = (Scalar, u32)> {
        let lanes = self.parts.iter().flat_map(|part| std::iter::repeat_n(part.lane, part.lanes));
        lanes.flat_map(|lane| lane.widths().map(move |width| (lane, width)))
    }

    /// A value whose first words are `words`, cut to their widths, and whose others are zero.
    pub fn holding(&self, words: &[Word]) -> Words {
        let word = |at: usize| words.get(at).copied().unwrap_or(Word::new(0));
        self.word_kinds().enumerate().map(|(at, (_, width))| word(at).field(0, width)).collect()
    }

    pub fn filled(&self, word: impl Fn(u32) -> Word) -> Words {
        self.word_kinds().map(|(_, width)| word(width)).collect()
    }

    pub fn poison(&self) -> Words {
        smallvec::smallvec![Word::POISON; self.words]
    }
}

/// A value with its type.
#[derive(Clone, Debug)]
pub(crate) struct Typed {
    pub words: Words,
    pub shape: Rc<Shape>,
}

impl Typed {
    /// The words of lane `index` of a vector. A scalar stands for every lane.
    pub fn lane_words(&self, index: usize) -> &[Word] {
        let (size, index) =
            (self.shape.lane().words(), if self.shape.lanes() == 1 { 0 } else { index });
        &self.words[index * size..][..size]
    }
}

/// The values of `vscale` that `function` may run with, of which only the powers of two count.
pub(crate) fn vscale_range(cx: &Context, function: Global) -> RangeInclusive<u32> {
    match cx.attribute(cx.function_attributes(function).function, Attr::VScaleRange) {
        Some(Attribute::Pair(_, least, Some(0))) => least..=u32::MAX,
        Some(Attribute::Pair(_, least, most)) => least..=most.unwrap_or(least),
        _ => 1..=u32::MAX,
    }
}

/// The shapes of one context's types, for one length of scalable vectors.
pub(crate) struct Shapes {
    known: HashMap<Type, Rc<Shape>>,
    vscale: u32,
}

impl Shapes {
    pub fn new(vscale: u32) -> Self {
        Self { known: HashMap::new(), vscale }
    }

    pub fn vscale(&self) -> u32 {
        self.vscale
    }

    /// What the sizes and offsets in the layout of `ty` are multiplied by.
    fn scale(&self, cx: &Context, ty: Type) -> u64 {
        if cx.type_layout(ty).is_some_and(|layout| layout.scalable) {
            self.vscale.into()
        } else {
            1
        }
    }

    /// As [`size_of_type`], for a type that may be scalable.
    pub fn size_of(&self, cx: &Context, ty: Type) -> Step<u64> {
        match cx.type_layout(ty) {
            Some(layout) => Ok(layout.alloc_size.saturating_mul(self.scale(cx, ty))),
            None => unsupported("types without a size"),
        }
    }

    /// What each of `indices` into `source`, which may be scalable, adds to an address.
    pub fn gep_steps(
        &self,
        cx: &Context,
        source: Type,
        indices: impl Iterator<Item = Value>,
    ) -> Option<SmallVec<[GepStep; 4]>> {
        if cx.alloc_size(source).is_some() {
            return cx.gep_steps(source, indices).collect();
        }
        // Only arrays and vectors can be indexed here. Lanes with padding would be packed.
        let types = std::iter::successors(Some(source), |&ty| cx.member_type(ty, 0));
        let step = |(index, ty)| {
            let layout = cx.type_layout(ty).filter(|_| cx.as_struct(ty).is_none())?;
            let size = self.size_of(cx, ty).ok()?.try_into().ok()?;
            (layout.scalable || layout.bits == 8 * layout.alloc_size)
                .then_some(GepStep::Elements { index, size })
        };
        indices.zip(types).map(step).collect()
    }

    pub fn of(&mut self, cx: &Context, ty: Type) -> Step<Rc<Shape>> {
        self.nested(cx, ty, 0)
    }

    fn nested(&mut self, cx: &Context, ty: Type, depth: u32) -> Step<Rc<Shape>> {
        if let Some(shape) = self.known.get(&ty) {
            return Ok(Rc::clone(shape));
        }
        let too_large =
            || unsupported(format!("a value of over {LARGEST_VALUE} words or {DEEPEST} levels"));
        let mut parts: SmallVec<[Part; 1]> = SmallVec::new();
        let mut words = 0;
        match *cx.type_data(ty) {
            _ if depth > DEEPEST => return too_large(),
            TypeData::Void | TypeData::Label | TypeData::Metadata | TypeData::Token => {}
            TypeData::Struct(_) | TypeData::Array(..) => {
                let count =
                    if cx.store_size(ty) == Some(0) { 0 } else { cx.member_count(ty).unwrap_or(0) };
                for index in 0..count {
                    let member = member_type(cx, ty, index);
                    // A struct of unlike scalable types has no layout, and is never in memory.
                    let start =
                        match cx.type_layout(ty).map(|it| it.field_offsets.get(index as usize)) {
                            Some(Some(offset)) => offset.saturating_mul(self.scale(cx, ty)),
                            Some(None) => index.wrapping_mul(self.size_of(cx, member)?),
                            None => 0,
                        };
                    let member = self.nested(cx, member, depth + 1)?;
                    parts.extend(
                        member
                            .parts
                            .iter()
                            .map(|&part| Part { offset: start + part.offset, ..part }),
                    );
                    words += member.words;
                    if words > LARGEST_VALUE {
                        return too_large();
                    }
                }
            }
            _ => {
                let lanes = cx.as_vector(ty).map_or(1, |vector| u64::from(vector.lanes));
                let lanes = (lanes * self.scale(cx, ty)).min(LARGEST_VALUE as u64 + 1) as usize;
                parts.push(Part { offset: 0, lane: scalar(cx, cx.scalar_type(ty))?, lanes });
                words = parts[0].words();
            }
        }
        if words > LARGEST_VALUE {
            return too_large();
        }
        let size =
            cx.type_layout(ty).map_or(0, |it| it.store_size.saturating_mul(self.scale(cx, ty)));
        let shape = Rc::new(Shape { ty, parts, words, size, is_aggregate: cx.is_aggregate(ty) });
        self.known.insert(ty, Rc::clone(&shape));
        Ok(shape)
    }

    /// The first word of the member of an aggregate that `path` leads to.
    pub fn member_start(&mut self, cx: &Context, mut ty: Type, path: &[u32]) -> Step<usize> {
        let mut start = 0;
        for &index in path {
            let member = member_type(cx, ty, index.into());
            match cx.as_struct(ty) {
                Some(data) => {
                    for &field in &data.fields()[..index as usize] {
                        start += self.of(cx, field)?.words;
                    }
                }
                None => start += index as usize * self.of(cx, member)?.words,
            }
            ty = member;
        }
        Ok(start)
    }
}

fn member_type(cx: &Context, aggregate: Type, index: u64) -> Type {
    cx.member_type(aggregate, index).expect("a verified index names a member")
}

fn scalar(cx: &Context, ty: Type) -> Step<Scalar> {
    Ok(match *cx.type_data(ty) {
        TypeData::Int(bits) => Scalar::int(bits),
        TypeData::Float(format) => Scalar { class: Class::Float(format), bits: format.bits() },
        TypeData::Pointer(space) => match cx.data_layout().pointer_bits(space) {
            bits @ (32 | 64) => Scalar { class: Class::Pointer, bits },
            bits => return unsupported(format!("pointers of {bits} bits")),
        },
        // OpenCL's `event_t`, which holds the number of a copy.
        TypeData::Target(name, ..) if cx.text(name) == b"spirv.Event" => {
            Scalar::int(cx.data_layout().pointer_bits(Default::default()))
        }
        _ => return unsupported(format!("values of type {}", cx.display_type(ty))),
    })
}

/// The bytes from one object of type `ty` to the next.
pub(crate) fn size_of_type(cx: &Context, ty: Type) -> Step<u64> {
    cx.alloc_size(ty).map_or_else(|| unsupported("types without a fixed size"), Ok)
}

/// The alignment of an `alloca` or a global of type `ty`.
pub(crate) fn alloca_align(cx: &Context, ty: Type, stated: Option<passwright_ir::Align>) -> u64 {
    stated.or_else(|| Some(cx.type_layout(ty)?.preferred_align)).map_or(1, |align| align.bytes())
}

/// The type and the byte offset of a member of a struct or an array.
pub(crate) fn member_at(cx: &Context, ty: Type, index: u64) -> Step<(Type, u64)> {
    let (Some(member), Some(layout)) =
        (cx.member_type(ty, index), cx.type_layout(ty).filter(|layout| !layout.scalable))
    else {
        return unsupported("types without a fixed size");
    };
    match layout.field_offsets.get(index as usize) {
        Some(&offset) => Ok((member, offset)),
        None => Ok((member, index.wrapping_mul(size_of_type(cx, member)?))),
    }
}

/// Regroups the bits of `from`, whose lanes are `source`, into lanes of `target`. Missing bits come
/// from `padding`. The first lane is the least significant, unless the order is big-endian.
pub(crate) fn regroup(
    from: &[Word],
    source: Scalar,
    target: Part,
    padding: Word,
    big_endian: bool,
) -> Words {
    let mut lanes: SmallVec<[&[Word]; 16]> = from.chunks(source.words()).collect();
    if big_endian {
        lanes.reverse();
    }
    let mut pieces = lanes.into_iter().flat_map(|lane| lane.iter().copied().zip(source.widths()));
    let (mut piece, mut used, mut size) = (padding, 0, 0);
    let mut words = Words::with_capacity(target.words());
    for width in (0..target.lanes).flat_map(|_| target.lane.widths()) {
        let (mut word, mut filled) = (Word::new(0), 0);
        while filled < width {
            if used == size {
                ((piece, size), used) = (pieces.next().unwrap_or((padding, 64)), 0);
            }
            let taken = (width - filled).min(size - used);
            word = word.joined(filled, piece.field(used, taken));
            (filled, used) = (filled + taken, used + taken);
        }
        words.push(word);
    }
    for lane in words.chunks_mut(target.lane.words()) {
        if lane.iter().any(|word| word.is_poison()) {
            lane.fill(Word::POISON);
        }
    }
    if big_endian { words.rchunks(target.lane.words()).flatten().copied().collect() } else { words }
}

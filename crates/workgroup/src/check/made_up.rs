//! Makes up launches for a kernel, from its signature alone.

use std::hash::{DefaultHasher, Hash, Hasher};

use passwright_interp::threads::{Argument, Launch};
use passwright_ir::{Attr, Attribute, Context, Global, Module, Type, TypeData};

use super::LaunchInput;
use crate::kernel::{LOCAL, Language};

/// The bytes behind a pointer that states no size, and of local memory.
const BYTES: u64 = 32 << 10;
/// A struct with more members, or nested deeper, gets zero bytes in their place.
const MOST_MEMBERS: u64 = 64;
const DEEPEST: usize = 4;

const GROUP_SIZES: [[u32; 3]; 9] = [
    [4, 1, 1],
    [32, 1, 1],
    [5, 3, 1],
    [64, 1, 1],
    [2, 3, 2],
    [8, 8, 1],
    [1, 1, 1],
    [40, 1, 1],
    [1, 2, 3],
];
const GROUP_COUNTS: [[u32; 3]; 5] = [[2, 1, 1], [1, 1, 1], [2, 2, 1], [3, 1, 1], [1, 2, 2]];
/// The last ones make an `int` wrap around within a group.
const OFFSETS: [u64; 6] = [0, 0, 0, 3, (1 << 31) - 2, (1 << 32) - 3];
/// What a buffer holds. Any bits make bad indices, so they are rare.
const CONTENTS: [(&str, &str); 7] = [
    ("f32", "random"),
    ("f32", "random"),
    ("i32", "iota"),
    ("i32", "iota"),
    ("i32", "zero"),
    ("i32", "zero"),
    ("i32", "random"),
];

struct Maker<'a> {
    cx: &'a Context,
    state: u64,
}

/// The launch `number` of those from `seed`, with groups of `size` if that is fixed.
pub(super) fn input(
    module: &Module,
    kernel: Global,
    size: Option<&[u64]>,
    seed: u64,
    number: u64,
) -> Result<LaunchInput, String> {
    let (cx, mut hasher) = (module.context(), DefaultHasher::new());
    // A generated kernel gets few launches, so each should get other ones. Reducing it seldom changes
    // its variables.
    let variables = cx.globals().map(|it| cx.global(it)).filter(|it| it.as_variable().is_some());
    (seed, number, variables.map(|it| cx.alloc_size(it.value_type)).collect::<Vec<_>>())
        .hash(&mut hasher);
    let mut maker = Maker { cx, state: hasher.finish() };
    let fixed = size.map(|size| size.iter().map(|&it| it as u32).collect::<Vec<_>>());
    let size = fixed.clone().unwrap_or_else(|| maker.pick(&GROUP_SIZES).to_vec());
    let mut launch = Launch::new(&maker.pick(&GROUP_COUNTS), &size);
    // The order of printed lines only shows if there is one work-item.
    if number == 1 && ["printf", "vprintf"].iter().any(|name| cx.find_global(name).is_some()) {
        launch = Launch::new(&[1; 3], &fixed.unwrap_or_else(|| vec![1; 3]));
    }
    let list = |numbers: [u32; 3]| numbers.map(|number| number.to_string()).join(",");
    let mut description =
        vec![format!("--grid {} --block {}", list(launch.groups), list(launch.group_size))];
    if Language::of(cx) == Some(Language::Cuda) {
        launch.shared_bytes = BYTES;
        description[0] += &format!(" --shared {BYTES}");
    } else {
        launch.offset[0] = maker.pick(&OFFSETS);
        description[0] += &format!(" --offset {}", launch.offset[0]);
    }

    let mut arguments = Vec::new();
    for (index, &ty) in cx.signature(kernel).params().iter().enumerate() {
        let attribute = |kind| cx.attribute(cx.function_attributes(kernel).param(index), kind);
        let text = match (attribute(Attr::ByVal), attribute(Attr::Dereferenceable)) {
            (Some(Attribute::Type(_, ty)), _) => maker.value(ty, BYTES, DEEPEST),
            (_, Some(Attribute::Number(_, bytes))) => maker.value(ty, bytes, DEEPEST),
            _ => maker.value(ty, BYTES, DEEPEST),
        };
        arguments.push(Argument::parse(&text, index as u64).map_err(|why| why.message)?);
        description.push(format!("--arg '{text}'"));
    }
    Ok(LaunchInput { description, ..LaunchInput::new(launch, arguments) })
}

impl Maker<'_> {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        items[(self.state >> 33) as usize % items.len()]
    }

    /// The text of an argument of type `ty`. A pointer leads to `bytes`.
    fn value(&mut self, ty: Type, bytes: u64, depth: usize) -> String {
        let cx = self.cx;
        let members =
            cx.member_count(ty).filter(|&count| (1..=MOST_MEMBERS).contains(&count) && depth > 0);
        match (cx.type_data(ty), members) {
            (&TypeData::Int(width @ (8 | 16 | 32 | 64)), _) => {
                format!("i{width}={}", self.pick(&[0, 1, 2, 3, 4, 4, 7, 8, 8, 16, 16, 32, 64]))
            }
            (TypeData::Int(1), _) => format!("i8={}", self.pick(&[0, 1])),
            (TypeData::Vector(vector), _)
                if let Some(bytes @ (1 | 2 | 4 | 8)) = cx.alloc_size(vector.element) =>
            {
                let class = if cx.float_format(vector.element).is_some() { 'f' } else { 'i' };
                format!("{class}{}x{}=iota", 8 * bytes, vector.lanes)
            }
            (TypeData::Float(format), _) if format.bits() <= 64 => {
                format!("f{}={}", format.bits(), self.pick(&[1.0, 0.5, -2.0, 0.0]))
            }
            (&TypeData::Pointer(LOCAL), _) => format!("local[{bytes}]"),
            (TypeData::Pointer(_), _) => {
                let (element, fill) = self.pick(&CONTENTS);
                format!("{element}[{}]={fill}", bytes.div_ceil(4))
            }
            (TypeData::Struct(_) | TypeData::Array(..), Some(count)) => {
                let types = (0..count).filter_map(|index| cx.member_type(ty, index));
                let members: Vec<_> = types.map(|ty| self.value(ty, bytes, depth - 1)).collect();
                format!("{{{}}}", members.join(";"))
            }
            _ => format!("u8*{}=zero", cx.alloc_size(ty).unwrap_or(0)),
        }
    }
}

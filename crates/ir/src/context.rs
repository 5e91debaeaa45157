//! The module-level tables that all functions share.

use std::sync::OnceLock;

use passwright_core::{Diagnostic, Position, Target};

use crate::attributes::AttributeSetData;
use crate::global::Globals;
use crate::intern::Interner;
use crate::types::TypeEntry;
use crate::{
    AttachmentKind, Attachments, AttributeSet, CallInfo, CallSite, ConstantData, DataLayout,
    Global, Indices, LlvmVersion, Node, NodeData, Symbol,
};

/// Everything in a module but the bodies of its functions: the target, the globals, and the tables
/// of types, constants, attributes and metadata.
///
/// The tables only grow, and they grow through `&Context`. So passes that run on different
/// functions at once can each make a type, a constant, a metadata node or the declaration of an
/// intrinsic. Which id a new item gets depends on thread timing: never sort by such an id, or let
/// it decide anything else.
#[derive(Clone)]
pub struct Context {
    triple: String,
    /// The layout as the module states it. Without one, the triple decides.
    stated_layout: Option<String>,
    layout: DataLayout,
    pub(crate) llvm_version: LlvmVersion,
    pub(crate) globals: Globals,
    pub(crate) types: Interner<TypeEntry>,
    pub(crate) constants: Interner<ConstantData>,
    pub(crate) attribute_sets: Interner<AttributeSetData>,
    /// The numbered nodes of the input, which have the first ids, and where each is.
    pub(crate) input_nodes: Vec<(NodeData, Position)>,
    /// The id of the first of `nodes`.
    pub(crate) first_made_node: u32,
    pub(crate) nodes: Interner<OnceLock<NodeData>>,
    pub(crate) attachments: Interner<Box<[(AttachmentKind, Node)]>>,

    symbols: Interner<Box<[u8]>>,
    indices: Interner<Box<[u32]>>,
    /// Each with a mark once its attributes are known to suit its signature.
    pub(crate) call_sites: Interner<(CallInfo, OnceLock<()>)>,
}

impl Context {
    pub(crate) fn new() -> Self {
        let cx = Self {
            triple: String::new(),
            stated_layout: None,
            layout: DataLayout::default(),
            llvm_version: LlvmVersion::LATEST,
            globals: Globals::default(),
            types: Interner::new(),
            constants: Interner::new(),
            attribute_sets: Interner::new(),
            input_nodes: Vec::new(),
            first_made_node: 0,
            nodes: Interner::new(),
            attachments: Interner::new(),

            symbols: Interner::new(),
            indices: Interner::new(),
            call_sites: Interner::new(),
        };
        // These get the ids that associated constants promise.
        cx.intern_common_types();
        cx.intern_common_constants();
        cx.intern_attachment_kinds();
        assert_eq!(cx.attribute_set(&[]), AttributeSet::EMPTY);
        assert_eq!(cx.attachments(&[]), Attachments::NONE);
        cx
    }

    /// The target triple, or an empty string.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// Sets the target triple. It also chooses the data layout, unless the module states one.
    pub fn set_triple(&mut self, triple: &str) {
        triple.clone_into(&mut self.triple);
        if self.stated_layout.is_none() {
            self.replace_layout(DataLayout::of_triple(triple));
        }
    }

    /// The sizes and alignments of the target.
    pub fn data_layout(&self) -> &DataLayout {
        &self.layout
    }

    /// The data layout in LLVM's notation, if the module states one.
    pub fn stated_layout(&self) -> Option<&str> {
        self.stated_layout.as_deref()
    }

    /// States the data layout, in LLVM's notation.
    pub fn set_data_layout(&mut self, text: &str) -> Result<(), Diagnostic> {
        let layout =
            DataLayout::parse(text).map_err(|why| Diagnostic::new(Position::UNKNOWN, why))?;
        self.stated_layout = (!text.is_empty()).then(|| text.to_owned());
        self.replace_layout(if text.is_empty() {
            DataLayout::of_triple(&self.triple)
        } else {
            layout
        });
        Ok(())
    }

    fn replace_layout(&mut self, layout: DataLayout) {
        self.layout = layout;
        self.types.for_each_mut(TypeEntry::forget_layout);
        self.call_sites.for_each_mut(|(_, checked)| _ = checked.take());
    }

    /// The module's triple, with the CPU and features from the attributes of `function`.
    pub fn target(&self, function: Global) -> Target<'_> {
        let attributes = self.function_attributes(function).function;
        let text = |key| {
            let value = self.string_attribute(attributes, key).unwrap_or_default();
            std::str::from_utf8(value).unwrap_or_default()
        };
        let mut target = Target::new(&self.triple);
        (target.cpu, target.features) = (text("target-cpu"), text("target-features"));
        target
    }

    /// Interns a byte string.
    #[inline]
    pub fn symbol(&self, text: impl AsRef<[u8]>) -> Symbol {
        Symbol(self.symbols.intern_slice(text.as_ref()))
    }

    /// The bytes of `symbol`.
    #[inline]
    pub fn text(&self, symbol: Symbol) -> &[u8] {
        self.symbols.get(symbol.0)
    }

    /// Interns a shuffle mask or a path into an aggregate.
    pub fn indices(&self, indices: &[u32]) -> Indices {
        Indices(self.indices.intern_slice(indices))
    }

    /// The numbers in `indices`. In a shuffle mask, [`Indices::POISON_LANE`] picks no lane.
    #[inline]
    pub fn index_list(&self, indices: Indices) -> &[u32] {
        self.indices.get(indices.0)
    }

    /// Interns the description of a call.
    #[inline]
    pub fn call_site(&self, info: CallInfo) -> CallSite {
        CallSite(self.call_sites.intern_with(
            info,
            |(known, _), info| known == info,
            |info| (info, OnceLock::new()),
        ))
    }

    /// The description of a call.
    #[inline]
    pub fn call_info(&self, site: CallSite) -> &CallInfo {
        &self.call_sites.get(site.0).0
    }
}

impl Indices {
    /// The entry of a shuffle mask whose result lane is poison.
    pub const POISON_LANE: u32 = u32::MAX;
}

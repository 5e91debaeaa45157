//! The metadata that hangs off an instruction or a global, by kind.

use smallvec::SmallVec;

use crate::{Attachments, Context, Node, Symbol};

/// The name before an attached node, such as `!tbaa`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttachmentKind(pub Symbol);

macro_rules! attachment_kinds {
    ($($id:literal $name:ident $text:literal;)*) => {
        impl AttachmentKind {
            $(#[doc = concat!("`!", $text, "`")] pub const $name: Self = Self(Symbol($id));)*
        }

        impl Context {
            pub(crate) fn intern_attachment_kinds(&self) {
                $(assert_eq!(self.symbol($text), AttachmentKind::$name.0);)*
            }
        }
    };
}

attachment_kinds! {
    0 DBG "dbg";
    1 TBAA "tbaa";
    2 TBAA_STRUCT "tbaa.struct";
    3 ALIAS_SCOPE "alias.scope";
    4 NOALIAS "noalias";
    5 PROF "prof";
    6 LOOP "llvm.loop";
    7 ACCESS_GROUP "llvm.access.group";
    8 RANGE "range";
    9 NONNULL "nonnull";
    10 NOUNDEF "noundef";
    11 ALIGN "align";
    12 DEREFERENCEABLE "dereferenceable";
    13 DEREFERENCEABLE_OR_NULL "dereferenceable_or_null";
    14 INVARIANT_LOAD "invariant.load";
    15 NONTEMPORAL "nontemporal";
    16 FPMATH "fpmath";
    17 UNPREDICTABLE "unpredictable";
    18 ASSIGN_ID "DIAssignID";
    19 ANNOTATION "annotation";
    20 CALLEES "callees";
}

impl Attachments {
    /// No metadata.
    pub const NONE: Self = Self(0);
}

impl Default for Attachments {
    fn default() -> Self {
        Self::NONE
    }
}

impl Context {
    /// Interns a list of attached nodes. Only a global may have one kind twice.
    #[inline]
    pub fn attachments(&self, list: &[(AttachmentKind, Node)]) -> Attachments {
        Attachments(self.attachments.intern_slice(list))
    }

    /// The nodes in `attachments`.
    #[inline]
    pub fn attachment_list(&self, attachments: Attachments) -> &[(AttachmentKind, Node)] {
        if attachments == Attachments::NONE { &[] } else { self.attachments.get(attachments.0) }
    }

    /// The first node of `kind` in `attachments`.
    #[inline]
    pub fn attachment(&self, attachments: Attachments, kind: AttachmentKind) -> Option<Node> {
        let list = self.attachment_list(attachments);
        list.iter().find(|&&(other, _)| other == kind).map(|&(_, node)| node)
    }

    /// `attachments` with `node` as its only one of `kind`, or with none of that kind.
    pub fn with_attachment(
        &self,
        attachments: Attachments,
        kind: AttachmentKind,
        node: Option<Node>,
    ) -> Attachments {
        let others = self.attachment_list(attachments).iter().filter(|&&(other, _)| other != kind);
        let list: SmallVec<[_; 4]> = others.copied().chain(node.map(|node| (kind, node))).collect();
        self.attachments(&list)
    }

    /// The nodes of `attachments` that `keep` accepts.
    pub fn filter_attachments(
        &self,
        attachments: Attachments,
        mut keep: impl FnMut(AttachmentKind, Node) -> bool,
    ) -> Attachments {
        let all = self.attachment_list(attachments);
        let kept: SmallVec<[_; 4]> =
            all.iter().copied().filter(|&(kind, node)| keep(kind, node)).collect();
        if kept.len() == all.len() { attachments } else { self.attachments(&kept) }
    }
}

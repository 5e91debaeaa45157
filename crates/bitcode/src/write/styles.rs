//! The width of each block's ids, and the records that get an abbreviation.

use crate::bitstream::BlockStyle;
use crate::bitstream::Shape::{Blob, Numbers, Text};
use crate::format::codes::{TEXT, block, constant, inst, metadata, name, ty};

pub(super) static IDENTIFICATION: BlockStyle = BlockStyle::new(block::IDENTIFICATION, 2, &[]);
pub(super) static MODULE: BlockStyle = BlockStyle::new(block::MODULE, 3, &[]);
pub(super) static STRING_TABLE: BlockStyle =
    BlockStyle::new(block::STRING_TABLE, 3, &[(TEXT, Blob(0))]);
pub(super) static TYPES: BlockStyle = BlockStyle::new(block::TYPES, 3, &[(ty::NAME, Text(0))]);
pub(super) static ATTRIBUTE_GROUPS: BlockStyle = BlockStyle::new(block::ATTRIBUTE_GROUPS, 2, &[]);
pub(super) static ATTRIBUTE_LISTS: BlockStyle = BlockStyle::new(block::ATTRIBUTE_LISTS, 2, &[]);
pub(super) static ATTACHMENT_KINDS: BlockStyle = BlockStyle::new(block::ATTACHMENT_KINDS, 2, &[]);
pub(super) static BUNDLE_TAGS: BlockStyle = BlockStyle::new(block::BUNDLE_TAGS, 2, &[]);
pub(super) static SYNC_SCOPES: BlockStyle = BlockStyle::new(block::SYNC_SCOPES, 2, &[]);
pub(super) static LOCAL_METADATA: BlockStyle = BlockStyle::new(block::METADATA, 2, &[]);

pub(super) static CONSTANTS: BlockStyle = BlockStyle::new(
    block::CONSTANTS,
    3,
    &[
        (constant::SET_TYPE, Numbers(1)),
        (constant::INTEGER, Numbers(1)),
        (constant::STRING, Text(0)),
    ],
);

pub(super) static METADATA: BlockStyle = BlockStyle::new(
    block::METADATA,
    3,
    &[
        (metadata::STRINGS, Blob(2)),
        (metadata::VALUE, Numbers(2)),
        (metadata::LOCATION, Numbers(6)),
        (metadata::LOCATION, Numbers(8)),
    ],
);

pub(super) static NAMES: BlockStyle =
    BlockStyle::new(block::NAMES, 3, &[(name::VALUE, Text(1)), (name::BLOCK, Text(1))]).shared();

pub(super) static ATTACHMENTS: BlockStyle =
    BlockStyle::new(block::ATTACHMENTS, 3, &[(metadata::ATTACHMENT, Numbers(3))]).shared();

#[rustfmt::skip]
pub(super) static FUNCTION: BlockStyle = BlockStyle::new(block::FUNCTION, 5, &[
    (inst::LOAD, Numbers(4)), (inst::STORE, Numbers(4)), (inst::ALLOCA, Numbers(4)),
    (inst::GEP, Numbers(4)), (inst::GEP, Numbers(5)), (inst::CAST, Numbers(3)), (inst::CAST, Numbers(4)),
    (inst::BINARY, Numbers(3)), (inst::BINARY, Numbers(4)), (inst::COMPARE, Numbers(3)),
    (inst::SELECT, Numbers(3)), (inst::EXTRACT_VALUE, Numbers(2)), (inst::PHI, Numbers(5)),
    (inst::PHI, Numbers(7)), (inst::BRANCH, Numbers(1)), (inst::BRANCH, Numbers(3)),
    (inst::RET, Numbers(0)), (inst::RET, Numbers(1)), (inst::UNREACHABLE, Numbers(0)),
    (inst::CALL, Numbers(4)), (inst::CALL, Numbers(5)), (inst::CALL, Numbers(6)), (inst::CALL, Numbers(7)),
    (inst::LOCATION, Numbers(5)), (inst::SAME_LOCATION, Numbers(0)),
    (inst::SIMPLE_DEBUG_VALUE, Numbers(4)),
]).shared();

/// The blocks that a draft can enter.
#[derive(Clone, Copy)]
pub(super) enum Style {
    Function,
    LocalMetadata,
    Names,
    Attachments,
    Constants,
    AttributeGroups,
    AttributeLists,
}

/// By [`Style`].
pub(super) static DRAFTED: [&BlockStyle; 7] = [
    &FUNCTION,
    &LOCAL_METADATA,
    &NAMES,
    &ATTACHMENTS,
    &CONSTANTS,
    &ATTRIBUTE_GROUPS,
    &ATTRIBUTE_LISTS,
];

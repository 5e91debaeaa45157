//! What a kernel's source calls its parameters, as far as its module says.

use std::fmt;

use passwright_ir::{AttachmentKind, Attr, Attribute, Context, Field, Function, Metadata};

use crate::ssa::decode::LOCAL;

pub(super) struct Signature {
    kernel: String,
    /// The type of each parameter, and its name if it has one.
    params: Vec<(String, Option<String>)>,
}

impl Signature {
    pub fn of(cx: &Context, kernel: &Function) -> Self {
        let attributes = cx.function_attributes(kernel.global());
        let param = |(index, param)| {
            let ty = match cx.attribute(attributes.param(index), Attr::ByVal) {
                Some(Attribute::Type(_, ty)) => ty,
                _ => kernel.value_type(cx, param),
            };
            let ty = match opencl_string(cx, kernel, "kernel_arg_type", index) {
                Some(source) if cx.address_space(ty) == Some(LOCAL) => format!("local {source}"),
                Some(source) => source,
                None => cx.display_type(ty).to_string(),
            };
            let own = Some(kernel.name(param)).filter(|name| !name.is_empty()).map(text);
            let name = opencl_string(cx, kernel, "kernel_arg_name", index);
            (ty, name.or_else(|| debug_name(cx, kernel, index)).or(own))
        };
        let params = kernel.params().enumerate().map(param).collect();
        Self { kernel: cx.display_global(kernel.global()), params }
    }

    /// Names argument `index`, or the buffer number `nth` among several in it.
    pub fn argument(&self, index: usize, nth: Option<usize>) -> String {
        let number = nth.map_or_else(|| index.to_string(), |nth| format!("{index}.{nth}"));
        match self.params.get(index).and_then(|(_, name)| name.as_ref()) {
            Some(name) => format!("argument {number} (`{name}`)"),
            None => format!("argument {number}"),
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |(ty, name): &(String, Option<String>)| match name {
            Some(name) => format!("{ty} {name}"),
            None => ty.clone(),
        };
        write!(
            f,
            "{}({})",
            self.kernel,
            self.params.iter().map(show).collect::<Vec<_>>().join(", ")
        )
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn string(cx: &Context, value: Metadata) -> Option<String> {
    let Metadata::String(symbol) = value else { return None };
    Some(text(cx.text(symbol)))
}

/// Entry `index` of one of the lists that clang attaches to an OpenCL kernel.
fn opencl_string(cx: &Context, kernel: &Function, list: &str, index: usize) -> Option<String> {
    let attachments = cx.global(kernel.global()).attachments;
    let list = cx.attachment(attachments, AttachmentKind(cx.symbol(list)))?;
    string(cx, cx.node_data(list).operand(index)?)
}

/// The name of parameter `index` in the kernel's debug information.
fn debug_name(cx: &Context, kernel: &Function, index: usize) -> Option<String> {
    let subprogram = cx.attachment(cx.global(kernel.global()).attachments, AttachmentKind::DBG)?;
    let records = kernel.insts(kernel.entry()).flat_map(|inst| kernel.records_before(inst));
    records.map(|record| cx.node_data(kernel.record(record).subject)).find_map(|variable| {
        let is_wanted = variable.field(Field::Scope)?.as_node()? == subprogram
            && usize::try_from(cx.metadata_integer(variable.field(Field::Arg)?)?) == Ok(index + 1);
        string(cx, variable.field(Field::Name)?).filter(|_| is_wanted)
    })
}

//! Rewrites calls of intrinsics into the forms that an older release has.

use hashbrown::HashMap;
use passwright_core::Diagnostic;

use super::LlvmVersion;
use super::since::{self, Since, after_stem, needs};
use crate::{
    Attr, Attribute, AttributeList, Context, Function, FunctionHeader, Global, GlobalData,
    GlobalKind, Inst, Intrinsic, Module, Op, Type,
};

/// These were not overloaded on their address space.
const WITHOUT_SUFFIX: &str = "va_start va_end va_copy stacksave stackrestore thread.pointer";
/// These had `experimental.` before their names.
const EXPERIMENTAL: &str =
    "vector.reverse vector.splice vector.interleave2 vector.deinterleave2 stepvector";
/// `llc` turns these into calls of the C library's functions of the same names.
const LIBRARY: &str = "tan asin acos atan atan2 sinh cosh tanh exp10 ldexp";

/// What an older release has in place of an intrinsic.
#[derive(Clone)]
enum OlderForm {
    /// A function with another name.
    Renamed(String),
    /// The same intrinsic, with the size of the slot as its first argument.
    WithSize,
    /// The same intrinsic, with the alignment after its pointer, which is this argument.
    WithAlignment(usize),
    /// Its argument.
    Argument,
}

/// The form that an intrinsic had before LLVM 22 took one of its arguments away.
fn older_signature(cx: &Context, global: Global) -> Option<OlderForm> {
    use Intrinsic::*;
    match (cx.intrinsic(global)?, cx.signature(global).params().len()) {
        (LifetimeStart | LifetimeEnd, 1) => Some(OlderForm::WithSize),
        (MaskedLoad | MaskedGather, _) => Some(OlderForm::WithAlignment(0)),
        (MaskedStore | MaskedScatter, _) => Some(OlderForm::WithAlignment(1)),
        _ => None,
    }
}

/// When the function `global` came to LLVM, if it is an intrinsic.
pub(super) fn since(cx: &Context, global: Global) -> Since {
    match cx.global_name(global).strip_prefix(b"llvm.") {
        Some(_) if older_signature(cx, global).is_some() => needs(22),
        Some(name) => since::intrinsic_name(name),
        None => since::ALWAYS,
    }
}

fn older_form(cx: &Context, global: Global) -> Option<OlderForm> {
    if cx.global(global).as_function().is_none() || since(cx, global).major <= cx.llvm_version.0 {
        return None;
    }
    let name = cx.global_name(global).strip_prefix(b"llvm.")?;
    let among = |stems: &'static str| {
        stems.split(' ').find_map(|stem| Some((stem, after_stem(name, stem)?)))
    };
    let renamed = if let Some((stem, b".p0")) = among(WITHOUT_SUFFIX) {
        format!("llvm.{stem}")
    } else if among(EXPERIMENTAL).is_some()
        && among("vector.splice.left vector.splice.right").is_none()
    {
        format!("llvm.experimental.{}", std::str::from_utf8(name).ok()?)
    } else if let Some((stem, types)) = among(LIBRARY) {
        match types.strip_suffix(b".i32").unwrap_or(types) {
            b".f32" => format!("{stem}f"),
            b".f64" => stem.to_owned(),
            _ => return None,
        }
    } else if cx.intrinsic(global) == Some(Intrinsic::ThreadLocalAddress) {
        return Some(OlderForm::Argument);
    } else {
        return older_signature(cx, global);
    };
    Some(OlderForm::Renamed(renamed))
}

impl OlderForm {
    /// The place and the type of the argument that this form has more.
    fn extra_argument(&self) -> Option<(usize, Type)> {
        match *self {
            Self::WithSize => Some((0, Type::I64)),
            Self::WithAlignment(pointer) => Some((pointer + 1, Type::I32)),
            Self::Renamed(_) | Self::Argument => None,
        }
    }
}

/// Makes room in `list` for a new parameter at `place`.
fn insert_param(list: &mut AttributeList, place: usize) {
    for index in (place..list.params().len()).rev() {
        list.set_param(index + 1, list.param(index));
    }
    list.set_param(place, Default::default());
}

impl Module {
    /// Prepares the module for being written for its [version](Context::llvm_version): intrinsics
    /// that the release has in another form get that form, and a variable whose location it can't
    /// compute is optimised out there. The result is that of [`check_version`](Self::check_version).
    ///
    /// ```
    /// use passwright_ir::{Builder, LlvmVersion, Module, Type};
    ///
    /// let mut module = Module::new();
    /// let (function, cx) = module.add_function("f", Type::PTR, &[]).unwrap();
    /// let mut build = Builder::in_new_block(function, cx);
    /// let top = build.intrinsic("llvm.stacksave.p0", Type::PTR, &[]);
    /// build.ret(top);
    ///
    /// module.context_mut().set_llvm_version(LlvmVersion::new(16).unwrap());
    /// module.fit_to_version().unwrap();
    /// assert!(module.to_string().contains("call ptr @llvm.stacksave()"));
    /// ```
    pub fn fit_to_version(&mut self) -> Result<Vec<String>, Diagnostic> {
        let cx = self.context();
        if cx.llvm_version == LlvmVersion::LATEST {
            return Ok(Vec::new());
        }
        let newer: Vec<_> = cx.globals().filter_map(|it| Some((it, older_form(cx, it)?))).collect();
        let (mut changes, mut unused) = (HashMap::new(), Vec::new());
        for (global, form) in newer {
            let Some(callee) = self.declare_older(global, &form) else { continue };
            if callee != global || matches!(form, OlderForm::Argument) {
                unused.push(global);
            }
            changes.insert(global, (form, callee));
        }
        if !changes.is_empty() {
            let (functions, cx) = self.functions_mut();
            for function in functions {
                for inst in function.all_insts().collect::<Vec<_>>() {
                    let callee = function.call(cx, inst).and_then(|it| cx.as_global(it.callee()));
                    if let Some((form, callee)) = callee.and_then(|it| changes.get(&it)) {
                        call_older(function, cx, inst, form, *callee);
                    }
                }
            }
            self.remove_globals(&unused);
        }
        let (functions, cx) = self.functions_mut();
        for function in functions {
            function.stop_tracking_assignments(cx);
            function.give_up_newer_locations(cx);
        }
        self.check_version()
    }

    /// What calls of `global` are to call, unless its name means something else in this module.
    fn declare_older(&mut self, global: Global, form: &OlderForm) -> Option<Global> {
        let cx = self.context();
        let signature = cx.global(global).value_type;
        if let OlderForm::Renamed(name) = form {
            let Some(existing) = cx.find_global(name) else {
                let mut data = GlobalData::function(signature);
                data.address_space = cx.global(global).address_space;
                return self.context_mut().add_global(name, data);
            };
            let data = cx.global(existing);
            let fits = data.as_function().is_some() && data.value_type == signature;
            return (fits && !data.linkage.is_local()).then_some(existing);
        }
        if let Some((place, ty)) = form.extra_argument() {
            let mut params = cx.signature(global).params().to_vec();
            params.insert(place, ty);
            let signature = cx.function_type(cx.signature(global).result(), &params);
            self.context_mut().edit_global(global, |data| {
                data.value_type = signature;
                if let GlobalKind::Function(FunctionHeader { attributes, .. }) = &mut data.kind {
                    insert_param(attributes, place);
                }
            });
        }
        Some(global)
    }
}

fn call_older(function: &mut Function, cx: &Context, inst: Inst, form: &OlderForm, callee: Global) {
    let Op::Call(site) = function.op(inst) else {
        return function.set_operand(inst, 0, cx.global_address(callee));
    };
    let mut info = cx.call_info(site).clone();
    let extra = match *form {
        OlderForm::Renamed(_) => return function.set_operand(inst, 0, cx.global_address(callee)),
        OlderForm::Argument => return function.replace_inst(inst, function.operand(inst, 1)),
        // The size -1 means the whole slot.
        OlderForm::WithSize => -1,
        OlderForm::WithAlignment(pointer) => {
            let set = info.attributes.param(pointer);
            info.attributes.set_param(pointer, cx.without_attribute(set, Attr::Align));
            match cx.attribute(set, Attr::Align) {
                Some(Attribute::Number(_, bytes)) => bytes.min(1 << 30) as i64,
                _ => 1,
            }
        }
    };
    let (place, ty) = form.extra_argument().expect("the other forms have returned");
    insert_param(&mut info.attributes, place);
    info.signature = cx.global(callee).value_type;
    function.edit_inst(inst, |data| data.op = Op::Call(cx.call_site(info)));
    let later = function.operands(inst)[1 + place..].to_vec();
    function.truncate_operands(inst, 1 + place);
    function.push_operand(inst, cx.int(ty, extra));
    later.into_iter().for_each(|value| function.push_operand(inst, value));
}

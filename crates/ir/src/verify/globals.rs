//! Variables, aliases, ifuncs and the headers of functions.

use cranelift_entity::SecondaryMap;

use super::attributes::attribute_list;
use super::{Check, require};
use crate::{
    AttachmentKind, Attr, Constant, ConstantKind, Context, DllStorage, FunctionHeader, Global,
    GlobalData, GlobalKind, Intrinsic, Linkage, Module, Type, TypeData, UnnamedAddr, Variable,
    Visibility,
};

/// Checks the types in `constant`, and the globals that it names.
/// Recurses on its nesting, which readers limit.
#[inline(always)]
pub(super) fn constant(cx: &Context, constant: Constant) -> Check {
    let data = cx.constant_data(constant);
    match &data.kind {
        ConstantKind::Int(value) if cx.int_width(data.ty) == Some(value.width()) => Ok(()),
        kind => super::built::constant_fits(cx, data).and_then(|()| compound_constant(cx, kind)),
    }
}

fn compound_constant(cx: &Context, kind: &ConstantKind) -> Check {
    match *kind {
        ConstantKind::Global(global)
        | ConstantKind::NoCfi(global)
        | ConstantKind::BlockAddress(global, _) => {
            require!(!cx.is_removed(global), "`@{}` was removed", cx.display_global(global));
            let is_intrinsic = cx.global_name(global).starts_with(b"llvm.")
                && cx.global(global).as_function().is_some();
            // Bundles that hand a call to the Objective-C runtime name these.
            require!(
                !is_intrinsic || cx.global_name(global).starts_with(b"llvm.objc."),
                "an intrinsic can only be called"
            );
        }
        ConstantKind::DsoLocalEquivalent(global) => {
            require!(
                cx.as_signature(cx.global(global).value_type).is_some(),
                "`dso_local_equivalent` needs a function"
            );
        }
        ConstantKind::Expr(ref expr) if !expr.op.is_constant_expression() => {
            let name = expr.op.keyword();
            return Err(format!("LLVM no longer has `{name}` as a constant expression").into());
        }
        ConstantKind::InlineAsm(_) => return Err("inline assembly can only be called".into()),
        _ => kind.operands().iter().try_for_each(|&operand| constant(cx, operand))?,
    }
    Ok(())
}

fn is_declaration(module: &Module, global: Global) -> bool {
    match &module.context().global(global).kind {
        GlobalKind::Variable(variable) => variable.initializer.is_none(),
        GlobalKind::Function(_) => module.function(global).is_none(),
        GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
    }
}

pub(super) fn global(module: &Module, global: Global) -> Check {
    let cx = module.context();
    let data = cx.global(global);
    let (linkage, is_declaration) = (data.linkage, is_declaration(module, global));
    if is_declaration {
        require!(
            matches!(linkage, Linkage::External | Linkage::ExternWeak),
            "a declaration can't be `{linkage}`"
        );
    } else {
        require!(linkage != Linkage::ExternWeak, "a definition can't be `{linkage}`");
    }
    let defined_elsewhere = is_declaration || linkage == Linkage::AvailableExternally;
    require!(data.comdat.is_none() || !defined_elsewhere, "a declaration can't be in a comdat");
    require!(
        !linkage.is_local() || data.visibility == Visibility::Default && data.dll_storage.is_none(),
        "what is `{linkage}` has no visibility or DLL storage"
    );
    match data.dll_storage {
        Some(DllStorage::Import) => require!(
            defined_elsewhere && data.visibility == Visibility::Default,
            "only a visible declaration can be `dllimport`"
        ),
        Some(DllStorage::Export) => {
            require!(data.visibility != Visibility::Hidden, "what is `hidden` can't be `dllexport`")
        }
        None => {}
    }
    let only_for_variables = matches!(linkage, Linkage::Common | Linkage::Appending);
    require!(
        !only_for_variables || data.as_variable().is_some(),
        "only a variable can be `{linkage}`"
    );
    data.operands().try_for_each(|operand| constant(cx, operand))?;
    match &data.kind {
        GlobalKind::Variable(contents) => variable(cx, cx.global_name(global), data, contents),
        GlobalKind::Function(header) => function(cx, global, header, is_declaration),
        GlobalKind::Alias(_) => Ok(()),
        &GlobalKind::IFunc(resolver) => {
            require!(linkage != Linkage::AvailableExternally, "an ifunc can't be `{linkage}`");
            let through_alias = |global| {
                if let GlobalKind::Alias(target) = cx.global(global).kind {
                    base_of(cx, target)
                } else {
                    Some(global)
                }
            };
            let resolver = base_of(cx, resolver)
                .and_then(through_alias)
                .filter(|&resolver| module.function(resolver).is_some());
            let gives_pointer =
                |resolver| cx.address_space(cx.signature(resolver).result()).is_some();
            require!(
                resolver.is_some_and(gives_pointer),
                "a resolver is a defined function that returns a pointer"
            );
            Ok(())
        }
    }
}

fn variable(cx: &Context, name: &[u8], data: &GlobalData, variable: &Variable) -> Check {
    let ty = data.value_type;
    let storable =
        !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN | Type::X86_AMX)
            && cx.as_signature(ty).is_none()
            && cx.type_layout(ty).map_or(variable.initializer.is_none(), |layout| !layout.scalable);
    require!(storable, "a variable can't have the type `{}`", cx.display_type(ty));
    require!(
        variable.initializer.is_none_or(|value| cx.constant_data(value).ty == ty),
        "the initializer has the wrong type"
    );
    require!(
        data.linkage != Linkage::Common
            || variable.initializer.is_some_and(|value| cx.is_zero(value))
                && !variable.is_constant
                && data.comdat.is_none(),
        "a `common` variable starts as zero, is not constant, and is in no comdat"
    );
    let element =
        if let TypeData::Array(element, _) = cx.type_data(ty) { Some(*element) } else { None };
    require!(
        data.linkage != Linkage::Appending || element.is_some(),
        "only an array can be `appending`"
    );

    let valid = match name {
        b"llvm.used" | b"llvm.compiler.used" => variable.initializer.is_none_or(|list| {
            let is_named = |&member: &Constant| base_of(cx, member).is_some_and(|global| !cx.global_name(global).is_empty());
            matches!(cx.constant_kind(list), Some(ConstantKind::Aggregate(members)) if members.iter().all(is_named)) || cx.member_count(ty) == Some(0)
        }),
        b"llvm.global_ctors" | b"llvm.global_dtors" => element.and_then(|entry| cx.as_struct(entry)).is_some_and(|entry| {
            matches!(entry.fields(), &[Type::I32, code, data] if cx.address_space(code).and(cx.address_space(data)).is_some())
        }),
        _ => return Ok(()),
    };
    require!(
        valid && (variable.initializer.is_none() || data.linkage == Linkage::Appending),
        "this special variable has the wrong linkage, type or contents"
    );
    Ok(())
}

fn function(cx: &Context, global: Global, header: &FunctionHeader, is_declaration: bool) -> Check {
    let (data, name) = (cx.global(global), cx.global_name(global));
    let signature = cx.as_signature(data.value_type).ok_or("a function needs a function type")?;
    let (result, params) = (signature.result(), signature.params());
    let any_param_has =
        |kind| header.attributes.params().iter().any(|&set| cx.has_attribute(set, kind));
    if name.starts_with(b"llvm.") {
        require!(is_declaration, "an intrinsic can't have a body");
        require!(
            Intrinsic::named(name).is_none_or(|intrinsic| intrinsic.accepts(cx, signature)),
            "the intrinsic has another signature"
        );
    } else {
        let is_magic = |ty: &Type| matches!(*ty, Type::METADATA | Type::TOKEN | Type::X86_AMX);
        require!(
            !is_magic(&result) && !params.iter().any(is_magic),
            "only an intrinsic takes or returns metadata, a token or `x86_amx`"
        );
        require!(!any_param_has(Attr::ImmArg), "only an intrinsic has `immarg` parameters");
    }
    attribute_list(cx, &header.attributes, signature, params.iter().copied())?;
    require!(
        !any_param_has(Attr::ElementType),
        "only the argument of a call can have `elementtype`"
    );
    require!(
        !any_param_has(Attr::StructRet) || result == Type::VOID,
        "a function with an `sret` parameter returns `void`"
    );
    require!(
        !cx.function_has(global, Attr::JumpTable)
            || data.unnamed_addr == Some(UnnamedAddr::Everywhere),
        "`jumptable` needs `unnamed_addr`"
    );
    require!(
        header.personality.is_none() || !is_declaration,
        "a declaration can't have a personality"
    );

    let convention = header.convention.keyword().unwrap_or_default();
    let is_kernel = matches!(
        convention,
        "amdgpu_kernel" | "spir_kernel" | "amdgpu_cs_chain" | "amdgpu_cs_chain_preserve"
    );
    let is_shader = is_kernel
        || matches!(
            convention,
            "amdgpu_vs" | "amdgpu_hs" | "amdgpu_gs" | "amdgpu_ps" | "amdgpu_cs"
        );
    let is_fixed = is_shader
        || matches!(
            convention,
            "fastcc" | "coldcc" | "intel_ocl_bicc" | "ptx_kernel" | "ptx_device"
        );
    require!(!is_kernel || result == Type::VOID, "a `{convention}` function returns `void`");
    require!(
        !is_shader || !any_param_has(Attr::StructRet),
        "a `{convention}` function has no `sret` parameter"
    );
    require!(!is_fixed || !signature.is_variadic(), "a `{convention}` function can't be variadic");
    require!(
        convention != "x86_intrcc"
            || params.is_empty()
            || cx.has_attribute(header.attributes.param(0), Attr::ByVal),
        "an interrupt's frame is passed `byval`"
    );

    let profiles = cx
        .attachment_list(data.attachments)
        .iter()
        .filter(|(kind, _)| *kind == AttachmentKind::PROF);
    for (index, &(_, node)) in profiles.enumerate() {
        let profile = cx.node_data(node);
        let is_count = matches!(profile.operand(0), Some(crate::Metadata::String(name)) if cx.text(name).ends_with(b"function_entry_count") || cx.text(name) == b"unknown");
        require!(
            index == 0 && !is_declaration && is_count && profile.operands.len() > 1,
            "`!prof` on a definition is one entry count"
        );
    }
    Ok(())
}

/// The global that `address` is computed from.
fn base_of(cx: &Context, mut address: Constant) -> Option<Global> {
    loop {
        match &cx.constant_data(address).kind {
            ConstantKind::Global(global) => return Some(*global),
            ConstantKind::Expr(expr) => address = *expr.operands.first()?,
            _ => return None,
        }
    }
}

/// For each alias that has been followed, the alias from which the walk started.
#[derive(Default)]
pub(super) struct Aliases(SecondaryMap<Global, Option<Global>>);

impl Aliases {
    /// Follows `start`, if it is an alias, to a definition.
    pub fn check(&mut self, module: &Module, start: Global) -> Check {
        let cx = module.context();
        let mut alias = start;
        while let GlobalKind::Alias(target) = cx.global(alias).kind {
            match self.0[alias].replace(start) {
                Some(walk) if walk == start => return Err("aliases can't form a cycle".into()),
                Some(_) => break,
                None => {}
            }
            require!(
                matches!(
                    cx.constant_kind(target),
                    Some(ConstantKind::Global(_) | ConstantKind::Expr(_))
                ),
                "an alias names a global or an expression"
            );
            let Some(next) = base_of(cx, target) else { break };
            let next_data = cx.global(next);
            let is_available = next_data.linkage == Linkage::AvailableExternally;
            require!(
                !is_declaration(module, next)
                    && is_available == (cx.global(alias).linkage == Linkage::AvailableExternally),
                "an alias must name a definition"
            );
            require!(
                !(matches!(next_data.kind, GlobalKind::Alias(_))
                    && next_data.linkage.is_interposable()),
                "an alias can't name one that the linker may replace"
            );
            alias = next;
        }
        Ok(())
    }
}

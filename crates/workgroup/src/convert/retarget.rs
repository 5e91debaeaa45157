//! Makes a module of kernels into plain code for a CPU, with all that needs a work-item inlined.

use cranelift_entity::EntitySet;
use hashbrown::{HashMap, HashSet};
use passwright_core::{Diagnostic, Position, Remarks};
use passwright_ir::{
    AttachmentKind, Attachments, Attr, Attribute, AttributeList, AttributeSet, CallingConvention,
    ConstantKind, Context, Function, Global, GlobalData, GlobalKind, Intrinsic, Linkage,
    MemoryEffects, Metadata, Module, Node, Op, Type, TypeData, Visibility,
};

use super::cpu::Cpu;
use super::flatten::Flattener;
use super::reach::{closure, constants, globals_in, rebuild};
use super::resume::Release;
use super::{Runtime, symbols, warps};
use crate::Primitive;
use crate::kernel::LOCAL;

/// A callee up to this size is inlined even if it needs no work-item, for the analyses' sake.
const SMALL: usize = 2000;
/// A callee with more bytes of stack is inlined, so that the frame can put them on the heap.
const LARGE_FRAME: u64 = 16 << 10;

/// What an instruction keeps. Alias metadata speaks of one work-item, and a barrier kept accesses
/// with different types in order, so those go.
const KEPT: [AttachmentKind; 7] = [
    AttachmentKind::PROF,
    AttachmentKind::LOOP,
    AttachmentKind::RANGE,
    AttachmentKind::NONNULL,
    AttachmentKind::NOUNDEF,
    AttachmentKind::ALIGN,
    AttachmentKind::FPMATH,
];

impl Runtime {
    pub(super) fn declare(module: &mut Module) -> Result<Self, Diagnostic> {
        let release = Release::define(module)?;
        let mut c_function = |name: &str, result, param| {
            let signature = module.context().function_type(result, &[param]);
            let cx = module.context_mut();
            let found = cx
                .find_global(name)
                .or_else(|| cx.add_global(name, GlobalData::function(signature)));
            let global = found.expect("a name is either taken or free");
            let data = module.context().global(global);
            let is_other = data.value_type != signature || module.function(global).is_some();
            if is_other { Err(name_taken(module.context(), name)) } else { Ok(global) }
        };
        let malloc = c_function("malloc", Type::PTR, Type::I64)?;
        let free = c_function("free", Type::VOID, Type::PTR)?;

        let cx = module.context_mut();
        let mut slots = GlobalData::variable(Type::I8, None);
        slots.address_space = LOCAL;
        let name = "passwright.exchange.slots";
        let exchange = cx.add_global(name, slots).ok_or_else(|| name_taken(cx, name))?;
        let mut ballot = GlobalData::variable(Type::I8, Some(cx.undef(Type::I8)));
        (ballot.address_space, ballot.linkage) = (LOCAL, Linkage::Internal);
        let mut add =
            |name| cx.add_global(name, ballot.clone()).ok_or_else(|| name_taken(cx, name));
        let ballots = [add("passwright.yes")?, add("passwright.no")?];
        let pure = [Attr::NoUnwind, Attr::WillReturn].map(Attribute::Keyword);
        let pure = cx.attribute_set(&[pure[0], pure[1], Attribute::Memory(MemoryEffects::NONE)]);
        for &primitive in Primitive::ALL {
            let global = primitive.declare(cx);
            if Primitive::of(cx, global).is_none() {
                return Err(name_taken(cx, primitive.keyword()));
            }
            if !primitive.is_barrier() {
                edit_attributes(cx, global, |list| list.function = pure);
            }
        }
        let [local_id, local_size, barrier, step, give_way] = [
            Primitive::LocalId,
            Primitive::LocalSize,
            Primitive::Barrier,
            Primitive::Step,
            Primitive::Yield,
        ]
        .map(|it| it.declare(cx));
        Ok(Self {
            local_id,
            local_size,
            barrier,
            step,
            give_way,
            malloc,
            free,
            release,
            exchange,
            ballots,
        })
    }
}

pub(super) fn name_taken(cx: &Context, name: &str) -> Diagnostic {
    let position = cx.find_global(name).map_or(Position::UNKNOWN, |it| cx.global(it).position);
    Diagnostic::new(position, format!("`workgroup` needs the name `{name}`, which is taken"))
        .with_help("rename this")
}

fn edit_attributes(cx: &mut Context, function: Global, edit: impl FnOnce(&mut AttributeList)) {
    cx.edit_global(function, |data| {
        if let GlobalKind::Function(header) = &mut data.kind {
            edit(&mut header.attributes);
        }
    });
}

/// Gives the variables that were in local memory.
pub(super) fn retarget(
    module: &mut Module,
    kernels: &[Global],
    runtime: &Runtime,
    cpu: &Cpu,
) -> Result<EntitySet<Global>, Diagnostic> {
    let cx = module.context();
    let mut locals = EntitySet::new();
    locals.extend(cx.globals().filter(|&global| cx.global(global).address_space == LOCAL));
    let Runtime {
        local_id,
        local_size,
        barrier,
        step,
        give_way,
        malloc,
        free,
        release,
        exchange,
        ballots,
    } = *runtime;
    let own = [local_id, local_size, barrier, step, give_way, malloc, free, exchange];
    let roots = [kernels, &own, &ballots, &[release.warps, release.steps, release.group]].concat();
    keep_only(module, &roots, &locals);

    let keeps_lines = keep_portable_metadata(module);
    let (functions, cx) = module.functions_mut();
    for function in functions {
        plain_body(function, cx, runtime, keeps_lines)?;
    }
    for global in module.context().globals().collect::<Vec<_>>() {
        plain_header(module, global, keeps_lines);
    }
    module.comdats.clear();
    module.assembly.clear();
    change_layout(module, cpu)?;

    warps::make_calls_direct(module);
    // What is inlined should not depend on clang's level.
    let (functions, cx) = module.functions_mut();
    functions.iter_mut().for_each(|function| {
        _ = passwright_scalar::split_allocas(function, cx, &mut Remarks::default())
    });
    let is_kernel: HashSet<_> = kernels.iter().copied().collect();
    passwright_scalar::inline_callees(module, kernels, |function, cx| {
        let slot =
            |inst| if let Op::Alloca(it) = function.op(inst) { cx.alloc_size(it.ty) } else { None };
        function.all_insts().count() <= SMALL
            || is_kernel.contains(&function.global())
            || function.all_insts().filter_map(slot).fold(0, u64::saturating_add) > LARGE_FRAME
            || needs_work_item(cx, constants(function), &locals)
            || warps::needs_scheduling(function, cx)
    })?;
    Ok(locals)
}

fn needs_work_item(
    cx: &Context,
    constants: impl Iterator<Item = passwright_ir::Constant>,
    locals: &EntitySet<Global>,
) -> bool {
    let globals = globals_in(cx, constants);
    globals.into_iter().any(|it| locals.contains(it) || Primitive::of(cx, it).is_some())
}

/// Drops what the `exported` functions don't need, and makes sure that the rest needs no work-item.
pub(super) fn finish(
    module: &mut Module,
    exported: &[Global],
    locals: &EntitySet<Global>,
) -> Result<(), Diagnostic> {
    keep_only(module, exported, locals);
    symbols::rename_clashes(module, |_| true)?;
    let cx = module.context();
    let is_left = |&global: &Global| {
        let body = module.function(global).into_iter().flat_map(constants);
        needs_work_item(cx, cx.global(global).operands().chain(body), locals)
    };
    cx.globals().find(is_left).map_or(Ok(()), |global| {
        let message = format!(
            "`{}` uses ids, barriers or local memory, and is reached through a pointer",
            cx.display_global(global)
        );
        Err(Diagnostic::new(cx.global(global).position, message).with_help("use it directly"))
    })
}

/// Keeps `roots`, the variables that a host can name, and what those need.
pub(super) fn keep_only(module: &mut Module, roots: &[Global], locals: &EntitySet<Global>) {
    let cx = module.context();
    let is_exported = |&global: &Global| {
        let data = cx.global(global);
        data.as_variable().is_some_and(|variable| variable.initializer.is_some())
            && data.linkage == Linkage::External
            && !locals.contains(global)
    };
    let roots = roots.iter().copied().chain(cx.globals().filter(is_exported));
    let kept: HashSet<Global> = closure(module, roots).into_iter().collect();
    let others: Vec<_> = cx.globals().filter(|global| !kept.contains(global)).collect();
    module.remove_globals(&others);
}

/// Drops the named metadata of the GPU. Gives whether source lines can stay: they can't if debug
/// information names a global, as a template argument does, which may not stay as it is.
fn keep_portable_metadata(module: &mut Module) -> bool {
    let mut named = std::mem::take(&mut module.named_metadata);
    let cx = module.context();
    let units = named.iter().filter(|(name, _)| cx.text(*name) == b"llvm.dbg.cu");
    let mut pending: Vec<Node> = units.flat_map(|(_, nodes)| nodes).copied().collect();
    let own = |global| cx.attachment(cx.global(global).attachments, AttachmentKind::DBG);
    pending.extend(cx.globals().filter_map(own));
    for function in module.functions() {
        pending.extend(function.all_insts().filter_map(|inst| function.inst(inst).location()));
    }
    let (mut seen, mut keeps_lines) = (HashSet::new(), true);
    while let Some(node) = pending.pop() {
        for value in cx.node_data(node).values() {
            match value {
                Metadata::Node(node) if seen.insert(node) => pending.push(node),
                Metadata::Constant(it) => {
                    let kind = &cx.constant_data(it).kind;
                    keeps_lines &= matches!(kind, ConstantKind::Int(_) | ConstantKind::Float(_));
                }
                _ => {}
            }
        }
    }
    let versions =
        ["Dwarf Version", "Debug Info Version"].map(|it| Metadata::String(cx.symbol(it)));
    named.retain_mut(|(name, nodes)| match cx.text(*name) {
        b"llvm.module.flags" => {
            nodes.retain(|&flag| cx.node_data(flag).values().any(|it| versions.contains(&it)));
            keeps_lines && !nodes.is_empty()
        }
        name => name == b"llvm.dbg.cu" && keeps_lines,
    });
    module.named_metadata = named;
    keeps_lines
}

fn plain_header(module: &mut Module, global: Global, keeps_lines: bool) {
    let (is_defined, cx) = (module.function(global).is_some(), module.context());
    let mut data = cx.global(global).clone();
    let wanted = ["reqd_work_group_size", "intel_reqd_sub_group_size"].map(|it| cx.symbol(it));
    data.attachments = cx.filter_attachments(data.attachments, |kind, _| {
        kind == AttachmentKind::DBG && keeps_lines || wanted.contains(&kind.0)
    });
    if let GlobalKind::Function(header) = &mut data.kind {
        let all = cx.attributes(header.attributes.function).iter().copied();
        // What is known of a body is stale once its builtins are defined.
        let kept = all.filter(|attribute| match attribute.kind() {
            Some(Attr::NoUnwind) => true,
            None | Some(Attr::Convergent) => false,
            Some(_) => !is_defined,
        });
        header.attributes.function = cx.attribute_set(&kept.collect::<Vec<_>>());
        header.convention = CallingConvention::C;
        // Across a barrier, other work-items write what a `restrict` pointer leads to.
        for index in 0..header.attributes.params().len() {
            let set = cx.without_attribute(header.attributes.param(index), Attr::NoAlias);
            header.attributes.set_param(index, set);
        }
        if is_defined {
            (data.linkage, data.visibility) = (Linkage::Internal, Visibility::Default);
        } else {
            data.attachments = Attachments::NONE;
        }
    } else {
        data.align = data.align.or_else(|| Some(cx.type_layout(data.value_type)?.preferred_align));
    }
    if let GlobalKind::Variable(variable) = &mut data.kind {
        // The host may set a `__constant__` variable, so it can't lie in read-only memory.
        variable.is_constant &= !variable.externally_initialized;
    }
    // A program that is linked with a shared library may keep its own copy of the variables.
    data.dso_local = !data.linkage.is_local() && data.visibility != Visibility::Default;
    (data.comdat, data.section) = (None, None);
    module.context_mut().edit_global(global, |old| *old = data);
}

fn plain_body(
    function: &mut Function,
    cx: &Context,
    runtime: &Runtime,
    keeps_lines: bool,
) -> Result<(), Diagnostic> {
    use Intrinsic::{InvariantEnd, NoAliasScopeDecl};
    for inst in function.all_insts().collect::<Vec<_>>() {
        // A variable has a value for each work-item, which a debugger can't be told.
        for record in function.records_before(inst).collect::<Vec<_>>() {
            function.remove_record(record);
        }
        let op = function.op(inst);
        let is_plain = matches!(op, Op::Ret | Op::Jump | Op::Branch | Op::Switch | Op::Unreachable);
        if op.is_terminator() && !is_plain {
            let message = format!("`{}` is not supported in a kernel", op.keyword());
            return Err(Diagnostic::new(function.inst(inst).position, message));
        }
        if let Some(NoAliasScopeDecl | InvariantEnd) = function.intrinsic(cx, inst) {
            function.erase(inst);
        } else if Primitive::called_by(function, cx, inst) == Some(Primitive::Exchange) {
            function.replace_inst(inst, cx.global_address(runtime.exchange));
        } else {
            function.edit_inst(inst, |data| {
                data.attachments = cx.filter_attachments(data.attachments, |kind, _| {
                    KEPT.contains(&kind) && (kind != AttachmentKind::LOOP || keeps_lines)
                });
                data.set_location(data.location().filter(|_| keeps_lines));
                if let Op::Call(site) = op {
                    // Local variables move into the frame, which a `tail` call must leave alone.
                    let mut info = cx.call_info(site).clone();
                    (info.convention, info.tail) = (CallingConvention::C, None);
                    info.attributes.function = AttributeSet::EMPTY;
                    data.op = Op::Call(cx.call_site(info));
                }
            });
        }
    }
    Ok(())
}

/// Flattens the module and gives it to `cpu`, if nothing moves in memory through that.
fn change_layout(module: &mut Module, cpu: &Cpu) -> Result<(), Diagnostic> {
    let mut flattener = Flattener::default();
    flattener.run(module);
    let cx = module.context_mut();
    let shapes = |cx: &Context, pick: fn(&(Type, Type, Position)) -> Type| {
        let mut done = HashMap::new();
        flattener.laid_out.iter().map(|row| shape(cx, pick(row), &mut done)).collect::<Vec<_>>()
    };
    let before = shapes(cx, |row| row.0);
    cx.set_triple(&cpu.triple);
    cx.set_data_layout(&cpu.layout)?;
    let after = shapes(cx, |row| row.1);
    let moved = before.iter().zip(&after).position(|(before, after)| before != after);
    moved.map(|index| flattener.laid_out[index]).map_or(Ok(()), |(ty, _, position)| {
        let message = format!("`{}` has another layout on `{}`", cx.display_type(ty), cpu.triple);
        Err(Diagnostic::new(position, message))
    })
}

/// A hash of the size of `ty`, and of the place of everything in it.
fn shape(cx: &Context, ty: Type, done: &mut HashMap<Type, u64>) -> u64 {
    use std::hash::{DefaultHasher, Hash, Hasher};
    let parts = |ty| match cx.type_data(ty) {
        TypeData::Array(element, _) => vec![*element],
        TypeData::Struct(data) => data.fields().to_vec(),
        _ => Vec::new(),
    };
    rebuild(ty, done, parts, |ty, parts| {
        let ty = if matches!(cx.type_data(ty), TypeData::Target(..)) { Type::PTR } else { ty };
        let mut hasher = DefaultHasher::new();
        (cx.type_layout(ty).map(|it| (it.alloc_size, &it.field_offsets)), parts).hash(&mut hasher);
        hasher.finish()
    })
}

//! Gives a body that runs one group the calling convention of a work-group function.
//!
//! ```c
//! int k_workgroups(void *const *args, const struct passwright_range *range,
//!                  uint64_t first, uint64_t end);
//! ```

use cranelift_entity::EntitySet;
use hashbrown::HashMap;
use passwright_core::{Diagnostic, Flags, IntOp, IntPredicate, Remarks};
use passwright_ir::edit::{reopen, terminator};
use passwright_ir::{
    Align, AttachmentKind, Attr, Attribute, Block, Builder, CastOp, Constant, ConstantKind,
    Context, Function, Global, GlobalData, GlobalKind, InsertPoint, Inst, InstData, Metadata,
    Module, NodeData, Op, Param, Type, Value,
};
use passwright_scalar::{promote_allocas, simplify_cfg};

use super::frame::{self, Area, Copies};
use super::prepare::clean;
use super::reach::{constants, globals_in, rebuild};
use super::retarget::name_taken;
use super::{Group, LocalSize, fresh, query};
use crate::{EXCHANGE_BYTES, Primitive};

/// The first word of each member of `struct passwright_range`.
#[derive(Clone, Copy)]
enum Member {
    WorkDim = 0,
    Groups = 1,
    LocalSize = 4,
    Offset = 7,
    Shared = 10,
}

/// What the function returns if it can't run groups of that size, or gets no memory.
const REFUSED: i64 = 1;

/// Adds the function to `module`, as `name`.
pub(super) fn export(
    mut group: Group<'_>,
    name: &[u8],
    module: &mut Module,
    locals: &EntitySet<Global>,
) -> Result<Global, Diagnostic> {
    let (kernel, cx) = (group.function.global(), module.context_mut());
    let params = [Type::PTR, Type::PTR, Type::I64, Type::I64];
    let mut data = GlobalData::function(cx.function_type(Type::I32, &params));
    data.position = cx.global(kernel).position;
    data.attachments =
        cx.filter_attachments(cx.global(kernel).attachments, |kind, _| kind == AttachmentKind::DBG);
    if let Some(size) = group.size {
        let numbers = size.get().map(|it| Metadata::Constant(cx.int(Type::I32, it.into())));
        let (kind, node) =
            (AttachmentKind(cx.symbol("reqd_work_group_size")), cx.node(NodeData::tuple(numbers)));
        data.attachments = cx.with_attachment(data.attachments, kind, Some(node));
    }
    if let GlobalKind::Function(header) = &mut data.kind {
        header.attributes.function = cx.attribute_set(&[Attribute::Keyword(Attr::NoUnwind)]);
    }
    let global =
        cx.add_global(name, data).ok_or_else(|| name_taken(cx, &String::from_utf8_lossy(name)))?;

    let old: Vec<Param> = group.function.params().collect();
    let new = params.map(|ty| Value::from(group.function.add_param(ty)));
    for (param, name) in new.into_iter().zip(["args", "range", "first", "end"]) {
        group.function.set_name(param, name);
    }
    wrap(&mut group, cx, locals, &old, new)?;
    let mut function = group.function;
    old.into_iter().rev().for_each(|param| function.remove_param(cx, param));
    function.set_global(global);
    simplify_cfg(&mut function, cx, &mut Remarks::default());
    promote_allocas(&mut function, cx, &mut Remarks::default());
    clean(&mut function, cx);
    lay_out(&mut function);
    fresh::start_lifetimes(&mut function, cx);
    module.set_body(function);
    Ok(global)
}

fn wrap(
    group: &mut Group<'_>,
    cx: &Context,
    locals: &EntitySet<Global>,
    params: &[Param],
    [args, range, first, end]: [Value; 4],
) -> Result<(), Diagnostic> {
    let Group { function, runtime, size, areas } = group;
    let body = function.entry();
    let exit = function.blocks().find(|&it| function.op(terminator(function, it)) == Op::Ret);
    let queries: Vec<_> =
        function.insts(body).filter_map(|it| Some((it, query(function, cx, it)?))).collect();
    let used = globals_in(cx, constants(function));
    let [entry, refuse, fits, start, done] = [(); 5].map(|()| function.add_block());
    function.place_block(entry, None);

    let mut build = Builder::new(function, cx, InsertPoint::End(refuse));
    build.ret(cx.int(Type::I32, REFUSED));
    build.switch_to(done).ret(cx.int(Type::I32, 0));
    build.switch_to(entry);
    let (sizes, items, is_supported) = read_local_size(&mut build, range, *size);
    build.branch(is_supported, fits, refuse);
    let is_any = build.switch_to(fits).icmp(IntPredicate::Ult, first, end);
    build.branch(is_any, start, done);

    build.switch_to(start);
    for (index, &param) in params.iter().enumerate() {
        let value = read_argument(&mut build, args, index, param);
        let name = build.function.name(param).to_vec();
        build.function.replace_uses(param, value);
        build.function.set_name(value, name);
    }
    let mut addresses = HashMap::new();
    for global in used.into_iter().filter(|&global| locals.contains(global)) {
        let data = cx.global(global);
        let (ty, copies) = match data.as_variable().and_then(|variable| variable.initializer) {
            _ if global == runtime.exchange => {
                (cx.array_type(cx.vector_type(Type::I8, EXCHANGE_BYTES as u32), 2), Copies::PerItem)
            }
            Some(_) => (data.value_type, Copies::One),
            None => {
                let shared = member(&mut build, range, Type::PTR, Member::Shared as usize);
                addresses.insert(cx.global_address(global), shared);
                continue;
            }
        };
        let slot = build.alloca(Type::I8);
        build.function.set_name(slot, cx.global_name(global));
        build.function.edit_inst(slot, |slot| slot.position = data.position);
        let spare = if global == runtime.exchange { 64 * EXCHANGE_BYTES } else { 0 };
        areas.push(Area { spare, ..Area::new(cx, slot, ty, data.align, copies) });
        addresses.insert(cx.global_address(global), slot.into());
    }
    let earlier = build.function.insts(start).count();
    replace_addresses(&mut build, addresses);
    let derived: Vec<Inst> = build.function.insts(start).skip(earlier).collect();
    let heap = frame::place(&mut build, runtime, areas, (*size, items), refuse)?;
    if heap.is_some() {
        // A variable on the heap has its address only from here on.
        let end = InsertPoint::End(build.block());
        derived.into_iter().for_each(|inst| build.function.move_inst(inst, end));
    }

    // The other slots hold single values, for `mem2reg`.
    let is_slot = |&inst: &Inst| matches!(build.function.op(inst), Op::Alloca(_));
    for slot in build.function.insts(body).filter(is_slot).collect::<Vec<_>>() {
        build.function.move_inst(slot, InsertPoint::Start(entry));
    }

    let [counts, offsets] =
        [Member::Groups, Member::Offset].map(|it| triple(&mut build, range, it));
    let work_dim = member(&mut build, range, Type::I64, Member::WorkDim as usize);
    let work_dim = build.cast(CastOp::Trunc, work_dim, Type::I32);
    let exit = exit.expect("the normal form has a return");
    let ids = loop_over_groups(&mut build, [first, end], counts, [body, exit]);
    if let Some(heap) = heap {
        build.call(runtime.free, &[heap.into()]);
    }
    build.jump(done);
    for (call, (primitive, axis)) in queries {
        let value = match primitive {
            Primitive::LocalSize => sizes[axis],
            Primitive::GroupId => ids[axis],
            Primitive::NumGroups => counts[axis],
            Primitive::GlobalOffset => offsets[axis],
            Primitive::WorkDim => work_dim.into(),
            _ => unreachable!("the other primitives are gone"),
        };
        function.replace_inst(call, value);
    }
    Ok(())
}

fn member(build: &mut Builder<'_>, base: Value, ty: Type, word: usize) -> Value {
    let index = build.cx.int(Type::I64, word as i64);
    let address = build.with(Flags::INBOUNDS).gep(Type::I64, base, &[index.into()]);
    build.load(ty, address).into()
}

fn triple(build: &mut Builder<'_>, range: Value, first: Member) -> [Value; 3] {
    [0, 1, 2].map(|axis| member(build, range, Type::I64, first as usize + axis))
}

/// The size in each dimension, their product, and whether the code can run that.
fn read_local_size(
    build: &mut Builder<'_>,
    range: Value,
    fixed: Option<LocalSize>,
) -> ([Value; 3], Value, Value) {
    let cx = build.cx;
    let int = |number: u64| Value::from(cx.int(Type::I64, number as i64));
    let (mut sizes, mut items) = (triple(build, range, Member::LocalSize), int(1));
    let mut is_supported = Value::from(Constant::TRUE);
    for (axis, size) in sizes.iter_mut().enumerate() {
        let fits = if let Some(fixed) = fixed {
            let given = std::mem::replace(size, int(fixed.get()[axis].into()));
            build.icmp(IntPredicate::Eq, given, *size)
        } else {
            // The mask changes no size that fits, and tells the optimiser that ids fit 32 bits.
            let last = build.sub(*size, int(1));
            let masked = build.and(last, int(LocalSize::MOST_ITEMS - 1));
            *size = build.with(Flags::NUW | Flags::NSW).add(masked, int(1)).into();
            build.icmp(IntPredicate::Eq, last, masked)
        };
        items = build.with(Flags::NUW | Flags::NSW).mul(items, *size).into();
        is_supported = build.and(is_supported, fits).into();
    }
    let is_few = build.icmp(IntPredicate::Ule, items, int(LocalSize::MOST_ITEMS));
    (sizes, items, build.and(is_supported, is_few).into())
}

fn read_argument(build: &mut Builder<'_>, args: Value, index: usize, param: Param) -> Value {
    let (cx, address) = (build.cx, member(build, args, Type::PTR, index));
    let attributes = cx.function_attributes(build.function.global()).param(index);
    if [Attr::ByVal, Attr::ByRef].iter().any(|&kind| cx.has_attribute(attributes, kind)) {
        return address;
    }
    match build.function.value_type(cx, param) {
        Type::I1 => {
            let byte = build.load(Type::I8, address);
            build.icmp(IntPredicate::Ne, byte, cx.int(Type::I8, 0)).into()
        }
        // A host's array of numbers will do for a vector.
        ty => {
            let align =
                cx.type_layout(cx.scalar_type(ty)).map_or(Align::ONE, |layout| layout.align);
            build.load_aligned(ty, address, align).into()
        }
    }
}

/// Replaces the constants in `values` everywhere. One that holds them is computed by `build`.
fn replace_addresses(build: &mut Builder<'_>, mut values: HashMap<Constant, Value>) {
    let cx = build.cx;
    let users: Vec<Inst> =
        if values.is_empty() { Vec::new() } else { build.function.all_insts().collect() };
    for user in users {
        for index in 0..build.function.operands(user).len() {
            let Some(old) = build.function.operand(user, index).as_constant() else { continue };
            let parts = |constant| cx.constant_data(constant).kind.operands().to_vec();
            let new =
                rebuild(old, &mut values, parts, |constant, parts| compute(build, constant, parts));
            build.function.set_operand(user, index, new);
        }
    }
}

/// `constant` with `parts` for its own.
fn compute(build: &mut Builder<'_>, constant: Constant, parts: &[Value]) -> Value {
    let (cx, data) = (build.cx, build.cx.constant_data(constant));
    if parts.iter().all(|part| part.as_constant().is_some()) {
        return constant.into();
    }
    if let ConstantKind::Expr(expression) = &data.kind {
        let mut inst = InstData::new(expression.op, data.ty);
        inst.flags = expression.flags;
        return build.function.insert(InsertPoint::End(build.block()), inst, parts).into();
    }
    // A splat has one part for all its lanes.
    let members = parts.iter().cycle().zip(0..cx.member_count(data.ty).unwrap_or(0) as u32);
    members.fold(cx.poison(data.ty).into(), |whole: Value, (&part, index)| {
        match cx.as_vector(data.ty) {
            Some(_) => build.insert_element(whole, part, cx.int(Type::I32, index.into())),
            None => build.insert_value(whole, part, &[index]),
        }
        .into()
    })
}

/// Runs the blocks from `body` to `exit` for each group, and gives the ids of the group.
fn loop_over_groups(
    build: &mut Builder<'_>,
    [first, end]: [Value; 2],
    counts: [Value; 3],
    [body, exit]: [Block; 2],
) -> [Value; 3] {
    let cx = build.cx;
    let [zero, one] = [0, 1].map(|number| Value::from(cx.int(Type::I64, number)));
    let (mut starts, mut rest) = ([first; 3], first);
    for axis in 0..2 {
        let count = build.intrinsic("llvm.umax.i64", Type::I64, &[counts[axis], one]);
        starts[axis] = build.int_op(IntOp::URem, rest, count).into();
        rest = build.int_op(IntOp::UDiv, rest, count).into();
    }
    starts[2] = rest;
    let (before, [header, after]) = (build.block(), [(); 2].map(|()| build.function.add_block()));
    build.jump(header);
    let number = build.switch_to(header).phi(Type::I64, &[(first, before)]);
    let ids = starts.map(|start| build.phi(Type::I64, &[(start, before)]));
    build.jump(body);

    let mut latch = reopen(build.function, cx, exit);
    let mut carry = one;
    for (axis, id) in ids.into_iter().enumerate() {
        let stepped = latch.add(id, carry);
        let wraps = latch.icmp(IntPredicate::Eq, stepped, counts[axis]);
        let following = latch.select(wraps, zero, stepped);
        carry = latch.cast(CastOp::ZExt, wraps, Type::I64).into();
        latch.function.add_phi_input(id, following, exit);
        latch.function.set_name(id, ["group.x", "group.y", "group.z"][axis]);
    }
    let following = latch.with(Flags::NUW).add(number, one);
    let is_more = latch.icmp(IntPredicate::Ult, following, end);
    latch.branch(is_more, header, after);
    latch.function.add_phi_input(number, following, exit);
    build.switch_to(after);
    ids.map(Value::from)
}

/// Puts the blocks in the order in which they run, for the reader.
fn lay_out(function: &mut Function) {
    let order = function.dominators().reverse_postorder().to_vec();
    order.windows(2).for_each(|pair| function.place_block(pair[1], Some(pair[0])));
}

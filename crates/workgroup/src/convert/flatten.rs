//! Changes types throughout a module: to put all pointers into the one address space of a CPU, or
//! to make images and samplers plain values.

use hashbrown::HashMap;
use passwright_core::{AddressSpace, Position};
use passwright_ir::{
    Attribute, AttributeList, AttributeSet, CastOp, Constant, ConstantExpr, ConstantKind, Context,
    Function, Global, GlobalKind, Module, Op, Packing, Type, TypeData, VectorType,
};

use super::reach::rebuild;

/// Makes each image a pointer to its descriptor in global memory, and each sampler an integer.
pub(crate) fn retype_images(module: &mut Module) {
    let cx = module.context();
    let signatures = cx.globals().filter_map(|it| cx.as_signature(cx.global(it).value_type));
    let mut types = signatures.flat_map(|it| it.params().iter().copied().chain([it.result()]));
    let has_images = types.any(|ty| plain_image_type(cx, ty).is_some());
    drop(types);
    if has_images {
        Flattener { keeps_spaces: true, ..Flattener::default() }.run(module);
    }
}

fn plain_image_type(cx: &Context, ty: Type) -> Option<Type> {
    let TypeData::Target(name, ..) = cx.type_data(ty) else { return None };
    match cx.text(*name) {
        b"spirv.Image" => Some(cx.pointer_type(AddressSpace(1))),
        b"spirv.Sampler" => Some(Type::I64),
        _ => None,
    }
}

/// Maps types and constants to their flat forms.
#[derive(Default)]
pub(super) struct Flattener {
    /// Whether only images and samplers change.
    keeps_spaces: bool,
    types: HashMap<Type, Type>,
    constants: HashMap<Constant, Constant>,
    /// The types that say where something is in memory, each with its first use.
    pub laid_out: Vec<(Type, Type, Position)>,
}

impl Flattener {
    /// Flattens every global and function of `module`.
    pub fn run(&mut self, module: &mut Module) {
        let cx = module.context_mut();
        let globals: Vec<Global> = cx.globals().collect();
        for &global in &globals {
            let (old, data) = (cx.global_address(global), cx.global(global));
            let ty = self.stored_type(cx, data.value_type, data.position);
            let attributes = data.as_function().map(|it| self.attributes(cx, &it.attributes, ty));
            let name = flat_name(cx.global_name(global)).filter(|_| !self.keeps_spaces);
            let space = if self.keeps_spaces { data.address_space } else { AddressSpace(0) };
            let new = if let Some(name) = name {
                cx.declare_intrinsic(name, ty, attributes.unwrap_or_default())
            } else {
                cx.edit_global(global, |data| {
                    (data.value_type, data.address_space) = (ty, space);
                    if let (GlobalKind::Function(header), Some(list)) = (&mut data.kind, attributes)
                    {
                        header.attributes = list;
                    }
                });
                global
            };
            self.constants.insert(old, cx.global_address(new));
        }
        for global in globals {
            let mut kind = cx.global(global).kind.clone();
            match &mut kind {
                GlobalKind::Variable(variable) => {
                    variable.initializer = variable.initializer.map(|it| self.constant(cx, it));
                }
                GlobalKind::Alias(it) | GlobalKind::IFunc(it) => *it = self.constant(cx, *it),
                _ => continue,
            }
            cx.edit_global(global, |data| data.kind = kind);
        }
        let (functions, cx) = module.functions_mut();
        functions.iter_mut().for_each(|function| self.function(function, cx));
    }

    fn ty(&mut self, cx: &Context, ty: Type) -> Type {
        let parts = |ty| match cx.type_data(ty) {
            TypeData::Vector(VectorType { element, .. }) | TypeData::Array(element, _) => {
                vec![*element]
            }
            TypeData::Struct(data) => data.fields().to_vec(),
            TypeData::Function(signature) => [&[signature.result()], signature.params()].concat(),
            _ => Vec::new(),
        };
        rebuild(ty, &mut self.types, parts, |ty, new| match *cx.type_data(ty) {
            TypeData::Pointer(_) | TypeData::Target(..) if self.keeps_spaces => {
                plain_image_type(cx, ty).unwrap_or(ty)
            }
            // What is left of an event is never looked at.
            TypeData::Pointer(_) | TypeData::Target(..) => Type::PTR,
            _ if new == parts(ty) => ty,
            TypeData::Vector(_) => cx.with_scalar_type(ty, new[0]),
            TypeData::Array(_, len) => cx.array_type(new[0], len),
            TypeData::Struct(ref data) if data.is_packed() => cx.struct_type(new, Packing::Packed),
            TypeData::Struct(_) => cx.struct_type(new, Packing::Aligned),
            TypeData::Function(ref signature) if signature.is_variadic() => {
                cx.variadic_function_type(new[0], &new[1..])
            }
            _ => cx.function_type(new[0], &new[1..]),
        })
    }

    /// Whether `op` is a cast that has no effect any more.
    fn drops(&self, op: Op) -> bool {
        op == Op::Cast(CastOp::AddrSpaceCast) && !self.keeps_spaces
    }

    fn stored_type(&mut self, cx: &Context, old: Type, position: Position) -> Type {
        let new = self.ty(cx, old);
        if self.laid_out.last().is_none_or(|&(last, ..)| last != old) {
            self.laid_out.push((old, new, position));
        }
        new
    }

    fn constant(&mut self, cx: &Context, constant: Constant) -> Constant {
        let mut done = std::mem::take(&mut self.constants);
        let parts = |constant| cx.constant_data(constant).kind.operands().to_vec();
        let result = rebuild(constant, &mut done, parts, |constant, parts| {
            let data = cx.constant_data(constant);
            let kind = match &data.kind {
                ConstantKind::Zero => return cx.zero(self.ty(cx, data.ty)),
                ConstantKind::Expr(it) if self.drops(it.op) => {
                    return parts[0];
                }
                ConstantKind::Expr(it) => {
                    let op = self.op(cx, it.op, Position::UNKNOWN);
                    let mut expression = ConstantExpr::new(op, it.flags, parts);
                    expression.in_range = it.in_range;
                    ConstantKind::Expr(Box::new(expression))
                }
                ConstantKind::Splat(_) => ConstantKind::Splat(parts[0]),
                ConstantKind::Aggregate(_) => ConstantKind::Aggregate(parts.into()),
                kind => kind.clone(),
            };
            cx.constant(self.ty(cx, data.ty), kind)
        });
        self.constants = done;
        result
    }

    fn attributes(&mut self, cx: &Context, old: &AttributeList, signature: Type) -> AttributeList {
        let mut flat = |set: AttributeSet| {
            let each = cx.attributes(set).iter().map(|&attribute| match attribute {
                Attribute::Type(kind, ty) => {
                    Attribute::Type(kind, self.stored_type(cx, ty, Position::UNKNOWN))
                }
                other => other,
            });
            cx.attribute_set(&each.collect::<Vec<_>>())
        };
        let mut list = old.clone();
        for index in 0..cx.as_signature(signature).map_or(0, |it| it.params().len()) {
            list.set_param(index, flat(old.param(index)));
        }
        list
    }

    fn op(&mut self, cx: &Context, op: Op, position: Position) -> Op {
        match op {
            Op::GetElementPtr(ty) => Op::GetElementPtr(self.stored_type(cx, ty, position)),
            Op::Alloca(mut alloca) => {
                alloca.align =
                    alloca.align.or_else(|| Some(cx.type_layout(alloca.ty)?.preferred_align));
                alloca.ty = self.stored_type(cx, alloca.ty, position);
                Op::Alloca(alloca)
            }
            Op::Call(site) => {
                let mut info = cx.call_info(site).clone();
                info.signature = self.ty(cx, info.signature);
                info.attributes = self.attributes(cx, &info.attributes, info.signature);
                Op::Call(cx.call_site(info))
            }
            op => op,
        }
    }

    fn function(&mut self, function: &mut Function, cx: &Context) {
        let insts: Vec<_> = function.all_insts().collect();
        // The alignment that an access leaves unsaid is that of the old layout.
        for &inst in &insts {
            let Some(access) = function.memory_access(cx, inst) else { continue };
            self.stored_type(cx, access.ty, function.inst(inst).position);
            function.edit_inst(inst, |data| {
                if let Op::Load(stated) | Op::Store(stated) = &mut data.op {
                    stated.align = Some(access.align);
                }
            });
        }
        for param in function.params() {
            function.set_param_type(param, self.ty(cx, function.value_type(cx, param)));
        }
        for inst in insts {
            for index in 0..function.operands(inst).len() {
                if let Some(constant) = function.operand(inst, index).as_constant() {
                    function.set_operand(inst, index, self.constant(cx, constant));
                }
            }
            if self.drops(function.op(inst)) {
                function.replace_inst(inst, function.operand(inst, 0));
                continue;
            }
            function.edit_inst(inst, |data| {
                (data.op, data.ty) = (self.op(cx, data.op, data.position), self.ty(cx, data.ty));
            });
        }
    }
}

/// The name of an intrinsic for flat pointers, if it has another now.
fn flat_name(name: &[u8]) -> Option<String> {
    let name = std::str::from_utf8(name).ok().filter(|name| name.starts_with("llvm."))?;
    let flat = name.split('.').map(|word| {
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        match word.split_once('p') {
            Some((lanes, space))
                if !space.is_empty()
                    && is_number(space)
                    && (lanes.is_empty() || lanes.strip_prefix('v').is_some_and(is_number)) =>
            {
                format!("{lanes}p0")
            }
            _ => word.into(),
        }
    });
    Some(flat.collect::<Vec<_>>().join(".")).filter(|flat| flat != name)
}

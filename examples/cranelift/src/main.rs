//! Removes redundant loads from Cranelift's IR, and hoists invariant ones out of loops.
//!
//! ```sh
//! cargo run --manifest-path examples/cranelift/Cargo.toml -- FILE.clif
//! ```
//!
//! Cranelift's addresses are integers, so a location is a value plus a constant, in an object of
//! which nothing is known. Its alias regions become classes.

use std::collections::HashMap;

use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, Opcode, Type, Value};
use passwright_alias::{
    Class, Clobbers, Effect, Location, MemorySsa, ModRef, Object, ObjectKind, Offset, Origin,
};
use passwright_flow::{Dominators, Graph, Loops};

const SAMPLE: &str = include_str!("sample.clif");

/// A function as a graph of the numbers of its blocks.
struct Cfg<'a>(&'a Function);

impl Graph for Cfg<'_> {
    type Node = u32;

    fn node_bound(&self) -> usize {
        self.0.dfg.num_blocks()
    }

    fn entry(&self) -> u32 {
        self.0.layout.entry_block().expect("a function has a block").as_u32()
    }

    fn successors(&self, block: u32) -> impl Iterator<Item = u32> {
        self.0.block_successors(Block::from_u32(block)).map(Block::as_u32)
    }

    fn nodes(&self) -> impl Iterator<Item = u32> {
        self.0.layout.blocks().map(Block::as_u32)
    }
}

/// A plain `load` or `store`.
struct Access {
    base: Value,
    location: Location<Value>,
    /// What is loaded or stored.
    value: Value,
    ty: Type,
}

fn access(function: &Function, inst: Inst) -> Option<Access> {
    let (dfg, data) = (&function.dfg, &function.dfg.insts[inst]);
    let (address, value) = match *data {
        InstructionData::Load { opcode: Opcode::Load, arg, .. } => (arg, dfg.first_result(inst)),
        InstructionData::Store { opcode: Opcode::Store, args: [value, address], .. } => {
            (address, value)
        }
        _ => return None,
    };
    let flags = data.memflags_data(dfg).filter(|flags| flags.explicit_endianness().is_none())?;
    let (base, ty) = (dfg.resolve_aliases(address), dfg.value_type(value));
    let offset = Offset::constant(data.load_store_offset()?.into());
    let mut location =
        Location::new(Object::new(base, ObjectKind::Unknown), offset, u64::from(ty.bytes()))
            .with_address_bits(dfg.value_type(base).bits());
    if let Some(region) = flags.alias_region() {
        location = location.in_class(Class(region.as_u32()));
    }
    Some(Access { base, location, value, ty })
}

fn effect(function: &Function, inst: Inst) -> Option<Effect<Value>> {
    let opcode = function.dfg.insts[inst].opcode();
    match access(function, inst) {
        Some(access) if opcode == Opcode::Load => {
            Some(Effect::Access(ModRef::Ref, access.location))
        }
        Some(access) => Some(Effect::Access(ModRef::Mod, access.location)),
        None if opcode.is_call() || opcode.can_store() || opcode.other_side_effects() => {
            Some(Effect::Escaped(ModRef::ModRef))
        }
        None => opcode.can_load().then_some(Effect::Escaped(ModRef::Ref)),
    }
}

enum Edit {
    Replace(Inst, Value),
    Hoist(Inst, Block),
}

fn plan(function: &Function) -> Vec<Edit> {
    let (cfg, layout) = (Cfg(function), &function.layout);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let memory = MemorySsa::new(&cfg, &dominators, |block| {
        let insts = layout.block_insts(Block::from_u32(block));
        insts.filter_map(|inst| Some((inst, effect(function, inst)?.usage())))
    });
    let home = |value: Value| match function.dfg.value_def(value).inst() {
        Some(inst) => layout.inst_block(inst).expect("a value is in a block").as_u32(),
        None => function.dfg.value_def(value).unwrap_block().as_u32(),
    };

    let (mut clobbers, mut known, mut edits) = (Clobbers::default(), HashMap::new(), Vec::new());
    for &block in dominators.preorder() {
        for load in memory.accesses(block).iter().filter(|it| it.usage == ModRef::Ref) {
            let Some(Access { base, location, value, ty }) = access(function, load.inst) else {
                continue;
            };
            let clobber = clobbers.of_location(&memory, load.before, &location, home(base), |it| {
                effect(function, it)
            });
            if let Origin::Write(store) = memory.origin(clobber)
                && let Some(stored) =
                    access(function, store).filter(|it| it.location == location && it.ty == ty)
            {
                edits.push(Edit::Replace(load.inst, stored.value));
                continue;
            }
            // Two loads with one clobber give the same value.
            let key = (location, ty, clobber);
            if let Some(&(earlier, _)) =
                known.get(&key).filter(|&&(_, at)| dominators.dominates(at, block))
            {
                edits.push(Edit::Replace(load.inst, earlier));
                continue;
            }
            let is_invariant = |cycle: &passwright_flow::Loop<'_, u32>| {
                !cycle.contains(home(base)) && !cycle.contains(memory.block_of(clobber))
            };
            let cycle = loops.innermost(block).filter(is_invariant);
            let preheader = cycle
                .filter(|it| may_run_first(function, load.inst, it.header()))
                .and_then(|it| it.preheader());
            edits.extend(preheader.map(|to| Edit::Hoist(load.inst, Block::from_u32(to))));
            known.insert(key, (value, preheader.unwrap_or(block)));
        }
    }
    edits
}

/// Whether `load` may run before the loop of `header`. A trap is an effect here, and keeps its order.
fn may_run_first(function: &Function, load: Inst, header: u32) -> bool {
    let flags = function.dfg.insts[load].memflags_data(&function.dfg);
    let is_pure = |&inst: &Inst| {
        let opcode = function.dfg.insts[inst].opcode();
        effect(function, inst).is_none() && !opcode.can_trap()
    };
    let first_effect = function.layout.block_insts(Block::from_u32(header)).find(|it| !is_pure(it));
    first_effect == Some(load) || flags.is_some_and(|flags| flags.notrap() && flags.can_move())
}

fn optimise(function: &mut Function) {
    for edit in plan(function) {
        match edit {
            Edit::Replace(load, value) => {
                let result = function.dfg.first_result(load);
                function.layout.remove_inst(load);
                function.dfg.clear_results(load);
                function.dfg.change_to_alias(result, value);
            }
            Edit::Hoist(load, preheader) => {
                let jump = function.layout.last_inst(preheader).expect("a block has a terminator");
                function.layout.remove_inst(load);
                function.layout.insert_inst(load, jump);
            }
        }
    }
    function.dfg.resolve_all_aliases();
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::env::args().nth(1).map_or(Ok(SAMPLE.into()), std::fs::read_to_string)?;
    for mut function in cranelift_reader::parse_functions(&text)? {
        optimise(&mut function);
        println!("{function}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use cranelift_codegen::data_value::DataValue;
    use cranelift_codegen::settings::{Flags, builder};
    use cranelift_interpreter::environment::FunctionStore;
    use cranelift_interpreter::interpreter::{Interpreter, InterpreterState};

    use super::*;

    fn result(function: &Function, count: i64) -> String {
        let mut functions = FunctionStore::default();
        functions.add("f".into(), function);
        let mut interpreter =
            Interpreter::new(InterpreterState::default().with_function_store(functions));
        format!("{:?}", interpreter.call_by_name("f", &[DataValue::I64(count)]).unwrap())
    }

    #[test]
    fn the_sample_loses_loads_and_keeps_its_results() {
        let before = cranelift_reader::parse_functions(SAMPLE).unwrap().remove(0);
        let mut after = before.clone();
        optimise(&mut after);
        cranelift_codegen::verify_function(&after, &Flags::new(builder())).unwrap();
        let loads = |block| {
            after
                .layout
                .block_insts(block)
                .filter(|&it| after.dfg.insts[it].opcode() == Opcode::Load)
                .count()
        };
        assert_eq!(after.layout.blocks().map(loads).collect::<Vec<_>>(), [1, 1, 0]);
        for count in 1..5 {
            assert!(result(&before, count).starts_with("Return"));
            assert_eq!(result(&after, count), result(&before, count));
        }
    }
}

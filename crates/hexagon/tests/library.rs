//! Instructions, edits and liveness, through the public API.

use passwright_flow::{Dominators, Graph};
use passwright_hexagon::{BlockId, Meaning, Operand, Register, Sense, read};

const FUNCTION: &str = "name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $r0, $d1, $p0
    dead $r4 = A2_tfr killed $r0
    $r1 = A2_tfrt $p0, $r2, implicit undef $r1
    J2_jumpt $p0, %bb.7, implicit-def $pc
    $r3 = A2_tfrsi 1
  bb.3:
    liveins: $r1
    $r3 = A2_tfr $r1
  bb.7:
    liveins: $r3
    PS_jmpret $r31, implicit-def dead $pc, implicit $r3
";
const ENTRY: BlockId = BlockId(0);

#[test]
fn a_function_is_a_graph_of_typed_instructions() {
    let module = read(FUNCTION.as_bytes()).unwrap();
    let function = &module.functions()[0];
    let numbers = function.successors(ENTRY).map(|block| function.block_number(block));
    assert_eq!(numbers.collect::<Vec<_>>(), [7, 3]);
    assert_eq!(Dominators::new(function).immediate_dominator(BlockId(2)), Some(ENTRY));
    let [_, transfer, jump, _] = function.insts(ENTRY) else { panic!() };
    assert_eq!(transfer.meaning(), Some(Meaning::Transfer(Sense::IfTrue)));
    assert_eq!((&function[jump.opcode()], jump.meaning()), ("J2_jumpt", None));
    assert!(matches!(jump.operands()[1], Operand::Block(7, _)));
}

#[test]
fn a_jump_in_a_block_keeps_what_its_target_needs() {
    let module = read(FUNCTION.as_bytes()).unwrap();
    let points = module.functions()[0].liveness(ENTRY);
    let names =
        points.iter().map(|live| live.registers().iter().map(Register::to_string).collect());
    let expected = ["$r0$r2$r3$p0", "$r2$r3$p0", "$r1$r3$p0", "$r1", "$r1$r3"];
    assert_eq!(names.collect::<Vec<String>>(), expected);
    assert_eq!(points.iter().map(|live| live.pressure()).collect::<Vec<_>>(), [3, 2, 2, 1, 2]);
    assert_eq!(
        ["$d0", "r29", "r0", "x"].map(|name| points[3].contains(name)),
        [true, true, false, false]
    );
}

#[test]
fn an_edit_drops_the_flags_that_it_makes_wrong() {
    let edit = |text: &str| {
        let mut module = read(text.as_bytes()).unwrap();
        let function = &mut module.functions_mut()[0];
        let [r0, r2, r4] = ["r0", "r2", "r4"].map(|name| Register::named(name).unwrap());
        let operands = [Operand::result(r2), Operand::source(r0), Operand::source(r4)];
        let sum = function.new_inst("A2_add", operands);
        function.edit_block(ENTRY, |insts| insts.insert(1, sum)).ok()?;
        Some([0, 1].map(|at| function.inst_text(&function.insts(ENTRY)[at])))
    };
    assert_eq!(edit(FUNCTION).unwrap(), ["$r4 = A2_tfr $r0", "$r2 = A2_add $r0, $r4"]);
    assert_eq!(edit(&format!("callSites: [{{ bb: 0, offset: 2 }}]\n{FUNCTION}")), None);
}

//! What work-group functions compute, in the interpreter.
//!
//! A case is one file in `tests/results`, with a kernel `k(in, out)` where each `in[i]` is 1. Its
//! comments give the `size:` of the one group that runs, and the first numbers of `out:`.

use passwright_interp::threads::Argument;
use passwright_interp::{Interpreter, Word};
use passwright_workgroup::Workgroup;

fn run(text: &str, pass: &Workgroup, size: u64) -> Vec<i32> {
    let mut module = passwright_llvm::read(text.as_bytes()).unwrap();
    pass.run(&mut module).unwrap();
    passwright_ir::verify(&module).unwrap();

    let mut session = Interpreter::new(&module).session();
    let [input, output, shared] = ["i32[1024]=1", "i32[4]=zero", "i32[1024]=zero"]
        .map(|text| session.place(&Argument::parse(text, 0).unwrap()).unwrap());
    let args = session.place_words(&[input.address, output.address]).unwrap();
    let shape = [1, 1, 1, 1, size, 1, 1, 0, 0, 0].map(Word::new);
    let range = session.place_words(&[&shape[..], &shared.buffers].concat()).unwrap();
    let function = module.find_function("k_workgroups").unwrap();
    let status = session.call(function, &[args, range, Word::new(0), Word::new(1)]).unwrap();
    assert_eq!(status, [Word::new(0)]);
    let bytes: Vec<u8> = session.read(output.buffers[0]).into_iter().map(Option::unwrap).collect();
    bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect()
}

#[test]
fn kernels_give_what_a_gpu_gives() {
    insta::glob!("..", "results/*.ll", |case| {
        let text = std::fs::read_to_string(case).unwrap();
        let stated = |key| text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        let size = stated("; size: ");
        let expected: Vec<i32> =
            stated("; out: ").split(' ').map(|it| it.parse().unwrap()).collect();
        let any = Workgroup::default().target("x86_64-linux-gnu");
        for pass in [any.clone().local_size(size.parse().unwrap()), any] {
            assert_eq!(run(&text, &pass, size.parse().unwrap()), expected, "{case:?}, {pass:?}");
        }
    });
}

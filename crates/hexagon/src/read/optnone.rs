//! Finds the `optnone` functions in the LLVM IR at the top of a MIR file.

use hashbrown::HashSet;

/// Their names, sorted.
pub(super) fn functions(ir: &str) -> Vec<String> {
    let lines = || ir.lines().map(str::trim);
    let groups = lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "));
    let groups = groups.filter(|(_, group)| group.split(' ').any(|word| word == "optnone"));
    let marks: HashSet<_> = groups.map(|(number, _)| number).chain(["optnone"]).collect();
    let marked = |line: &str| {
        let (_, rest) = line.strip_prefix("define ")?.split_once('@')?;
        let (name, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => rest.split_once('(')?,
        };
        rest.split(' ').any(|word| marks.contains(word)).then(|| name.to_owned())
    };
    let mut names: Vec<_> = lines().filter_map(marked).collect();
    names.sort();
    names
}

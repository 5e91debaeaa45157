//! No file imports from a layer above its own.

use std::fs;
use std::path::{Path, PathBuf};

/// From the lowest to the highest. A module is in the layer of the longest path that starts its own.
const LAYERS: [&[&str]; 9] = [
    &["word", "stop", "choices", "format"],
    &["memory"],
    &["threads"],
    &["ssa::shape", "ssa::rule", "ssa::primitive", "ssa::code", "ssa::value"],
    &["ssa::decode"],
    &["ssa::machine"],
    &["ssa::env", "ssa"],
    &["check"],
    &["check::ssa"],
];

fn layer(path: &[&str]) -> Option<usize> {
    let prefixes = (1..=path.len()).rev().map(|length| path[..length].join("::"));
    prefixes
        .into_iter()
        .find_map(|prefix| LAYERS.iter().position(|layer| layer.contains(&&*prefix)))
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The paths that start with `crate` or `super` in the code of `module`, and lead to a higher layer
/// or to none, as one through the crate's root does.
fn offences(module: &[&str], text: &str) -> Vec<String> {
    // An inline test module's `super` is the file itself.
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code = code.lines().map(|line| line.split("//").next().unwrap());
    let paths =
        code.flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it)));
    let is_offence = |path: &&str| {
        let (mut resolved, words) = (module.to_vec(), path.split("::"));
        for word in words {
            match word {
                "crate" => resolved.clear(),
                "super" => _ = resolved.pop(),
                name => resolved.push(name),
            }
        }
        layer(&resolved).is_none_or(|used| Some(used) > layer(module))
    };
    let inward = paths.filter(|path| path.starts_with("crate::") || path.starts_with("super::"));
    inward.filter(is_offence).map(|path| format!("{} uses {path}", module.join("::"))).collect()
}

#[test]
fn imports_point_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = sources(&root);
    assert!(files.len() > 50);
    for file in files.iter().filter(|file| !file.ends_with("lib.rs")) {
        let relative = file.strip_prefix(&root).unwrap().with_extension("");
        let module: Vec<&str> = relative
            .iter()
            .map(|part| part.to_str().unwrap())
            .filter(|&part| part != "mod")
            .collect();
        assert!(layer(&module).is_some(), "{module:?} is in no layer");
        assert_eq!(offences(&module, &fs::read_to_string(file).unwrap()), [""; 0]);
    }
}

#[test]
fn an_import_from_above_is_noticed() {
    let count = |text| offences(&["ssa", "value", "int"], text).len();
    assert_eq!(count("use crate::memory::Memory;\nuse super::Lane; // crate::check"), 0);
    assert_eq!(count("use crate::ssa::machine::Machine;"), 1);
    assert_eq!(count("use super::super::env::{Failure, Session};"), 1);
    assert_eq!(count("use crate::ssa::{machine, shape};"), 1);
    assert_eq!(count("fn f(_: crate::Checker) {}"), 1);
}

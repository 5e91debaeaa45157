//! The snapshot of the public API: one file in `api/` for each published crate.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use public_api::tokens::Token;
use public_api::{Builder, PublicItem};

use crate::process::Run;
use crate::workspace::{Package, oldest_cargo, published, root, target_dir};

/// `cargo xtask api`
pub fn run() -> Result<()> {
    fs::create_dir_all(root().join("api"))?;
    for (path, listing) in listings()? {
        print!("{}", difference(&path, &listing));
        fs::write(path, listing)?;
    }
    Ok(())
}

/// Fails if rustdoc warns, or if the API is not that of the snapshot.
pub fn check() -> Result<()> {
    let listings = listings()?;
    let changes: String = listings.iter().map(|(path, now)| difference(path, now)).collect();
    ensure!(
        changes.is_empty(),
        "the public API has changed:\n{changes}\
         A line that is gone may break users (see docs/compatibility.md). \
         If the change is right, run `cargo xtask api`."
    );
    Ok(())
}

/// The path of each snapshot, and what it should hold.
fn listings() -> Result<Vec<(PathBuf, String)>> {
    // Build scripts watch RUSTC_BOOTSTRAP, so in the usual folder it would rebuild everything.
    let target = target_dir().join("api");
    // The JSON differs from one Rust to the next.
    let mut doc = oldest_cargo()?;
    doc.args(["doc", "--quiet", "--no-deps", "--lib", "--all-features", "--target-dir"]);
    doc.arg(&target).env("RUSTC_BOOTSTRAP", "1");
    doc.env("RUSTDOCFLAGS", "-D warnings -Z unstable-options --output-format json").run()?;
    let listing = |Package { name, features, .. }: &Package| {
        let json = target.join(format!("doc/{}.json", name.replace('-', "_")));
        let api = Builder::from_rustdoc_json(&json).omit_blanket_impls(true).build();
        let api = api.with_context(|| format!("can't read {json:?}"))?;
        let mut text: String = features.iter().map(|it| format!("feature {it}\n")).collect();
        text += &render(name, &Vec::from_iter(api.items()));
        Ok((root().join(format!("api/{name}.txt")), text))
    };
    published()?.iter().map(listing).collect()
}

/// One line for each item, and one for all the plain traits of a type.
fn render(name: &str, items: &[&PublicItem]) -> String {
    let own = name.replace('-', "_");
    let (mut lines, mut trait_impls) = (Vec::new(), HashSet::new());
    let mut traits: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for item in items {
        let line = shorten(item, &own);
        let Some(header) = line.strip_prefix("impl") else {
            // The trait already says what these functions are.
            let implied = item.parent_id().is_some_and(|parent| trait_impls.contains(&parent));
            if !(implied && line.starts_with("pub fn")) {
                lines.push(line);
            }
            continue;
        };
        match header.split_once(" for ") {
            Some((before, after)) => {
                trait_impls.insert(item.id());
                let name = before.rsplit(' ').next().unwrap_or(before);
                let (ty, bounds) = after.split_once(" where ").unwrap_or((after, ""));
                if name.starts_with('!') || UNSTABLE.contains(&name) {
                    continue;
                } else if matches!(name, "Send" | "Sync") {
                    traits.entry(ty.into()).or_default().insert(name.into());
                } else if name.contains(['<', '>']) || !bounds.is_empty() {
                    lines.push(line);
                } else {
                    traits.entry(after.into()).or_default().insert(name.into());
                }
            }
            // An inherent block says nothing but its bounds.
            None if header.contains(": ") => lines.push(line),
            None => {}
        }
    }
    for (ty, names) in traits {
        lines.push(format!("impl {} for {ty}", Vec::from_iter(names).join(", ")));
    }
    lines.dedup();
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Traits that stable Rust can't name, or that we don't promise.
const UNSTABLE: &[&str] =
    &["Freeze", "StructuralPartialEq", "UnsafeUnpin", "Unpin", "UnwindSafe", "RefUnwindSafe"];

/// The item, without the modules in another crate's paths: they may be private, and move.
fn shorten(item: &PublicItem, own: &str) -> String {
    let mut text = String::new();
    let mut tokens = item.tokens().peekable();
    while let Some(token) = tokens.next() {
        let is_separator = |token: &&Token| token.text() == "::";
        match identifier(token) {
            Some(first) if tokens.peek().is_some_and(is_separator) => {
                let mut path = vec![first];
                while tokens.next_if(is_separator).is_some() {
                    path.extend(tokens.next().map(Token::text));
                }
                let is_module = |word: &str| word.starts_with(char::is_lowercase);
                let modules = path[..path.len() - 1].iter().take_while(|it| is_module(it)).count();
                match first {
                    "core" | "alloc" | "std" => drop(path.drain(..modules)),
                    _ if first == own => drop(path.remove(0)),
                    _ if modules == 0 => {}
                    _ => drop(path.drain(1..modules)),
                }
                text += &path.join("::");
            }
            _ => text += token.text(),
        }
    }
    text
}

fn identifier(token: &Token) -> Option<&str> {
    if let Token::Identifier(word) = token { Some(word) } else { None }
}

/// The lines that only the snapshot at `path` has, and those that only `now` has.
fn difference(path: &Path, now: &str) -> String {
    let before = fs::read_to_string(path).unwrap_or_default();
    let name = path.file_stem().unwrap_or_default().display();
    let [before, now] = [&before[..], now].map(|text| text.lines().collect::<BTreeSet<_>>());
    let gone = before.difference(&now).map(|line| format!("- {name}: {line}\n"));
    gone.chain(now.difference(&before).map(|line| format!("+ {name}: {line}\n"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_signature_shows_as_a_line_that_goes_and_one_that_comes() {
        let folder = crate::workspace::scratch().unwrap();
        let path = folder.path().join("a.txt");
        fs::write(&path, "pub fn f(u8)\npub fn g()\n").unwrap();
        assert_eq!(difference(&path, "pub fn f(u8)\npub fn g()\n"), "");
        assert_eq!(
            difference(&path, "pub fn f()\npub fn g()\n"),
            "- a: pub fn f(u8)\n+ a: pub fn f()\n"
        );
    }
}

//! The Makefile rule of `-MD` and `-MMD`. nvcc writes it itself, so no command can be replayed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// The value of an option of nvcc, in either of its two spellings.
fn value<'a>(arguments: &'a [String], names: [&str; 2]) -> Option<&'a str> {
    arguments.iter().enumerate().rev().find_map(|(index, argument)| {
        match argument.split_once('=') {
            Some((name, value)) => names.contains(&name).then_some(value),
            None => arguments
                .get(index + 1)
                .map(String::as_str)
                .filter(|_| names.contains(&&argument[..])),
        }
    })
}

/// The rule for one source, from the line markers in its preprocessed versions.
pub fn rule(preprocessed: &[PathBuf], arguments: &[String]) -> std::io::Result<String> {
    let has = |names: [&str; 2]| arguments.iter().any(|argument| names.contains(&&argument[..]));
    let skips_system = has(["-MMD", "--generate-nonsystem-dependencies-with-compile"]);
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for path in preprocessed {
        for line in String::from_utf8_lossy(&std::fs::read(path)?).lines() {
            let marker =
                line.strip_prefix("# ").and_then(|rest| rest.split_once(" \"")?.1.rsplit_once('"'));
            if let Some((file, flags)) = marker
                && !file.starts_with('<')
                && !file.ends_with("//")
                && seen.insert(file.to_owned())
                && !(skips_system && flags.contains('3'))
            {
                files.push(file.replace(' ', "\\ "));
            }
        }
    }
    let object = files.first().and_then(|source| {
        Path::new(source)
            .with_extension("o")
            .file_name()
            .map(|name| name.to_string_lossy().into_owned())
    });
    let target = value(arguments, ["-MT", "--dependency-target-name"])
        .or(value(arguments, ["-o", "--output-file"]));
    let mut rule = format!(
        "{} : {}\n",
        target.or(object.as_deref()).unwrap_or_default(),
        files.join(" \\\n    ")
    );
    if has(["-MP", "--generate-dependency-targets"]) {
        rule.extend(files.iter().skip(1).map(|header| format!("\n{header}:\n")));
    }
    Ok(rule)
}

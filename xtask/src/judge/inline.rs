//! What `inline` does with attributes that differ across a call, beside LLVM's inliner.
//!
//! We may keep a call that LLVM inlines, and restrict a caller more than it does, but not the reverse.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::{Scope, optimise};
use crate::process::Run;
use crate::tools::OPT;

/// Each attribute is tried against none, and against the others of its row.
#[rustfmt::skip]
const FAMILIES: &[&[&str]] = &[
    &["mustprogress"], &["noimplicitfloat"], &["noredzone"], &["null_pointer_is_valid"], &["strictfp"],
    &["speculative_load_hardening"], &["ssp", "sspstrong", "sspreq"], &["safestack"], &["shadowcallstack"],
    &["sanitize_address"], &["sanitize_hwaddress"], &["sanitize_memory"], &["sanitize_memtag"],
    &["sanitize_thread"], &["sanitize_type"], &["sanitize_numerical_stability"], &["sanitize_realtime"],
    &["sanitize_realtime_blocking"], &["sanitize_alloc_token"], &["disable_sanitizer_instrumentation"],
    &["noprofile"], &["skipprofile"], &["nocf_check"], &["fn_ret_thunk_extern"], &["uwtable"], &["cold"],
    &["vscale_range(1,16)", "vscale_range(2,2)"], &["alignstack=32"], &["nounwind"], &["convergent"],
    &[r#""min-legal-vector-width"="0""#, r#""min-legal-vector-width"="512""#],
    &[r#""stack-probe-size"="1024""#, r#""stack-probe-size"="2048""#],
    &[r#""probe-stack"="inline-asm""#, r#""probe-stack"="probe""#],
    &[r#""no-jump-tables"="true""#, r#""no-jump-tables"="false""#],
    &[r#""no-infs-fp-math"="true""#, r#""no-infs-fp-math"="false""#],
    &[r#""no-nans-fp-math"="true""#], &[r#""no-signed-zeros-fp-math"="true""#],
    &[r#""less-precise-fpmad"="true""#], &[r#""profile-sample-accurate"="true""#],
    &[r#""use-sample-profile""#], &[r#""use-soft-float"="true""#], &[r#""frame-pointer"="all""#],
    &[r#""no-builtins""#, r#""no-builtin-memset""#, r#""no-builtin-memcpy""#],
    &[r#""denormal-fp-math"="preserve-sign""#, r#""denormal-fp-math"="dynamic""#],
    &[r#""sign-return-address"="all""#, r#""sign-return-address"="non-leaf""#],
    &[r#""branch-target-enforcement""#], &[r#""guarded-control-stack""#], &[r#""tune-cpu"="generic""#],
    &[r#""aarch64_pstate_sm_enabled""#, r#""aarch64_pstate_sm_compatible""#, r#""aarch64_pstate_sm_body""#],
    &[r#""aarch64_new_za""#, r#""aarch64_inout_za""#],
];

/// `cargo xtask judge inline-attributes`
pub fn judge(_: Scope) -> Result<()> {
    let with_none = |family: &[&'static str]| [&[""], family].concat();
    let pairs: Vec<(&str, &str)> = FAMILIES
        .iter()
        .map(|family| with_none(family))
        .flat_map(|all| {
            all.clone().into_iter().flat_map(move |a| all.clone().into_iter().map(move |b| (a, b)))
        })
        .collect();
    // Every function has the CPU's features, so no group is empty. Streaming functions need SME.
    for (triple, features) in [("x86_64-linux-gnu", "+sse2"), ("aarch64-linux-gnu", "+sme")] {
        let filler = format!(r#""target-features"="{features}""#);
        let mut module = format!("target triple = \"{triple}\"\ndeclare void @outside()\n");
        for (number, (caller, callee)) in pairs.iter().enumerate() {
            module += &format!(
                "define void @caller{number}() #{outer} {{\n call void @callee{number}()\n ret void\n}}\n\
                 define void @callee{number}() #{inner} {{\n call void @outside()\n ret void\n}}\n\
                 attributes #{outer} = {{ {filler} {caller} }}\n\
                 attributes #{inner} = {{ {filler} {callee} }}\n",
                outer = 2 * number,
                inner = 2 * number + 1,
            );
        }
        let opt = |passes: &str, module: &[u8]| -> Result<String> {
            Ok(String::from_utf8(OPT.command()?.args(["-S", "-p", passes]).pipe(module)?)?)
        };
        let before = opt("verify", module.as_bytes())?;
        let theirs = opt("inline", module.as_bytes())?;
        let ours = opt("verify", &optimise(module.as_bytes(), "inline", &[])?)?;
        let (mut inlined, mut faults) = (0, 0);
        for (number, (caller, callee)) in pairs.iter().enumerate() {
            let [before, theirs, ours] = [&before, &theirs, &ours].map(|it| Caller::of(it, number));
            let (before, theirs, ours) = (before?, theirs?, ours?);
            let mut keys = before.attributes.keys().chain(theirs.attributes.keys());
            let follows = keys.all(|key| {
                let merged = theirs.attributes.get(key);
                merged == before.attributes.get(key) || merged == ours.attributes.get(key)
            });
            inlined += usize::from(ours.is_inlined);
            if ours.is_inlined && !(theirs.is_inlined && follows) {
                println!("`{callee}` into `{caller}`: we give {ours:?}, and LLVM {theirs:?}");
                faults += 1;
            }
        }
        println!("{triple}: {inlined} of {} pairs are inlined", pairs.len());
        ensure!(faults == 0, "{faults} are less careful than LLVM");
        ensure!(2 * inlined > pairs.len(), "too few are inlined");
    }
    Ok(())
}

#[derive(Debug)]
struct Caller<'a> {
    is_inlined: bool,
    /// Each key with its value, without the flags that are `"false"`.
    attributes: BTreeMap<&'a str, &'a str>,
}

impl<'a> Caller<'a> {
    fn of(module: &'a str, number: usize) -> Result<Self> {
        let after = |text: &'a str, start: &str| Some(text.split_once(start)?.1);
        let rest = after(module, &format!("@caller{number}() ")).context("a caller is gone")?;
        let (group, body) = rest.split_once(" {").context("a caller has no body")?;
        let list = after(module, &format!("attributes {group} = {{")).context("a group is gone")?;
        let words = list.split_whitespace().take_while(|&word| word != "}");
        let pairs = words.map(|word| word.split_once('=').unwrap_or((word, "")));
        Ok(Self {
            is_inlined: body.split('}').next().is_some_and(|body| body.contains("@outside")),
            attributes: pairs.filter(|&(_, value)| value != "\"false\"").collect(),
        })
    }
}

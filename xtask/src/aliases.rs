//! Compares our cfg aliases with the ones that upstream's build script defines.

use std::{collections::BTreeMap, process::Command};

use anyhow::{Context, Result, ensure};
use cargo_platform::{Cfg, CfgExpr};

use crate::{fork::Fork, process::Run};

/// Between them, these targets take both sides of every condition in the aliases.
const TARGETS: &[&str] = &[
    "aarch64-apple-darwin",
    "aarch64-linux-android",
    "aarch64-pc-windows-msvc",
    "powerpc-unknown-linux-gnu",
    "thumbv6m-none-eabi",
    "wasm32-unknown-emscripten",
    "wasm32-unknown-unknown",
    "wasm32-wasip1-threads",
    "wasm32v1-none",
    "x86_64-pc-windows-gnu",
    "x86_64-pc-windows-msvc",
    "x86_64-unknown-freebsd",
    "x86_64-unknown-linux-gnu",
    "x86_64-unknown-netbsd",
    "x86_64-unknown-openbsd",
];

/// Fails if an alias of upstream's is missing from ours, or has another value on some target.
pub fn check(fork: &Fork) -> Result<()> {
    let script = fork
        .upstream
        .text("build.rs")
        .context("upstream has no build.rs")?;
    let definitions =
        definitions(script).context("reading the cfg aliases in upstream's build.rs")?;
    let features: Vec<_> = script
        .split("feature = \"")
        .skip(1)
        .filter_map(|rest| rest.split('"').next())
        .collect();

    let mut wrong = BTreeMap::new();
    for target in TARGETS {
        let printed = Command::new("rustc")
            .args(["--print", "cfg", "--target", target])
            .succeeds()?;
        for enabled in features.chunks(1).chain([&[][..], &features]) {
            let mut cfgs = printed
                .lines()
                .map(str::parse)
                .collect::<Result<Vec<Cfg>, _>>()?;
            for feature in enabled {
                cfgs.push(format!("feature = \"{feature}\"").parse()?);
            }
            let ours = wgpu_hal_assemble::aliases(&|name| cargo_variable(&cfgs, name));
            for (name, holds) in evaluate(&definitions, cfgs)? {
                if !ours.contains(&(name, holds)) {
                    wrong.entry(name).or_insert(format!(
                        "\n  {name} should be {holds} on {target} with {enabled:?}"
                    ));
                }
            }
        }
    }
    ensure!(
        wrong.is_empty(),
        "our cfg aliases differ from those of wgpu-hal {}:{}\nFix them in wgpu-hal/assemble/src/cargo_output.rs.",
        fork.pin.version,
        wrong.into_values().collect::<String>(),
    );
    Ok(())
}

/// Each `name: { expression }` in the script's `cfg_aliases!` call.
fn definitions(script: &str) -> Result<Vec<(String, CfgExpr)>> {
    let code: Vec<_> = script
        .lines()
        .filter_map(|line| line.split("//").next())
        .map(str::trim)
        .collect();
    let code = code.join(" ");
    let (_, body) = code
        .split_once("cfg_aliases! {")
        .context("there is no `cfg_aliases!` call")?;
    body.split('}')
        .map_while(|entry| entry.split_once(": {"))
        .map(|(name, expression)| {
            Ok((
                name.trim_matches([',', ' ']).to_owned(),
                expression.trim().parse()?,
            ))
        })
        .collect()
}

fn evaluate(definitions: &[(String, CfgExpr)], mut cfgs: Vec<Cfg>) -> Result<Vec<(&str, bool)>> {
    // An alias may use one that is defined after it.
    for (name, expression) in definitions.iter().cycle().take(definitions.len().pow(2)) {
        if expression.matches(&cfgs) {
            cfgs.push(name.parse()?);
        }
    }
    Ok(definitions
        .iter()
        .map(|(name, expression)| (name.as_str(), expression.matches(&cfgs)))
        .collect())
}

/// What cargo would put in the build script's variable `name`.
fn cargo_variable(cfgs: &[Cfg], name: &str) -> Option<String> {
    let wanted = name.strip_prefix("CARGO_CFG_")?.to_lowercase();
    let values = cfgs.iter().filter_map(|cfg| match cfg {
        Cfg::KeyPair(key, value) if key.as_str() == wanted => Some(value.as_str()),
        _ => None,
    });
    Some(values.collect::<Vec<_>>().join(","))
}

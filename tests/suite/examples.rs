//! Runs the examples in `specs/`, whose README describes the layout of an example's folder.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::support::{
    Outcome, Scratch, Strategy, assert_no_faults, files_below, names_in, project, same_bytes,
};

type Files = BTreeMap<String, Vec<u8>>;

fn examples() -> Vec<String> {
    let specs = project("specs");
    names_in(&specs).into_iter().filter(|name| specs.join(name).is_dir()).collect()
}

fn stdout_of(scratch: &Scratch, args: &str, strategy: Strategy) -> Result<Vec<u8>, String> {
    let mut command = scratch.command(args);
    strategy.apply(&mut command, 0);
    let outcome = Outcome::of(&mut command, b"");
    if outcome.exit == Some(0) { Ok(outcome.stdout) } else { Err(format!("{args}: {outcome}")) }
}

/// Runs the jobs of an example in the order of their names. Gives all that they print and write.
fn run_jobs(scratch: &Scratch, strategy: Strategy) -> Result<Files, String> {
    let mut results = Files::new();
    for name in names_in(&scratch.path(".")).iter().filter_map(|name| name.strip_suffix(".yaml")) {
        let printed = stdout_of(scratch, &format!("run {name}.yaml"), strategy)?;
        if !printed.is_empty() {
            results.insert(format!("{name}.stdout"), printed);
        }
    }
    results.extend(files_below(&scratch.path("out")));
    results.retain(|name, _| !name.starts_with("cache/"));
    Ok(results)
}

/// Replaces the file or folder `path` among the results by what `keyfold cat` prints for it.
fn print_as_text(scratch: &Scratch, results: &mut Files, path: &str) -> Result<(), String> {
    let within = |name: &String| name == path || name.starts_with(&format!("{path}/"));
    let mut text = Vec::new();
    for name in results.keys().filter(|name| within(name) && !name.ends_with("_SUCCESS")) {
        text.extend(stdout_of(scratch, &format!("cat 'out/{name}'"), Strategy::OneThread)?);
    }
    results.retain(|name, _| !within(name));
    results.insert(format!("{path}.cat"), text);
    Ok(())
}

fn check(example: &str, strategy: Strategy) -> Result<(), String> {
    let folder = project("specs").join(example);
    let scratch = Scratch::new();
    for (name, content) in files_below(&folder) {
        if !name.starts_with("out/") {
            scratch.write(name, content);
        }
    }
    let expected = files_below(&folder.join("expected"));
    let mut results = run_jobs(&scratch, strategy)?;
    for path in expected.keys().filter_map(|name| name.strip_suffix(".cat")) {
        print_as_text(&scratch, &mut results, path)?;
    }
    if expected.is_empty() || !results.keys().eq(expected.keys()) {
        return Err(format!("gives {:?}, not {:?}", results.keys(), expected.keys()));
    }
    expected.iter().try_for_each(|(name, wanted)| same_bytes(name, &results[name], wanted))
}

#[test]
fn every_example_gives_its_expected_output() {
    let examples = examples();
    let first_fault = |example: &String| {
        Strategy::ALL.into_iter().find_map(|strategy| {
            let fault = check(example, strategy).err()?;
            Some(format!("FAILED specs/{example} [{strategy:?}] {fault}"))
        })
    };
    let faults: Vec<_> = examples.par_iter().filter_map(first_fault).collect();
    assert_no_faults(&faults, examples.len());
}

#[test]
fn every_example_has_tests_that_pass() {
    let scratch = Scratch::new();
    for (name, content) in files_below(&project("specs")) {
        if name.ends_with(".yaml") {
            let has_tests = String::from_utf8_lossy(&content).contains("\ntests:");
            assert!(has_tests || name.contains("/lib/"), "{name} has no tests");
        }
        scratch.write(format!("specs/{name}"), content);
    }
    scratch.run("test specs").success();
}

#[test]
fn the_index_lists_every_example() {
    let index = std::fs::read_to_string(project("specs/README.md")).expect("the index");
    for example in examples() {
        assert!(index.contains(&format!("]({example}")), "specs/README.md lacks {example}");
    }
}

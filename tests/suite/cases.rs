//! Runs every case in `tests/cases/*.yaml`, each in an empty folder, under every strategy.
//!
//! `CASES=TEXT cargo test --test suite cases` runs those whose `FILE: NAME` contains the text.
//! [`Case`] describes what a case holds.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::{env, fs};

use flate2::Compression;
use flate2::write::GzEncoder;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::support::{Outcome, Scratch, Strategy, assert_no_faults, names_in, project, same_bytes};

const FOLDER: &str = "tests/cases";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    /// What the case shows.
    name: String,
    /// The text of `job.yaml`, less its first line, `version: 1`.
    job: Option<String>,
    #[serde(default)]
    files: BTreeMap<String, Content>,
    /// What is done first, in this order.
    #[serde(default)]
    before: Vec<Preparation>,
    /// The command line. Default: `run job.yaml`.
    args: Option<String>,
    stdin: Option<Content>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    exit: i32,
    /// The exact bytes.
    stdout: Option<Content>,
    /// Texts that must appear in stdout or stderr.
    #[serde(default)]
    says: Vec<String>,
    /// Texts that must not.
    #[serde(default)]
    never: Vec<String>,
    /// What is at these paths afterwards; null for nothing.
    #[serde(default)]
    outputs: BTreeMap<String, Option<Expected>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Preparation {
    /// A command that has to succeed. `> NAME` after it keeps its stdout.
    Command(String),
    /// Files to write, or with null to remove.
    Files(BTreeMap<String, Option<Content>>),
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Content {
    Text(String),
    Hex {
        hex: String,
    },
    /// A file, by its path from the cases' folder.
    Copy {
        copy: String,
    },
    /// One gzip member for each item, less the last `cut` bytes of the whole.
    Gzip {
        gzip: Vec<Content>,
        #[serde(default)]
        cut: usize,
    },
    /// `line` so many times, with `{i}` counting from 0.
    Repeat {
        #[serde(default)]
        head: String,
        line: String,
        times: usize,
        #[serde(default)]
        tail: String,
    },
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Expected {
    /// A file's exact text.
    Text(String),
    /// The names in a folder.
    Names(Vec<String>),
    /// Some of the keys of each line of a file, or of the whole of a `.json` file.
    Json { json: Vec<Json> },
}

impl Content {
    fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into_bytes(),
            Self::Hex { hex } => {
                let digits: Vec<_> = hex.chars().filter(|c| !c.is_whitespace()).collect();
                let digit = |c: char| c.to_digit(16).expect("a hex digit") as u8;
                digits.chunks(2).map(|pair| digit(pair[0]) << 4 | digit(pair[1])).collect()
            }
            Self::Copy { copy } => {
                fs::read(project(FOLDER).join(copy)).unwrap_or_else(|e| panic!("{copy}: {e}"))
            }
            Self::Gzip { gzip, cut } => {
                let mut whole = Vec::new();
                for member in gzip {
                    let mut encoder = GzEncoder::new(&mut whole, Compression::default());
                    encoder.write_all(&member.bytes()).expect("a write to memory");
                    encoder.finish().expect("a write to memory");
                }
                whole.truncate(whole.len() - cut);
                whole
            }
            Self::Repeat { head, line, times, tail } => {
                let body = if line.contains("{i}") {
                    (0..*times).map(|i| line.replace("{i}", &i.to_string())).collect()
                } else {
                    line.repeat(*times)
                };
                format!("{head}{body}{tail}").into_bytes()
            }
        }
    }

    /// About how many bytes the job meets, after decompression.
    fn size(&self) -> usize {
        match self {
            Self::Gzip { gzip, .. } => gzip.iter().map(Self::size).sum(),
            Self::Repeat { head, line, times, tail } => {
                head.len() + line.len() * times + tail.len()
            }
            _ => self.bytes().len(),
        }
    }
}

impl Case {
    fn check(&self) -> Result<(), String> {
        let args = self.args.as_deref().unwrap_or("run job.yaml");
        let reads_records = matches!(args.split(' ').next(), Some("run" | "test" | "cat" | "diff"));
        let strategies: &[_] = if reads_records { &Strategy::ALL } else { &[Strategy::OneThread] };
        let input_bytes = self.files.values().chain(&self.stdin).map(Content::size).sum();
        let stdin = self.stdin.as_ref().map(Content::bytes).unwrap_or_default();
        let mut files: Vec<_> =
            self.files.iter().map(|(name, content)| (name.as_str(), content.bytes())).collect();
        files.extend(self.job.iter().map(|job| ("job.yaml", format!("version: 1\n{job}").into())));

        for strategy in strategies {
            let scratch = Scratch::new();
            for (name, content) in &files {
                scratch.write(name, content);
            }
            for step in &self.before {
                let step = match step {
                    Preparation::Command(step) => step,
                    Preparation::Files(files) => {
                        for (name, content) in files {
                            match content {
                                Some(content) => scratch.write(name, content.bytes()),
                                None => {
                                    fs::remove_file(scratch.path(name)).expect("a file to remove")
                                }
                            }
                        }
                        continue;
                    }
                };
                let (args, kept) =
                    step.split_once(" > ").map_or((&**step, None), |(a, b)| (a, Some(b)));
                let outcome = scratch.run(args);
                if outcome.exit != Some(0) {
                    return Err(format!("`{args}`: {outcome}"));
                }
                kept.into_iter().for_each(|name| scratch.write(name, &outcome.stdout));
            }
            let mut command = scratch.command(args);
            strategy.apply(&mut command, input_bytes);
            let outcome = Outcome::of(command.envs(&self.env), &stdin);
            self.judge(&outcome, &scratch).map_err(|fault| {
                format!("[{strategy:?} {}] {fault}", strategy.tuning(input_bytes))
            })?;
        }
        Ok(())
    }

    fn judge(&self, outcome: &Outcome, scratch: &Scratch) -> Result<(), String> {
        if outcome.exit != Some(self.exit) {
            return Err(format!("wanted exit {}, found {outcome}", self.exit));
        }
        if let Some(wanted) = &self.stdout {
            same_bytes("stdout", &outcome.stdout, &wanted.bytes())?;
        }
        let said = outcome.text() + &outcome.stderr;
        if let Some(missing) = self.says.iter().find(|text| !said.contains(*text)) {
            return Err(format!("does not say {missing:?}: {outcome}"));
        }
        if let Some(unwanted) = self.never.iter().find(|text| said.contains(*text)) {
            return Err(format!("says {unwanted:?}: {outcome}"));
        }
        self.outputs.iter().try_for_each(|(name, expected)| {
            let path = scratch.path(name);
            match (expected, path.exists()) {
                (None, false) => Ok(()),
                (None, true) => Err(format!("{name} should be absent")),
                (Some(_), false) => Err(format!("{name} is missing")),
                (Some(expected), true) => expected.judge(name, &path),
            }
        })
    }
}

impl Expected {
    fn judge(&self, name: &str, path: &Path) -> Result<(), String> {
        let read = || fs::read(path).map_err(|error| format!("{name}: {error}"));
        match self {
            Self::Text(text) => same_bytes(name, &read()?, text.as_bytes()),
            Self::Names(names) => {
                let (found, mut wanted) = (names_in(path), names.clone());
                wanted.sort();
                if found != wanted {
                    return Err(format!("{name} holds {found:?}, not {wanted:?}"));
                }
                Ok(())
            }
            Self::Json { json: wanted } => {
                let text = String::from_utf8_lossy(&read()?).into_owned();
                let values =
                    if name.ends_with(".json") { vec![&*text] } else { text.lines().collect() };
                let agrees = |(value, wanted): (&&str, &Json)| {
                    serde_json::from_str(value).is_ok_and(|found| holds(&found, wanted))
                };
                if values.len() != wanted.len() || !values.iter().zip(wanted).all(agrees) {
                    let wanted = Json::from(wanted.clone());
                    return Err(format!("{name} is {text:.1500}\nwithout {wanted}"));
                }
                Ok(())
            }
        }
    }
}

/// Whether `found` has all that `wanted` has. Its objects may have more keys.
fn holds(found: &Json, wanted: &Json) -> bool {
    match (found, wanted) {
        (Json::Object(found), Json::Object(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| found.get(key).is_some_and(|found| holds(found, wanted))),
        (Json::Array(found), Json::Array(wanted)) => {
            found.len() == wanted.len()
                && found.iter().zip(wanted).all(|(found, wanted)| holds(found, wanted))
        }
        _ => found == wanted,
    }
}

/// The cases of one file, each with its label. A malformed case is a fault of its own.
fn load(file: &str) -> Vec<(String, Result<Case, String>)> {
    let text = fs::read_to_string(project(FOLDER).join(file)).expect("a readable file");
    let items: Vec<serde_yaml::Value> = match serde_yaml::from_str(&text) {
        Ok(items) => items,
        Err(error) => return vec![(file.to_owned(), Err(error.to_string()))],
    };
    let labelled = |(index, mut item): (usize, serde_yaml::Value)| match item
        .apply_merge()
        .and_then(|()| Case::deserialize(item))
    {
        Ok(case) => (format!("{file}: {}", case.name), Ok(case)),
        Err(error) => (format!("{file}: case {}", index + 1), Err(error.to_string())),
    };
    items.into_iter().enumerate().map(labelled).collect()
}

#[test]
fn every_case_holds_under_every_strategy() {
    let filter = env::var("CASES").unwrap_or_default();
    let cases: Vec<_> = names_in(&project(FOLDER))
        .iter()
        .filter(|file| file.ends_with(".yaml"))
        .flat_map(|file| load(file))
        .filter(|(label, _)| label.contains(&filter))
        .collect();
    let faults: Vec<_> = cases
        .par_iter()
        .filter_map(|(label, case)| {
            let fault = case.as_ref().map_err(String::clone).and_then(Case::check).err()?;
            Some(format!("FAILED {label}\n{fault}"))
        })
        .collect();
    assert_no_faults(&faults, cases.len());
}

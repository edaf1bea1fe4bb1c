//! `keyfold cat`, and input of the same files, against what Hadoop printed for them.

use std::fs;

use crate::support::{Scratch, assert_no_faults, names_in, project, same_bytes};

/// Their printed form is that of their own Java classes.
const CUSTOM_WRITABLES: [&str; 3] = ["booktag.seq", "booktags.seq", "intpair.seq"];

fn fixture(name: &str) -> Vec<u8> {
    fs::read(project("tests/data/hadoop").join(name)).expect("a fixture")
}

#[test]
fn every_file_that_hadoop_wrote_prints_as_hadoop_prints_it() {
    let scratch = Scratch::new();
    let (mut faults, mut tried) = (Vec::new(), 0);
    for name in names_in(&project("tests/data/hadoop")) {
        let (stem, extension) = name.rsplit_once('.').expect("an extension");
        if ["txt", "md", "tsv"].contains(&extension) || CUSTOM_WRITABLES.contains(&&*name) {
            continue;
        }
        scratch.write(&name, fixture(&name));
        let printed = scratch.run(&format!("cat {name}")).success().stdout;
        faults.extend(same_bytes(&name, &printed, &fixture(&format!("{stem}.txt"))).err());
        tried += 1;
    }
    assert_no_faults(&faults, tried);
}

#[test]
fn a_sequence_file_that_is_cut_inside_a_record_or_block_fails_by_name() {
    let scratch = Scratch::new();
    for name in ["int-text.seq", "record-gzip.seq", "block-snappy.seq"] {
        let whole = fixture(name);
        for kept in [20, whole.len() - 7, whole.len() - 1] {
            scratch.write("cut.seq", &whole[..kept]);
            let outcome = scratch.run("cat cut.seq");
            assert_eq!(outcome.exit, Some(1), "{name} cut at {kept}: {outcome}");
            assert!(outcome.stderr.contains("cut.seq") && outcome.stderr.contains("truncated"));
        }
    }
}

#[test]
fn a_damaged_sync_marker_is_noticed() {
    let scratch = Scratch::new();
    for name in ["multi-sync.seq", "block-lz4.seq"] {
        let mut file = fixture(name);
        // The marker is the one thing that follows four `ff` bytes and is also in the header.
        let is_marker = |bytes: &[u8]| {
            bytes.starts_with(&[0xff; 4]) && file[..150].windows(16).any(|it| it == &bytes[4..])
        };
        let last = file.windows(20).rposition(is_marker).expect("a sync marker");
        file[last + 10] ^= 1;
        scratch.write("damaged.seq", file);
        let outcome = scratch.run("cat damaged.seq");
        assert!(outcome.exit == Some(1) && outcome.stderr.contains("sync marker"), "{outcome}");
    }
}

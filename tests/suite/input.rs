//! Inputs that a case cannot describe: links, pipes, and very many files.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::support::{Outcome, Scratch};

fn with_job(job: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("job.yaml", format!("version: 1\n{job}\n"));
    scratch
}

#[test]
fn links_are_followed_and_lead_to_each_file_once() {
    let scratch = with_job("input: {paths: [in, 'in/**/*.txt']}");
    scratch.write("in/a.txt", "a\n");
    scratch.write("elsewhere/b.txt", "b\n");
    symlink("a.txt", scratch.path("in/again.txt")).unwrap();
    symlink("../elsewhere", scratch.path("in/more")).unwrap();
    symlink(".", scratch.path("in/loop")).unwrap();
    symlink("nowhere", scratch.path("in/.#lock")).unwrap();
    assert_eq!(scratch.run("run job.yaml").success().text(), "a\nb\n");
}

#[test]
fn hard_links_are_files_of_their_own() {
    let scratch = with_job("input: {paths: [in, ./in/a]}");
    scratch.write("in/a", "x\n");
    fs::hard_link(scratch.path("in/a"), scratch.path("in/b")).unwrap();
    assert_eq!(scratch.run("run job.yaml").success().text(), "x\nx\n");
}

#[test]
fn a_link_to_nothing_is_a_missing_input() {
    let scratch = with_job("input: {paths: in}");
    scratch.write("in/a", "x\n");
    symlink("gone", scratch.path("in/b")).unwrap();
    let run = scratch.run("run job.yaml");
    assert!(run.exit == Some(4) && run.stderr.contains("in/b"), "{run}");
}

#[test]
fn the_output_may_not_be_read_through_a_link() {
    let scratch = with_job("input: {paths: in}\noutput: {path: out.txt, overwrite: true}");
    scratch.write("out.txt", "old\n");
    scratch.write("in/a", "x\n");
    symlink("../out.txt", scratch.path("in/b")).unwrap();
    assert_eq!(scratch.run("run job.yaml").exit, Some(2));
}

#[test]
#[cfg(target_os = "linux")]
fn a_named_pipe_is_read_when_it_is_named_and_left_alone_in_a_folder() {
    use rustix::fs::{CWD, FileType, Mode, mknodat};

    let scratch = with_job("input: {paths: in}");
    scratch.write("in/a", "file\n");
    let pipe = scratch.path("in/pipe");
    mknodat(CWD, &pipe, FileType::Fifo, Mode::RUSR | Mode::WUSR, 0).unwrap();
    assert_eq!(scratch.run("run job.yaml").success().text(), "file\n");

    let writer = std::thread::spawn(move || fs::write(pipe, "piped\n"));
    assert_eq!(scratch.run("run job.yaml --input in/pipe").success().text(), "piped\n");
    writer.join().unwrap().unwrap();
}

#[test]
fn a_path_under_dev_fd_is_read() {
    let scratch = with_job("input: {}");
    let run = Outcome::of(&mut scratch.command("run job.yaml --input /dev/fd/0"), b"a\n");
    assert_eq!(run.success().text(), "a\n");
}

#[test]
fn records_on_a_pipe_that_stays_open_are_looked_at() {
    let scratch = with_job("input: {format: csv, fields: {n: int}}");
    let mut command = scratch.command("run job.yaml --threads 1");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(b"n\nnot a number\n").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn many_small_files_keep_their_order() {
    let scratch = with_job("input: {paths: in, format: csv, fields: {n: int}}");
    (0..500)
        .for_each(|n| scratch.write(format!("in/{:02}/{n:03}.csv", n / 50), format!("n\n{n}\n")));
    let wanted: String = (0..500).map(|n| format!("{n}\n")).collect();
    assert_eq!(scratch.run("run job.yaml").success().text(), wanted);
}

//! The files that a test names with `input-file` and `expect-file`.

use std::io::Read;

use crate::bind::{Binder, Located, ShortOr};
use crate::error::{Code, Error, Result};
use crate::formats::ByteStream;
use crate::plan::Branch;
use crate::plan::spec::TestArgs;
use crate::storage::discovery::find_files;
use crate::storage::s3::S3Client;
use crate::storage::{Growth, InputFile, PathPattern};

/// They are looked for only when the test runs, as `validate` opens no data.
#[derive(Debug)]
pub(crate) struct TestFiles {
    inputs: Vec<(Branch, Vec<PathPattern>)>,
    expected: Option<PathPattern>,
}

impl TestFiles {
    /// `inputs` names the entries of the job's `inputs`.
    pub(super) fn bind(test: &TestArgs, inputs: &[&str], binder: &mut Binder) -> Self {
        let given = match (&test.input_file, inputs.first()) {
            (None, _) => Vec::new(),
            (Some(Located { value: ShortOr::Short(paths), .. }), None) => {
                vec![(Branch::Trunk, paths)]
            }
            (Some(Located { value: ShortOr::Short(_), place }), Some(first)) => {
                let help = format!("write `input-file: {{{first}: PATH}}`");
                binder.error(*place, "this job has `inputs`, so a test names each", help);
                Vec::new()
            }
            (Some(Located { value: ShortOr::Long(named), .. }), _) => named
                .iter()
                .map(|(name, paths)| (Branch::Input(name.value.clone()), paths))
                .collect(),
        };
        let mut inputs = Vec::new();
        for (branch, paths) in given {
            inputs
                .push((branch, paths.iter().filter_map(|path| bind_path(path, binder)).collect()));
        }
        let expected = test.expect_file.as_ref().and_then(|path| bind_path(path, binder));
        Self { inputs, expected }
    }

    pub(super) fn find_inputs(&self) -> Result<Vec<(Branch, Vec<InputFile>)>> {
        let find =
            |(branch, paths): &(Branch, Vec<_>)| Ok((branch.clone(), find(paths, "input-file")?));
        self.inputs.iter().map(find).collect()
    }

    /// The content of `expect-file`, decompressed.
    pub(super) fn read_expected(&self) -> Result<Option<Vec<u8>>> {
        let Some(path) = &self.expected else { return Ok(None) };
        let files = find(std::slice::from_ref(path), "expect-file")?;
        let [file] = &files[..] else {
            let message = format!(
                "`expect-file` has to name one file, and {} has {}",
                path.location,
                files.len()
            );
            return Err(Error::new(Code::InvalidSpec, message));
        };
        let mut bytes = Vec::new();
        let read = ByteStream::open(file, Growth::Ignore)?.read_to_end(&mut bytes);
        read.map(|_| Some(bytes)).map_err(|cause| file.read_error(&cause))
    }
}

fn bind_path(written: &Located<String>, binder: &mut Binder) -> Option<PathPattern> {
    let path = binder.path_pattern(written).ok()?;
    if path.location.local().is_none() {
        let help = "name a file that is kept with the job, so that the test gives the same result anywhere";
        binder.error(written.place, "a test reads only local files", help);
        return None;
    }
    Some(path)
}

fn find(paths: &[PathPattern], key: &str) -> Result<Vec<InputFile>> {
    let mut files = Vec::new();
    for path in paths {
        // The usual error advises `allow-missing`, which a test does not have.
        let found = find_files(std::slice::from_ref(path), true, &S3Client::default())?;
        if found.is_empty() {
            let message =
                format!("there is no file at {}; `{key}` is relative to the job", path.location);
            return Err(Error::new(Code::MissingInput, message));
        }
        files.extend(found);
    }
    Ok(files)
}

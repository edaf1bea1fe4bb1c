//! `resources`: what a run may use.

use std::path::PathBuf;

use super::spec::ResourcesArgs;
use crate::bind::{Binder, Bound, Diagnostic, Located};
use crate::storage::Location;

/// A setting that is `None` gets a default based on the machine.
#[derive(Debug, Clone, Default)]
pub(crate) struct Resources {
    pub threads: Option<usize>,
    pub memory: Option<u64>,
    pub temp_dir: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    pub cache_size: Option<u64>,
}

impl Resources {
    pub const MIN_MEMORY: u64 = 32 << 20;

    pub(super) fn bind(args: Option<&Located<ResourcesArgs>>, binder: &mut Binder) -> Bound<Self> {
        let Some(args) = args else { return Ok(Self::default()) };
        let mut local_folder = |template: Option<&Located<String>>, key: &str| {
            let Some(template) = template else { return Ok(None) };
            let folder = binder.location(template)?.as_path().into_owned();
            Location::check_local(&folder, key).map_err(|error| {
                binder.report(Diagnostic::from_sentence(template.place, &error.to_string()))
            })?;
            Ok(Some(folder))
        };
        let temp_dir = local_folder(args.temp_dir.as_ref(), "`temp-dir`");
        let cache = local_folder(args.cache.as_ref(), "`cache`");
        if let Some(size) = args.cache_size.as_ref().filter(|_| args.cache.is_none()) {
            let help = "add `cache: FOLDER`, or pass both --cache and --cache-size";
            return Err(binder.error(size.place, "`cache-size` needs a `cache`", help));
        }
        if let Some(memory) = args.memory.as_ref().filter(|memory| memory.0 < Self::MIN_MEMORY) {
            let help = "32MiB is about 33.6MB; write a size such as `512MiB`";
            return Err(binder.error(memory.place, "`memory` must be at least 32MiB", help));
        }
        Ok(Self {
            threads: args.threads.as_ref().map(|threads| threads.get()),
            memory: args.memory.as_ref().map(|memory| memory.0),
            temp_dir: temp_dir?,
            cache: cache?,
            cache_size: args.cache_size.as_ref().map(|size| size.0),
        })
    }
}

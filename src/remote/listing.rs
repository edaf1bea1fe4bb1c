//! The objects in a folder, at any depth.

use super::pending::wait_for_all;
use super::store::{Page, if_present};
use super::{Fault, Object, Url};

/// Hadoop's older S3 clients and EMR mark a folder with an empty object whose key ends so.
const HADOOP_MARKER: &str = "_$folder$";

pub(crate) struct Listing<'a> {
    pub folder: &'a Url,
    /// What the names start with, which spares the pages of the others.
    pub lead: &'a str,
    /// Judges the way from the folder to an object.
    pub is_wanted: &'a dyn Fn(&str) -> bool,
}

impl<'a> Listing<'a> {
    pub fn of(folder: &'a Url) -> Self {
        Self { folder, lead: "", is_wanted: &|_| true }
    }

    /// In the order of their keys' bytes.
    pub fn all(&self) -> Result<Vec<Object>, Fault> {
        self.at_least(usize::MAX)
    }

    pub fn is_empty(&self) -> Result<bool, Fault> {
        Ok(self.at_least(1)?.is_empty())
    }

    fn at_least(&self, enough: usize) -> Result<Vec<Object>, Fault> {
        let prefix = self.folder.prefix() + self.lead;
        let ask = |page| self.folder.ask(|store, _| store.list(&prefix, page));
        let (mut objects, mut request) = (Vec::new(), Some(ask(None)));
        while let Some(page) = request.filter(|_| objects.len() < enough) {
            let Page { entries, next } = page.wait()?;
            request = next.map(|next| ask(Some(next)));
            let listed = entries.into_iter().map(|entry| self.folder.object(entry));
            let (empty, filled) =
                listed.filter(|object| self.wants(object)).partition(|object| object.size == 0);
            objects.extend::<Vec<_>>(filled);
            objects.extend(without_markers(empty)?);
        }
        objects.sort_by(|one, other| one.url.key.cmp(&other.url.key));
        objects.dedup_by(|one, other| one.url == other.url);
        Ok(objects)
    }

    fn wants(&self, object: &Object) -> bool {
        let is_marker = object.size == 0 && object.url.key.ends_with(HADOOP_MARKER);
        let name = object.url.below(self.folder).filter(|name| !name.is_empty());
        !is_marker && name.is_some_and(self.is_wanted)
    }
}

/// A listing shows the marker `a/` of a folder just as it shows an empty file `a`.
fn without_markers(empty: Vec<Object>) -> Result<Vec<Object>, Fault> {
    let mut files = Vec::new();
    let requests = empty.iter().map(|object| object.url.ask(|store, key| store.head(key)));
    wait_for_all(requests, |number, found| {
        if if_present(found)?.is_some_and(|found| found.size == 0) {
            files.push(empty[number].clone());
        }
        Ok(())
    })?;
    Ok(files)
}

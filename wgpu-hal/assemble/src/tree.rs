//! A crate's files, in memory.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read},
    path::Path,
};

use flate2::read::GzDecoder;

use crate::Error;

/// File contents by relative path, with `/` between the components.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(BTreeMap<String, Vec<u8>>);

impl Tree {
    pub(crate) fn from_crate(archive: &[u8]) -> io::Result<Self> {
        let mut tree = Self::default();
        for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
            let mut entry = entry?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            if let (true, Some((_package, path))) =
                (entry.header().entry_type().is_file(), path.split_once('/'))
            {
                let mut contents = Vec::new();
                entry.read_to_end(&mut contents)?;
                tree.insert(path, contents);
            }
        }
        Ok(tree)
    }

    /// The contents of a file, if it exists and is text.
    pub fn text(&self, path: &str) -> Option<&str> {
        std::str::from_utf8(self.0.get(path)?).ok()
    }

    /// Adds or replaces a file.
    pub fn insert(&mut self, path: impl Into<String>, contents: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), contents.into());
    }

    /// Every path and its contents, sorted by path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0
            .iter()
            .map(|(path, contents)| (path.as_str(), contents.as_slice()))
    }

    /// Writes the files under `directory`. Those that are already right keep their timestamps.
    pub fn write(&self, directory: &Path) -> Result<(), Error> {
        for (path, contents) in self.files() {
            let path = directory.join(path);
            if fs::read(&path).is_ok_and(|old| old == contents) {
                continue;
            }
            let parent = path.parent().unwrap_or(directory);
            fs::create_dir_all(parent).map_err(Error::io(parent))?;
            fs::write(&path, contents).map_err(Error::io(&path))?;
        }
        Ok(())
    }
}

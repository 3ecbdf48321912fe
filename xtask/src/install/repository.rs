//! The working tree as a git repository that applications can depend on.

use std::{fs, path::PathBuf, process::Command};

use anyhow::Result;
use wgpu_hal_assemble::Tree;

use crate::{
    app::{self, Source},
    process::Run,
    workspace,
};

/// One commit that holds the working tree.
pub struct Repository {
    /// The commit's files.
    pub files: Tree,
    directory: PathBuf,
}

impl Repository {
    /// Commits the working tree. The same files give the same commit, so builds are reused.
    pub fn snapshot() -> Result<Self> {
        let directory = copy(&workspace::files(workspace::root())?, "repository")?;
        Self::commit(directory)
    }

    /// Another repository, in which one fork is made from that release of `wgpu-hal`.
    pub fn bumped_to(&self, version: &str) -> Result<Self> {
        let directory = copy(&self.files, "bumped repository")?;
        let mut xtask = Command::new(std::env::current_exe()?);
        (xtask.args(["bump", version]).current_dir(&directory)).succeeds()?;
        Self::commit(directory)
    }

    fn commit(directory: PathBuf) -> Result<Self> {
        let files = workspace::files(&directory)?;
        for arguments in [
            &["init"][..],
            &["add", "--all"],
            &["commit", "--message", "Snapshot"],
        ] {
            let mut git = Command::new("git");
            git.args(arguments)
                .current_dir(&directory)
                .env("GIT_CONFIG_GLOBAL", "/dev/null");
            // A git hook that runs this command would otherwise lend it the real repository.
            git.env("GIT_DIR", ".git")
                .env("GIT_WORK_TREE", ".")
                .env_remove("GIT_INDEX_FILE");
            for role in ["AUTHOR", "COMMITTER"] {
                git.env(format!("GIT_{role}_NAME"), "xtask")
                    .env(format!("GIT_{role}_EMAIL"), "xtask@example.invalid")
                    .env(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
            }
            git.succeeds()?;
        }
        Ok(Self { files, directory })
    }

    /// Its `file:` URL.
    pub fn url(&self) -> String {
        format!("file://{}", self.directory.display())
    }

    /// The repository as a source of the fork and the shim.
    pub fn source(&self) -> Source {
        Source::Git(self.url())
    }
}

/// Makes `files` the whole of the scratch folder of that name.
fn copy(files: &Tree, name: &str) -> Result<PathBuf> {
    let directory = app::scratch().join(name);
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    files.write(&directory)?;
    Ok(directory)
}

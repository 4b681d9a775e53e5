//! Moves a user's file out of the way, and puts it back even if the runner is interrupted.

use super::interrupt::live;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The file is back in its place when this is dropped. After SIGKILL it keeps its other name.
pub struct SetAside(PathBuf);

fn other_name(path: &Path) -> PathBuf {
    path.with_added_extension(format!("before-runner-{}", std::process::id()))
}

impl SetAside {
    pub fn new(path: &Path) -> io::Result<Self> {
        let mut live = live();
        fs::rename(path, other_name(path))?;
        live.set_aside.push(path.to_owned());
        Ok(Self(path.to_owned()))
    }
}

pub(super) fn put_back(path: &Path) {
    let _ = fs::rename(other_name(path), path);
}

impl Drop for SetAside {
    fn drop(&mut self) {
        let mut live = live();
        put_back(&self.0);
        live.set_aside.retain(|path| *path != self.0);
    }
}

//! Finds the project that a directory belongs to, by the files of its build tool.
//!
//! Whether those files are valid is left to the tool.

use crate::model::{Error, Result};
use std::path::{Path, PathBuf};
use strum::{Display, VariantArray};

/// A build tool whose tests the runner can list and run. Where a directory has the files of
/// several, the first here is taken, since a Cargo or Go project often wraps a CMake one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
#[value(rename_all = "lowercase")]
pub enum BuildTool {
    Cargo,
    Go,
    CMake,
}

impl BuildTool {
    /// The files by which a project of this tool is known, or that of any.
    pub fn files(tool: Option<Self>) -> &'static str {
        match tool {
            Some(Self::Cargo) => "Cargo.toml",
            Some(Self::Go) => "go.mod",
            Some(Self::CMake) => "CMakeLists.txt",
            None => "Cargo.toml, go.mod or CMakeLists.txt",
        }
    }

    fn has_project_in(self, directory: &Path) -> bool {
        let has = |file| directory.join(file).is_file();
        match self {
            Self::Cargo => has("Cargo.toml"),
            Self::Go => has("go.mod") || has("go.work"),
            Self::CMake => has("CMakeLists.txt"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    pub tool: BuildTool,
    /// Where the tool is started. Like `root`, it is absolute and has no links.
    pub directory: PathBuf,
    /// The outermost directory with the tool's file, such as that of a Cargo workspace.
    pub root: PathBuf,
    /// Other tools that have a project in the same directory.
    pub others: Vec<BuildTool>,
}

impl Project {
    pub fn name(&self) -> String {
        self.directory.file_name().map_or("/".to_owned(), |name| name.display().to_string())
    }

    /// The nearest project in or above `start`, within its repository. `start` may be the tool's
    /// own file, such as `Cargo.toml`.
    pub fn find(start: &Path, wanted: Option<BuildTool>) -> Result<Option<Self>> {
        let mut start = (start.canonicalize())
            .map_err(|cause| Error::io(format_args!("read {}", start.display()), cause))?;
        let mut wanted = wanted;
        if start.is_file() {
            wanted = wanted.or(match start.file_name().and_then(|name| name.to_str()) {
                Some("Cargo.toml") => Some(BuildTool::Cargo),
                Some("go.mod" | "go.work") => Some(BuildTool::Go),
                Some("CMakeLists.txt") => Some(BuildTool::CMake),
                _ => None,
            });
            start.pop();
        }
        let mut above = Vec::from_iter(start.ancestors());
        let repository = above.iter().position(|directory| directory.join(".git").exists());
        above.truncate(repository.map_or(usize::MAX, |place| place + 1));
        let tools_in = |directory: &Path| {
            let tools = BuildTool::VARIANTS.iter().copied();
            let tools = tools.filter(|&tool| wanted.is_none_or(|wanted| wanted == tool));
            Vec::from_iter(tools.filter(|tool| tool.has_project_in(directory)))
        };
        let Some(nearest) = above.iter().find(|directory| !tools_in(directory).is_empty()) else {
            return Ok(None);
        };
        let mut others = tools_in(nearest);
        let tool = others.remove(0);
        let mut own = above.iter().copied().filter(|directory| tool.has_project_in(directory));
        let root = own.clone().next_back().unwrap_or(nearest);
        let directory = match tool {
            BuildTool::Cargo | BuildTool::Go => &start,
            BuildTool::CMake => own.find(|directory| configures_alone(directory)).unwrap_or(root),
        };
        Ok(Some(Self { tool, directory: directory.to_owned(), root: root.to_owned(), others }))
    }
}

/// Most `CMakeLists.txt` files are parts of the one above them, and state no version of their own.
fn configures_alone(directory: &Path) -> bool {
    let text = std::fs::read(directory.join("CMakeLists.txt")).unwrap_or_default();
    memchr::memmem::find(&text.to_ascii_lowercase(), b"cmake_minimum_required").is_some()
}

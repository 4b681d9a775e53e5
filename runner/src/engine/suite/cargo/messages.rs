//! What Cargo says of a build, under `--message-format json`.

use crate::engine::suite::terms::Title;
use crate::target::Target;
use serde::Deserialize;
use std::path::PathBuf;

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub(super) enum Message {
    CompilerArtifact(Artifact),
    BuildFinished {
        success: bool,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct Artifact {
    package_id: String,
    pub target: CargoTarget,
    pub executable: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(super) struct CargoTarget {
    kind: Vec<String>,
    pub name: String,
    pub src_path: String,
    pub doctest: bool,
}

impl Artifact {
    /// An id ends with `#NAME@VERSION`, or with `/NAME#VERSION`.
    pub fn package(&self) -> &str {
        let (source, end) = self.package_id.rsplit_once('#').unwrap_or((&self.package_id, ""));
        end.split_once('@').map_or(source.rsplit('/').next().unwrap_or(source), |(name, _)| name)
    }

    /// A procedural macro is the host's code, so only the host's own target has its tests.
    pub fn is_for(&self, target: &Target) -> bool {
        self.target.kind != ["proc-macro"] || target.is_hosts_platform() && target.is_base_level()
    }

    pub fn title(&self) -> Title {
        let (package, name) = (self.package(), &self.target.name);
        let (set, option) = match &*self.target.kind[0] {
            kind @ ("test" | "bin" | "example" | "bench") => {
                (format!("{package}/{kind}/{name}"), format!("--{kind} {name}"))
            }
            _ => (package.to_owned(), "--lib".to_owned()),
        };
        Title { set, command: format!("cargo test -p {package} {option}") }
    }
}

//! The GitHub Actions workflow that `init` writes.

use super::origin::Origin;
use crate::build::toolchain::{Language, install_script};
use crate::load::{BuildTool, Project};
use crate::target::Selected;
use std::path::Path;

const INSTALL_RELEASE: &str = include_str!("../../../../ci/install-release");

/// Where that script puts the runner's `bin`.
const HOME: &str = ".runner";

pub struct Workflow<'a> {
    pub origin: &'a Origin,
    /// The value of `--targets`, and what it selects.
    pub targets: (&'a str, &'a [Selected]),
    /// Without one, it runs the sets.
    pub project: Option<&'a Project>,
    /// The end of the runner's command, quoted for the shell.
    pub last_words: &'a str,
    /// Where the runner works, from the root of the repository.
    pub directory: &'a Path,
}

impl Workflow<'_> {
    pub fn text(&self) -> String {
        // The names of the cross compilers' packages hold for a machine like this one.
        let machine = match std::env::consts::ARCH {
            "x86_64" => "ubuntu-24.04",
            "aarch64" => "ubuntu-24.04-arm",
            _ => "self-hosted",
        };
        let steps =
            [self.go(), self.toolchains(), self.runner(), self.cache(), self.run()].concat();
        include_str!("workflow.yml").replacen("MACHINE", machine, 1).replacen(
            "      # STEPS\n",
            &steps,
            1,
        )
    }

    /// A crate builds C or C++ through `cc`, and Go through cgo.
    fn languages(&self) -> &'static [Language] {
        let Some(project) = self.project else { return &[] };
        let lock = || std::fs::read_to_string(project.root.join("Cargo.lock"));
        match project.tool {
            BuildTool::Cargo if lock().is_ok_and(|lock| !lock.contains("name = \"cc\"")) => {
                &[Language::Rust]
            }
            BuildTool::Cargo => &[Language::Rust, Language::C, Language::Cxx],
            BuildTool::Go => &[Language::C],
            BuildTool::CMake => &[Language::C, Language::Cxx],
        }
    }

    pub fn install_script(&self) -> String {
        install_script(self.targets.1.iter().map(|it| &*it.target), self.languages())
    }

    fn go(&self) -> String {
        let Some(project) = self.project.filter(|it| it.tool == BuildTool::Go) else {
            return String::new();
        };
        // The runner may work in a package below the module.
        let above = project.directory.ancestors().zip(self.directory.ancestors());
        let mut files = above
            .flat_map(|(real, own)| ["go.mod", "go.work"].map(|it| (real.join(it), own.join(it))));
        let file = files.find(|(real, _)| real.exists()).map_or("go.mod".into(), |(_, own)| own);
        let file = quoted(&file.to_string_lossy());
        format!(
            "      - uses: actions/setup-go@v6\n        with:\n          go-version-file: {file}\n"
        )
    }

    /// In the project's directory, rustup adds targets to the toolchain that the project asks for.
    fn toolchains(&self) -> String {
        let hint = "# Program sets need compilers too: `runner toolchains --languages c` prints the lines.\n";
        let hint = if self.project.is_none() { hint } else { "" };
        step(
            "Install QEMU and the compilers",
            &self.place(),
            &(hint.to_owned() + &self.install_script()),
        )
    }

    fn runner(&self) -> String {
        const NAME: &str = "Install the runner";
        match self.origin {
            Origin::Archive { url, sha256 } => {
                let sum = sha256.iter().map(|sum| format!("          SHA256: {}\n", quoted(sum)));
                let keys = format!(
                    "        env:\n          ARCHIVE: {}\n{}",
                    quoted(url),
                    String::from_iter(sum)
                );
                let lines = INSTALL_RELEASE.split_inclusive('\n').filter(|it| !it.starts_with('#'));
                step(NAME, &keys, &String::from_iter(lines))
            }
            Origin::Git { url, revision } => {
                let (rust, name) = (env!("CARGO_PKG_RUST_VERSION"), env!("CARGO_PKG_NAME"));
                let (pin, cache) = revision.as_ref().map_or_else(Default::default, |revision| {
                    (
                        format!(" --rev {revision}"),
                        cache(&[&format!("~/{HOME}")], &format!("runner-{revision}"), None),
                    )
                });
                // Cargo builds nothing if the cache has brought that revision back.
                cache
                    + &step(
                        NAME,
                        "",
                        &format!(
                            "rustup toolchain install {rust} --profile minimal --no-self-update\n\
                     cargo +{rust} install --locked --git {url}{pin} --root \"$HOME/{HOME}\" {name}\n\
                     echo \"$HOME/{HOME}/bin\" >>\"$GITHUB_PATH\"\n"
                        ),
                    )
            }
        }
    }

    /// `setup-go` keeps Go's own.
    fn cache(&self) -> String {
        let is_cargo = self.project.is_some_and(|project| project.tool == BuildTool::Cargo);
        let paths = ["~/.cache/conformance-runner", "~/.cargo/registry", "~/.cargo/git"];
        cache(
            &paths[..if is_cargo { 3 } else { 1 }],
            "conformance-${{ github.sha }}",
            Some("conformance-"),
        )
    }

    fn run(&self) -> String {
        let (name, command) = match self.project {
            Some(_) => ("Run the tests on each target", "test"),
            None => ("Run the sets", "matrix"),
        };
        let targets = inert(&list_as_word(self.targets.0));
        step(
            name,
            &self.place(),
            &format!(
                "runner {command} --targets {targets} --markdown \"$GITHUB_STEP_SUMMARY\" \\\n  \
             --junit \"$RUNNER_TEMP/reports/report.xml\" --html \"$RUNNER_TEMP/reports/report.html\"{}\n",
                inert(self.last_words)
            ),
        )
    }

    fn place(&self) -> String {
        match &*self.directory.to_string_lossy() {
            "" => String::new(),
            directory => format!("        working-directory: {}\n", quoted(directory)),
        }
    }
}

/// A value of `--targets` in a shell line. Its commas alone need no quotes.
pub fn list_as_word(list: &str) -> String {
    match list.chars().all(|c| c.is_ascii_alphanumeric() || ",-_./".contains(c)) {
        true => list.to_owned(),
        false => shlex::try_quote(list).expect("an argument has no NUL").into_owned(),
    }
}

/// `keys` are whole lines of the step.
fn step(name: &str, keys: &str, script: &str) -> String {
    let script = String::from_iter(script.lines().map(|line| format!("          {line}\n")));
    format!("      - name: {name}\n{keys}        run: |\n{script}")
}

/// With no entry under `key`, the newest whose key starts with `fallback` is taken.
fn cache(paths: &[&str], key: &str, fallback: Option<&str>) -> String {
    const MACHINE: &str = "${{ runner.arch }}";
    let paths = String::from_iter(paths.iter().map(|path| format!("            {path}\n")));
    let fallback = fallback.map(|start| format!("          restore-keys: {MACHINE}-{start}\n"));
    format!(
        "      - uses: actions/cache@v4\n        with:\n          path: |\n{paths}          key: {MACHINE}-{key}\n{}",
        fallback.unwrap_or_default()
    )
}

/// Text that GitHub does not take for an expression.
fn inert(text: &str) -> String {
    text.replace("${{", "${{ '${{' }}")
}

/// A JSON string is a YAML one.
fn quoted(text: &str) -> String {
    serde_json::Value::from(inert(text)).to_string()
}

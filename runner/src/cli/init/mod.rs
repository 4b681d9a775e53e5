//! `runner init`

mod origin;
mod workflow;

use super::options::TargetList;
use super::schema::File;
use crate::load::Project;
use crate::model::{Error, Result, Status};
use crate::process::uninterrupted;
use crate::report::terminal;
use origin::Origin;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use workflow::Workflow;

const WORKFLOW: &str = ".github/workflows/conformance.yml";

const NO_ORIGIN: &str = "this binary does not know where it came from, so no workflow was written. Say where CI can install it from, by adding one of these to the command:
    --from https://HOST/OWNER/runner#COMMIT    a Git repository
    --from https://HOST/PATH/NAME.tar.gz       a release archive";

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's directory
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    /// Arguments for the project's tool, as for `runner test`
    #[arg(last = true, value_name = "ARGS", conflicts_with = "sets")]
    args: Vec<String>,
    /// Where the workflow installs the runner from: a Git URL[#REVISION] or a release archive[#SHA256]
    /// [default: where this binary came from]
    #[arg(long, value_name = "URL")]
    from: Option<Origin>,
    #[command(flatten)]
    targets: TargetList,
    /// Have the workflow fail only on what is newly wrong since this record, which you commit
    #[arg(long, value_name = "RECORD")]
    baseline: Vec<PathBuf>,
    /// Have it leave out what these tests print, as for `runner test`
    #[arg(long, value_name = "TEXT", conflicts_with = "sets")]
    ignore_output: Vec<String>,
    /// Write a starter set and run the sets, even in a Cargo, Go or CMake project
    #[arg(long)]
    sets: bool,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let directory = &arguments.directory;
    let (list, targets) = (arguments.targets.list(), arguments.targets.select()?);
    let origin = arguments.origin()?;
    let is_looked_for = directory.is_dir() && !arguments.sets;
    let project = if is_looked_for { Project::find(directory, None)? } else { None };
    match &project {
        Some(project) => {
            terminal::emit(&format!(
                "found a {} project in {}\n",
                project.tool,
                shown(&project.directory)
            ))?;
        }
        None if !arguments.args.is_empty() || !arguments.ignore_output.is_empty() => {
            return Err(Error::new(format!(
                "--ignore-output and the arguments after `--` are for a Cargo, Go or CMake project, and there is none in or above {}",
                directory.display()
            )));
        }
        None => {
            write(&directory.join("cases/starter.yaml"), include_str!("starter.yaml"))?;
            write(&directory.join("cases/set.schema.json"), &File::Set.schema())?;
        }
    }

    let real = directory.canonicalize();
    let real =
        real.map_err(|cause| Error::io(format_args!("read {}", directory.display()), cause))?;
    let works_in = project.as_ref().map_or(&real, |project| &project.directory);
    // GitHub looks for workflows at the root of a repository alone.
    let repository = works_in.ancestors().find(|above| above.join(".git").exists());
    let root = repository.unwrap_or(works_in);
    let last_words = arguments.last_words(works_in)?;
    let (file, mut notes) = (root.join(WORKFLOW), Vec::new());
    match &origin {
        Some(origin) => {
            let directory = works_in.strip_prefix(root).expect("it is an ancestor");
            let workflow = Workflow {
                origin,
                targets: (&list, &targets),
                project: project.as_ref(),
                last_words: &last_words,
                directory,
            };
            write(&file, &workflow.text())?;
            notes.extend(matches!(origin, Origin::Git { revision: None, .. }).then_some(
                "the workflow builds the newest commit each time. To pin and cache one, give --from URL#COMMIT",
            ));
            notes.extend(workflow.install_script().contains("--add-architecture").then_some(
                "a target needs packages of another architecture. Ubuntu has those at ports.ubuntu.com, so add that source to the workflow, or run it on Debian",
            ));
        }
        None if file.exists() => write(&file, "")?,
        None if project.is_some() => return Err(Error::new(NO_ORIGIN)),
        None => notes.push(NO_ORIGIN),
    }
    let notes = String::from_iter(notes.iter().map(|note| format!("\nnote: {note}\n")));
    let place =
        if directory == "." { String::new() } else { format!(" in {}", directory.display()) };
    let command = if project.is_some() { "test" } else { "matrix" };
    let list = workflow::list_as_word(&list);
    terminal::emit(&format!(
        "{notes}\nNext{place}: runner {command} --targets {list}{last_words}\n"
    ))
    .map(|()| Status::Pass)
}

impl Arguments {
    /// How the command ends that is run in `directory`.
    fn last_words(&self, directory: &Path) -> Result<String> {
        let mut words = Vec::new();
        for record in &self.baseline {
            let name = record.display();
            let real = record
                .canonicalize()
                .map_err(|cause| Error::io(format_args!("read {name}"), cause))?;
            let outside = |_| {
                Error::new(format!("CI would not have {name}; move it into {}", shown(directory)))
            };
            let inside = real.strip_prefix(directory).map_err(outside)?;
            words.extend(["--baseline".to_owned(), inside.display().to_string()]);
        }
        words.extend(
            self.ignore_output.iter().flat_map(|it| ["--ignore-output".into(), it.clone()]),
        );
        words.extend((!self.args.is_empty()).then(|| "--".to_owned()));
        let quoted =
            |word: &String| shlex::try_quote(word).expect("an argument has no NUL").into_owned();
        Ok(words.iter().chain(&self.args).map(|word| format!(" {}", quoted(word))).collect())
    }

    fn origin(&self) -> Result<Option<Origin>> {
        let (own, host) = (Origin::of_this_binary(), std::env::consts::ARCH);
        let Some(given) = self.from.clone() else { return Ok(own) };
        let is_foreign = |url: &str| {
            let name = url.rsplit('/').next().unwrap_or_default();
            name.contains("-unknown-linux-") && !name.contains(host)
        };
        match given {
            Origin::Archive { url, .. } if is_foreign(&url) => Err(Error::new(format!(
                "the workflow runs on {host}, as this machine does: give --from the archive for {host}"
            ))),
            _ => Ok(Some(given.pinned_like(own))),
        }
    }
}

/// From the working directory, if it lies within that.
fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let short = path.strip_prefix(here).or_else(|_| path.strip_prefix(".")).unwrap_or(path);
    if short == "" { ".".to_owned() } else { short.display().to_string() }
}

fn write(path: &Path, text: &str) -> Result<()> {
    let shown = shown(path);
    let is_new = uninterrupted(|| create(path, text))
        .map_err(|cause| Error::io(format_args!("write {shown}"), cause))?;
    terminal::emit(&match is_new {
        true => format!("wrote {shown}\n"),
        false => format!("kept  {shown}, which was there already\n"),
    })
}

/// `false` if anything has that name, even a link that leads nowhere.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    fs::create_dir_all(path.parent().expect("every file is in a directory"))?;
    let mut file = match fs::File::create_new(path) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        created => created?,
    };
    // The next `init` would keep half a file.
    file.write_all(text.as_bytes()).map(|()| true).inspect_err(|_| drop(fs::remove_file(path)))
}

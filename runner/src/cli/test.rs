//! `runner test`

use super::matrix::Common;
use super::options::Targets;
use crate::load::{BuildTool, Outputs, Project, Set, Suite};
use crate::matrix::Keep;
use crate::model::{Error, Result, Status};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The project, or a directory inside it [default: the current directory]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Arguments for `cargo test`, for `go test`, or for `cmake` and `ctest`
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<String>,
    /// The tool to use, where a directory has the files of several
    #[arg(long)]
    tool: Option<BuildTool>,
    /// Take only tests whose `set::name` contains TEXT; `=NAME` takes exactly that name
    #[arg(long = "filter", value_name = "TEXT")]
    filters: Vec<String>,
    /// Keep each target's test programs, and what their tests printed, in this directory
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    targets: Targets,
    /// Do not compare what these tests print; TEXT is read as for --filter
    #[arg(long, value_name = "TEXT", help_heading = "Judging")]
    ignore_output: Vec<String>,
    /// Compare no test's output, only whether it passes
    #[arg(long, help_heading = "Judging")]
    results_only: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { common, ignore_output, args, .. } = arguments;
    common.prepare(None)?;
    let mut settings = arguments.targets.settings()?;
    settings.selection.filters = arguments.filters.clone();
    settings.keep = arguments.keep.clone().map_or(Keep::Nothing, Keep::Files);
    common.apply(&mut settings)?;
    settings.rerun_options.extend(arguments.own_options());

    let outputs = if arguments.results_only {
        Outputs::Ignored
    } else {
        Outputs::ComparedBut(ignore_output.clone())
    };
    let test = Suite::new(arguments.project()?, args.clone(), outputs).into_test("", "");
    let set = Set { name: String::new(), path: None, about: String::new(), tests: vec![test] };
    common.run(vec![set], &settings, &Default::default())
}

impl Arguments {
    fn project(&self) -> Result<Project> {
        let start = self.directory.as_deref().unwrap_or(Path::new("."));
        Project::find(start, self.tool)?.ok_or_else(|| {
            let files = BuildTool::files(self.tool);
            let place = self.directory.as_ref().map_or("this directory".into(), |it| it.display().to_string());
            Error::new(format!(
                "there is no {files} in or above {place}. For any other kind of project, write a program set:\n\n{PROGRAM_SET}\nand run it with `runner matrix tests.yaml`. docs/programs.md has the rest"
            ))
        })
    }

    /// What a rerun command has to repeat, beside the options that it shares with `matrix`.
    fn own_options(&self) -> Vec<String> {
        let mut words = Vec::from_iter(self.tool.map(|tool| format!("--tool={tool}")));
        words.extend(self.ignore_output.iter().map(|filter| format!("--ignore-output={filter}")));
        words.extend(self.results_only.then(|| "--results-only".to_owned()));
        words.extend(self.directory.iter().map(|directory| directory.display().to_string()));
        words.extend((!self.args.is_empty()).then(|| "--".to_owned()));
        words.extend(self.args.iter().cloned());
        words
    }
}

const PROGRAM_SET: &str = "    programs:
      - name: tests
        build: make CC=\"$CC\" tests
        run: $RUN ./tests
";

//! `runner fuzz`, and the options that it shares with `enumerate`.

use super::options::{self, Limits, Output, Skips, Variants};
use super::rules::Rules;
use crate::judge::KnownPolicy;
use crate::load;
use crate::matrix::{self, Feedback, Settings};
use crate::model::{Error, Result, Status};
use crate::plan::Shard;
use crate::process::Bounds;
use crate::search::{self, Fuzz, Lang, Search};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// With neither `--count` nor `--time`: some seconds' worth.
const COUNT: u64 = 1_000;

/// A generated program runs for microseconds, and one that is miscompiled may never end.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Arguments {
    /// The language of the programs
    #[arg(long, default_value_t = Lang::Expr)]
    lang: Lang,
    /// The same seed and count give the same programs and findings
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Put one of these operations in every program
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    ops: Vec<String>,
    /// Make CLIF for these of Cranelift's rules only: FILE, FILE:LINE or FILE:FIRST-LAST
    #[arg(long, value_name = "LIST", value_delimiter = ',', conflicts_with = "ops")]
    aim: Vec<String>,
    #[command(flatten)]
    searching: Searching,
    #[command(flatten)]
    rules: Rules,
}

#[derive(clap::Args)]
pub struct Searching {
    /// Run this many programs, in all shards together [default for fuzz: 1000, unless --time]
    #[arg(long, value_name = "N")]
    count: Option<NonZeroU64>,
    /// Start no more programs after this long, which is a normal end
    #[arg(long, value_name = "TIME", value_parser = options::duration)]
    time: Option<Duration>,
    /// Run only one of N equal parts
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    variants: Variants,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    skips: Skips,
    /// Take the tests with `known` entries in this set, or directory of sets, as pinned faults too
    #[arg(long, value_name = "PATH", help_heading = "Judging")]
    known: Vec<PathBuf>,
    /// Report pinned faults as new
    #[arg(long, help_heading = "Judging")]
    no_known: bool,
    /// Write the findings and the counts to a record, for `runner compare`
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    record: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(clap::Args)]
pub struct Out {
    /// The directory for findings [default: findings]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Out {
    /// A directory that was named is made at once, so that a mistake shows before a long run.
    pub fn directory(&self) -> Result<&Path> {
        let Some(directory) = &self.out else { return Ok(Path::new("findings")) };
        let making =
            |cause| Error::io(format_args!("make the directory {}", directory.display()), cause);
        std::fs::create_dir_all(directory).map_err(making).map(|()| directory.as_path())
    }
}

impl Searching {
    pub fn resolve(&self, rules: Option<&Path>) -> Result<(Search, Settings)> {
        let out = self.out.directory().map(Path::to_owned);
        self.output.files.prepare_with(self.record.as_deref(), rules)?;
        let mut settings = matrix::for_compilers(self.variants.settings()?)?;
        settings.selection.shard = self.shard;
        settings.record = self.record.clone();
        self.skips.apply(&mut settings);
        settings.demands.is_recorded_shard =
            self.record.is_some() && self.shard.is_some_and(|shard| shard.of > 1);
        let mut pinned = Vec::new();
        if self.no_known {
            settings.known = KnownPolicy::Ignore;
        } else {
            pinned = load::pinned_faults()?;
        }
        if !self.known.is_empty() {
            pinned.extend(load::sets(&self.known)?);
        }
        let search = Search {
            count: self.count.map(NonZeroU64::get),
            time: self.time,
            out: out?,
            pinned,
            bounds: self.limits.bounds_over(Bounds { timeout: TIMEOUT, ..Bounds::default() }),
            feedback: Feedback::Progress,
        };
        Ok((search, settings))
    }
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let rules = &arguments.rules;
    let (mut search, mut settings) = arguments.searching.resolve(rules.file.as_deref())?;
    if arguments.lang != Lang::Clif && rules.file.is_some() {
        return Err(Error::new("--rules counts in CLIF functions: add `--lang clif`"));
    }
    rules.apply(&mut settings)?;
    if search.time.is_none() {
        search.count.get_or_insert(COUNT);
    }
    let ops = arguments.ops.iter().map(|op| op.trim().to_owned()).collect();
    let aim = arguments.aim.iter().map(|place| place.trim().to_owned()).collect();
    let fuzz = Fuzz { lang: arguments.lang, seed: arguments.seed, ops, aim };
    let mut summary = search::fuzz(&fuzz, &search, &settings)?;
    let mut fields = summary.fields();
    fields.insert("lang".to_owned(), fuzz.lang.to_string().into());
    fields.insert("seed".to_owned(), fuzz.seed.into());
    let written = rules.deliver(&settings, &mut summary.verdict, &mut fields);
    written.and(arguments.searching.output.deliver(&summary.verdict, fields))
}

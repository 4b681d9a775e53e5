//! Compares what a program printed in several runs, and on machines that only gave us its text.

use super::Matched;
use super::runs::{Run, unique};
use crate::judge::hidden::{Aside, Asides};
use crate::judge::lines::{self, Cases, Comparison, Origin, Output, Side, Spool};
use crate::judge::{Judge, TestId};
use crate::load::{Sort, line_pattern};
use crate::model::{Cell, Error, Format, Host, Result, Site, TestInfo, Variant};
use crate::process::Scratch;
use crate::record::{Entry, Printed};
use regex::bytes::Regex;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Plain outputs, each with its name as a target.
pub(super) struct Captured(Vec<(String, PathBuf)>);

impl Captured {
    pub fn name(files: Vec<PathBuf>, targets: &mut Vec<String>) -> Self {
        let named = |path: PathBuf| {
            (unique(path.file_stem().unwrap_or_default().to_string_lossy().into(), targets), path)
        };
        Self(files.into_iter().map(named).collect())
    }

    pub fn targets(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, _)| name.clone())
    }

    /// The place of the test whose output they are. Without records, it is one of their own.
    pub fn host(&self, tests: &mut Vec<Matched>, alone: bool) -> Result<Option<usize>> {
        let Some((_, first)) = self.0.first() else { return Ok(None) };
        if alone {
            let (set, name) = ("captured".to_owned(), "output".to_owned());
            let info = TestInfo {
                set,
                name,
                location: None,
                code: String::new(),
                inputs: Vec::new(),
                format: Format::Text,
                cases: None,
                known: Vec::new(),
            };
            tests.push(Matched { info, sort: Sort::Program, places: Vec::new() });
        }
        let programs =
            Vec::from_iter((0..tests.len()).filter(|&place| tests[place].sort == Sort::Program));
        match programs[..] {
            [only] => Ok(Some(only)),
            [] => Err(Error::new(format!(
                "{} is not a record, and the records hold no program whose output it could be",
                first.display()
            ))),
            _ => {
                let names = Vec::from_iter(
                    programs.iter().take(10).map(|&place| tests[place].info.name.as_str()),
                );
                Err(Error::new(format!(
                    "say with --filter which program printed {}: {}",
                    first.display(),
                    names.join(", ")
                )))
            }
        }
    }
}

fn unusable(cause: io::Error) -> Error {
    Error::io("unpack a program's output into the temporary directory", cause)
}

/// Unpacks what one run recorded of a program into `directory`, and passes its doubts on.
/// What its variants gave beside their outputs goes to `asides`.
fn unpack(
    judge: &Judge,
    test: TestId,
    (run, at): (&Run, usize),
    directory: &Path,
    asides: &mut Vec<Aside>,
) -> Result<Option<Printed>> {
    std::fs::create_dir(directory).map_err(unusable)?;
    // A name from a record is never used as a path.
    let place = |name: &Path| {
        directory.join(blake3::hash(name.as_os_str().as_encoded_bytes()).to_hex().as_str())
    };
    let mut found = None;
    for (record, chunk) in run.chunks(at) {
        match record.entry(chunk)? {
            Entry::Bytes(name, bytes) => {
                let file = File::options().append(true).create(true).open(place(&name));
                file.and_then(|mut file| file.write_all(&bytes)).map_err(unusable)?;
            }
            Entry::Printed(mut printed) => {
                printed.paths_mut().into_iter().for_each(|path| *path = place(path));
                printed.sides.iter_mut().try_for_each(|(variant, _)| run.rename(variant))?;
                found = Some(printed);
            }
            Entry::Doubt { target, why } => run.doubt(judge, test, target, why)?,
            Entry::Asides(own) => {
                for aside in own {
                    asides.push(Aside { target: run.target(&aside.target)?.clone(), ..aside });
                }
            }
            _ => {}
        }
    }
    Ok(found)
}

/// Reads captured text as the test would have read it from the program.
fn capture(
    name: &str,
    from: &Path,
    to: PathBuf,
    pattern: Option<&Regex>,
) -> io::Result<(Variant, Side)> {
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(File::open(from)?);
    let (mut text, mut spool) =
        (BufReader::with_capacity(1 << 16, decoded), Spool::create(&to, pattern, None)?);
    while let bytes @ [_, ..] = text.fill_buf()? {
        let length = bytes.len();
        spool.push(bytes)?;
        text.consume(length);
    }
    spool.finish()?;
    Ok(as_side(name, from, to))
}

/// The text in `lines`, which came from the file `from`, as the output of a target.
fn as_side(name: &str, from: &Path, lines: PathBuf) -> (Variant, Side) {
    let [target, level, isa] = [name; 3].map(String::from);
    let host = Host::Command(format!("captured in {}", from.display()));
    let site = Arc::new(Site {
        target,
        level,
        isa,
        host,
        compiler: None,
        compiler_version: String::new(),
    });
    let first = Output {
        lines,
        origin: Origin::Captured,
        files: Vec::new(),
        ending: None,
        notes: Vec::new(),
    };
    (Variant { site, arm: None, opt: None, detail: None }, Side::Ran { first, again: None })
}

pub(super) fn judge(
    judge: &Judge,
    test: TestId,
    sources: &[(&Run, usize)],
    captured: Option<&Captured>,
) -> Result<()> {
    let scratch = Scratch::new()?;
    let mut all = Printed::default();
    let (mut tolerances, mut claims, mut asides) = (Vec::new(), Vec::new(), Vec::new());
    // The first record's claim and tolerance are the ones that hold.
    for (number, &source) in sources.iter().enumerate().rev() {
        if let Some(mut printed) =
            unpack(judge, test, source, &scratch.path().join(number.to_string()), &mut asides)?
        {
            tolerances.push(printed.tolerance);
            claims.extend(printed.claim.iter().map(|(lines, _)| lines.clone()));
            printed.sides.append(&mut all.sides);
            all = Printed { claim: printed.claim.or(all.claim), ..printed };
        }
    }
    let pattern = all
        .pattern
        .as_deref()
        .map(line_pattern)
        .transpose()
        .map_err(|cause| Error::new(format!("a recorded `lines` is not valid: {cause}")))?;
    for (number, (name, path)) in captured.iter().flat_map(|captured| &captured.0).enumerate() {
        let side =
            capture(name, path, scratch.path().join(format!("captured{number}")), pattern.as_ref());
        all.sides
            .push(side.map_err(|cause| Error::io(format_args!("read {}", path.display()), cause))?);
    }
    let claim = all.claim.as_ref().map(|(lines, ending)| (lines.as_path(), ending));
    let comparison =
        Comparison { sides: &all.sides, claim, files: &all.files, tolerance: all.tolerance };
    let Some(compared) = lines::judge(judge, test, &comparison, &mut |_, _| {})? else {
        return Ok(());
    };
    let doubt = |why: &str| judge.doubt(test, None, why.to_owned());
    let asides = Asides::new(asides.iter().rev().collect());
    asides.lost_difference().or_else(|| asides.unlike_endings()).iter().for_each(|why| doubt(why));
    if compared.tolerated > 0 && tolerances.iter().any(|own| *own != all.tolerance) {
        doubt("it passes by a tolerance that not every record has. Record each with the same set");
    }
    if claims.len() > 1 && !are_alike(&claims, &comparison)? {
        doubt("its claim printed other lines in one record than in another");
    }
    Ok(())
}

/// Whether each of `claims` says what the comparison's own claim does.
fn are_alike(claims: &[PathBuf], comparison: &Comparison) -> Result<bool> {
    let sides = Vec::from_iter(claims.iter().map(|lines| as_side("claim", lines, lines.clone())));
    let mut alike = true;
    lines::compare(&Comparison { sides: &sides, files: &[], ..*comparison }, &mut |cases| {
        let Cases::Listed(table) = cases else { return };
        let panel = &table.panels[0];
        let mut cells = panel.columns.iter().flat_map(|it| it.cells.iter().zip(&panel.claims));
        alike &=
            cells.all(|(cell, claim)| Some(cell) == claim.computed.clone().map(Cell::Ran).as_ref());
    })?;
    Ok(alike)
}

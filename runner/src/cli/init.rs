//! `runner init`

use super::schema::File;
use crate::model::{Error, Result, Status};
use crate::process::uninterrupted;
use crate::report::terminal;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The root of the project
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: &Arguments) -> Result<Status> {
    let schema = File::Set.schema();
    let files = [
        ("cases/starter.yaml", include_str!("templates/starter.yaml")),
        ("cases/set.schema.json", &schema),
        (".github/workflows/conformance.yml", include_str!("templates/workflow.yml")),
    ];
    let is_here = folder == Path::new(".");
    for (name, text) in files {
        let path = if is_here { name.into() } else { folder.join(name) };
        let shown = path.display();
        let is_new = uninterrupted(|| create(&path, text))
            .map_err(|cause| Error::io(format_args!("write {shown}"), cause))?;
        terminal::emit(&match is_new {
            true => format!("wrote {shown}\n"),
            false => format!("kept  {shown}, which was there already\n"),
        })?;
    }
    let place = if is_here { String::new() } else { format!(" in {}", folder.display()) };
    terminal::emit(&format!("\nNext{place}: runner matrix\n")).map(|()| Status::Pass)
}

/// `false` if anything has that name, even a link that leads nowhere.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    fs::create_dir_all(path.parent().expect("every file is in a folder"))?;
    let mut file = match fs::File::create_new(path) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        created => created?,
    };
    // The next `init` would keep half a file.
    file.write_all(text.as_bytes()).map(|()| true).inspect_err(|_| drop(fs::remove_file(path)))
}

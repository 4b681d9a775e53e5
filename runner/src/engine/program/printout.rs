//! Keeps what `--explain` needs of each variant's output, whose files go when the test is judged.

use crate::judge::lines::Side;
use crate::model::{Printout, Result, Variant};
use std::path::PathBuf;
use std::sync::Arc;

/// A larger image would make a page that is slow to open.
const PICTURE_BYTES: u64 = 4 << 20;

/// `outputs` are the names of the output files. A variant that changed between runs is left out.
pub(super) fn of_steady(sides: &[(Variant, Side)], outputs: &[String]) -> Result<Vec<Printout>> {
    let mut steady = Vec::new();
    for (variant, side) in sides {
        if let Side::Ran { first, again: None } = side {
            let pictures = outputs.iter().zip(&first.files).filter_map(picture).collect();
            steady.push(Printout { variant: variant.clone(), digest: first.digest()?, pictures });
        }
    }
    Ok(steady)
}

fn picture((name, file): (&String, &Option<PathBuf>)) -> Option<(String, Arc<[u8]>)> {
    let file =
        file.as_ref().filter(|it| it.metadata().is_ok_and(|it| it.len() <= PICTURE_BYTES))?;
    let bytes = std::fs::read(file).ok().filter(|bytes| bytes.starts_with(b"\x89PNG"))?;
    Some((name.clone(), bytes.into()))
}

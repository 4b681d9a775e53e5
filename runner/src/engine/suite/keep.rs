//! `--keep`: each unit's programs, and what its tests printed.

use super::session::{Session, Units};
use crate::engine::{Keep, file_name};
use crate::model::{Error, Result};

pub(super) fn files(session: &Session, units: &Units) -> Result<()> {
    let keep @ Keep::Files(_) = &session.settings.keep else { return Ok(()) };
    for piece in units.values().flatten() {
        let side = &session.sides[piece.side];
        let Some(place) = &side.place else { continue };
        let mut text = String::new();
        for (test, tried) in &piece.state().tests {
            let output = tried.first.output.iter().chain(&tried.first.notes);
            let lines =
                String::from_iter(output.flat_map(|it| it.lines()).flat_map(|it| [it, "\n"]));
            text.extend((!lines.is_empty()).then(|| format!("---- {test}\n{lines}")));
        }
        let output = place.notes.path().join("output.txt");
        std::fs::write(&output, text)
            .map_err(|cause| Error::io("write to the temporary directory", cause))?;
        let set = session.suite.set_name(&piece.unit.title().set);
        let name =
            [Some(&*set), side.variant.detail.as_deref()].into_iter().flatten().map(file_name);
        let files = [piece.unit.programs(), vec![output]].concat();
        keep.program(&side.variant.site.target, &Vec::from_iter(name).join("."), &files)?;
    }
    Ok(())
}

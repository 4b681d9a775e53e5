//! What `--explain` found, as the page's script wants it.

use crate::model::{Cause, Explanation, Pictures, Place};
use crate::report::causes::{self, PLACES_SHOWN};
use crate::report::text::clean;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

/// With `brief`, the pictures are left out.
pub fn of(explanation: &Explanation, brief: bool) -> Value {
    let notes = explanation.notes.iter().map(|note| clean(note));
    let unknown = causes::unknown(explanation).map(|words| format!("The cause is {words}"));
    json!({
        "follows": causes::follows(explanation),
        "causes": Vec::from_iter(explanation.causes.iter().map(cause)),
        "notes": Vec::from_iter(unknown.into_iter().chain(notes)),
        "pictures": Vec::from_iter(explanation.pictures.iter().filter(|_| !brief).map(pictures)),
    })
}

fn cause(cause: &Cause) -> Value {
    json!({
        "headline": causes::headline(cause),
        "places": Vec::from_iter(cause.places.iter().take(PLACES_SHOWN).map(place)),
        "more": cause.places.len().saturating_sub(PLACES_SHOWN),
        "emulation": causes::emulation(cause),
        "fix": causes::fix(cause),
    })
}

fn place(place: &Place) -> Value {
    let source =
        place.source.iter().map(|(number, text)| (number, clean(&text.replace('\t', "    "))));
    json!({
        "at": causes::at(place),
        "line": place.line,
        "function": clean(&place.function),
        "source": Vec::from_iter(source),
        "inside": place.inside.as_deref().map(self::place),
    })
}

fn pictures(pictures: &Pictures) -> Value {
    let sides = pictures.sides.each_ref().map(|(name, png)| {
        (clean(name), format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)))
    });
    json!({ "file": clean(&pictures.file), "sides": sides })
}

//! What becomes of the IR, objects and binaries that a run builds.

use crate::engine::cranelift::codegen::{Listing, Listings, Object};
use crate::engine::cranelift::guest::Image;
use crate::model::{Error, Result};
use crate::target::Target;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Clone)]
pub enum Keep {
    Nothing,
    /// Under `TARGET/GUEST/` in this directory.
    Files(PathBuf),
    /// The text of each function, by the names of its target and its object.
    Listings(Arc<Mutex<Vec<(String, String, Listing)>>>),
}

/// A name that is safe as one part of a path, whatever a user called their test or target.
pub fn file_name(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "_-".contains(c) { c } else { '.' };
    let name: String = name.chars().map(safe).take(120).collect();
    let parts: Vec<_> = name.split('.').filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { "_".to_owned() } else { parts.join(".") }
}

impl Keep {
    pub(super) fn listings(&self) -> Listings {
        if let Self::Nothing = self { Listings::Omit } else { Listings::Keep }
    }

    /// Copies what a user's program was and left.
    pub(super) fn program(&self, target: &str, name: &str, files: &[PathBuf]) -> Result<()> {
        let Self::Files(root) = self else { return Ok(()) };
        let directory = root.join(file_name(target)).join(name);
        let copy = |file: &PathBuf| {
            fs::copy(file, directory.join(file.file_name().unwrap_or_default())).map(drop)
        };
        fs::create_dir_all(&directory).and_then(|()| files.iter().try_for_each(copy)).map_err(
            |cause| Error::io(format_args!("keep files in {}", directory.display()), cause),
        )
    }

    /// Keeps the files in another compiler's build directory.
    pub(super) fn build_directory(&self, target: &Target, name: &str, built: &Path) -> Result<()> {
        let Self::Files(root) = self else { return Ok(()) };
        let directory = root.join(file_name(&target.name)).join(file_name(name));
        let copy = || {
            fs::create_dir_all(&directory)?;
            for entry in fs::read_dir(built)? {
                let entry = entry?;
                if entry.file_type()?.is_file() {
                    fs::copy(entry.path(), directory.join(entry.file_name()))?;
                }
            }
            Ok(())
        };
        copy().map_err(|cause| {
            Error::io(format_args!("keep files in {}", directory.display()), cause)
        })
    }

    pub(super) fn guest(
        &self,
        target: &Target,
        name: &str,
        objects: &[Object],
        image: &Image,
    ) -> Result<()> {
        match self {
            Self::Nothing => Ok(()),
            Self::Listings(kept) => {
                let listings = objects.iter().flat_map(|object| {
                    object
                        .listings
                        .iter()
                        .map(|listing| (target.name.clone(), object.name.clone(), listing.clone()))
                });
                kept.lock().unwrap_or_else(PoisonError::into_inner).extend(listings);
                Ok(())
            }
            Self::Files(root) => {
                let directory = root.join(file_name(&target.name)).join(name);
                write(&directory, objects, image).map_err(|cause| {
                    Error::io(format_args!("keep files in {}", directory.display()), cause)
                })
            }
        }
    }
}

fn write(directory: &Path, objects: &[Object], image: &Image) -> std::io::Result<()> {
    fs::create_dir_all(directory)?;
    for (place, object) in objects.iter().enumerate() {
        let path = |extension| {
            directory.join(format!("{place:03}-{}.{extension}", file_name(&object.name)))
        };
        let text = |part: fn(&Listing) -> &str| {
            let each = object
                .listings
                .iter()
                .map(|listing| format!("; {}\n{}\n", listing.name, part(listing)));
            each.collect::<String>()
        };
        fs::write(path("o"), &object.bytes)?;
        fs::write(path("clif"), text(|listing| &listing.clif))?;
        fs::write(path("optimised.clif"), text(|listing| &listing.optimised))?;
        fs::write(path("s"), text(|listing| &listing.asm))?;
    }
    let guest = directory.join("guest");
    fs::write(&guest, image.bytes())?;
    fs::set_permissions(guest, PermissionsExt::from_mode(0o755))
}

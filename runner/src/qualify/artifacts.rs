//! Digests of what a child kept, and the first place at which two runs part.

use crate::model::{Error, Result};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Digest {
    bytes: u64,
    blake3: String,
}

/// By path from the directory of their run, or by a name in brackets where they are no file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Artifacts(BTreeMap<String, Digest>);

impl Artifacts {
    /// A run that built nothing has made no directory.
    pub fn under(directory: &Path) -> Result<Self> {
        let mut found = BTreeMap::new();
        let mut read = || {
            for entry in walkdir::WalkDir::new(directory).into_iter().filter(|_| directory.exists())
            {
                let entry = entry?;
                if entry.file_type().is_file() {
                    let mut hasher = blake3::Hasher::new();
                    hasher.update_reader(File::open(entry.path())?)?;
                    let path = entry.path().strip_prefix(directory).expect("the walk stays inside");
                    found.insert(path.display().to_string(), digest(&hasher));
                }
            }
            Ok(())
        };
        read().map_err(|cause| Error::io(format_args!("read {}", directory.display()), cause))?;
        Ok(Self(found))
    }

    pub fn add(&mut self, name: &str, bytes: &[u8]) {
        self.0.insert(format!("({name})"), digest(blake3::Hasher::new().update(bytes)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// One digest for all the names and contents.
    pub fn digest(&self) -> String {
        blake3::hash(&serde_json::to_vec(self).expect("every key is a string")).to_string()
    }

    /// The names of those that differ, or that only one side has.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let changed = self.0.iter().filter(|(name, own)| other.0.get(*name) != Some(own));
        let added = other.0.keys().filter(|name| !self.0.contains_key(*name));
        changed.map(|(name, _)| name).chain(added).map(String::as_str).collect()
    }

    /// Cranelift's objects and listings for one set, named without their place in a guest.
    pub fn of_set(&self, set: &str) -> Self {
        let own = self.0.iter().filter_map(|(path, digest)| {
            let (target, _) = path.split_once('/')?;
            let (_, rest) = path.split_once(&format!("-{set}."))?;
            Some((format!("{target}: {set}.{rest}"), digest.clone()))
        });
        Self(own.collect())
    }

    /// How many objects the fullest guest has, on the target where that is least.
    pub fn objects_in_one_guest(&self) -> Option<u64> {
        let mut guests: BTreeMap<&str, BTreeMap<&str, u64>> = BTreeMap::new();
        for path in self.0.keys().filter(|path| path.ends_with(".o")) {
            let (directory, _) = path.rsplit_once('/')?;
            let (target, _) = directory.split_once('/')?;
            if self.0.contains_key(&format!("{directory}/guest")) {
                *guests.entry(target).or_default().entry(directory).or_default() += 1;
            }
        }
        guests.values().filter_map(|objects| objects.values().copied().max()).min()
    }
}

fn digest(hasher: &blake3::Hasher) -> Digest {
    Digest { bytes: hasher.count(), blake3: hasher.finalize().to_string() }
}

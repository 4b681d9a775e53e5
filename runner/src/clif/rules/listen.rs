//! Hears which rules fire. Cranelift says so through `log`, which is off while nobody listens.

use super::catalogue::{Catalogue, RuleId};
use crate::model::{Error, Result};
use log::{LevelFilter, Log, Metadata, Record};
use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::{LazyLock, Mutex, PoisonError};

thread_local! {
    /// `None` unless this thread listens.
    static HEARD: RefCell<Option<(&'static Catalogue, Vec<RuleId>)>> = const { RefCell::new(None) };
}

/// The threads that listen now.
static LISTENERS: Mutex<usize> = Mutex::new(0);

struct Ear;

impl Log for Ear {
    /// A backend that is told yes disassembles every function. Rules do not ask.
    fn enabled(&self, _: &Metadata) -> bool {
        false
    }

    fn log(&self, record: &Record) {
        HEARD.with_borrow_mut(|heard| {
            if let Some((catalogue, fired)) = heard
                && record.target().ends_with("generated_code")
            {
                let words = record.args();
                let message = words.as_str().map_or_else(|| words.to_string().into(), Cow::from);
                fired.extend(catalogue.by_message.get(&*message));
            }
        });
    }

    fn flush(&self) {}
}

/// However the work ends, its thread stops listening.
struct Listening;

impl Listening {
    fn count(change: isize) {
        let mut listeners = LISTENERS.lock().unwrap_or_else(PoisonError::into_inner);
        *listeners = listeners.saturating_add_signed(change);
        log::set_max_level(if *listeners > 0 { LevelFilter::Debug } else { LevelFilter::Off });
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        HEARD.set(None);
        Self::count(-1);
    }
}

impl Catalogue {
    /// As [`Self::get`], for a caller that will [`listen`].
    pub fn audible() -> Result<&'static Self> {
        static IS_OURS: LazyLock<bool> = LazyLock::new(|| log::set_logger(&Ear).is_ok());
        if !*IS_OURS {
            return Err(Error::new("Cranelift's rules report to a logger, and another one is set"));
        }
        Self::get()
    }
}

/// Also gives the rules that fired on this thread during `work`, in order and each once.
pub fn listen<T>(catalogue: &'static Catalogue, work: impl FnOnce() -> T) -> (T, Vec<RuleId>) {
    Listening::count(1);
    let _listening = Listening;
    HEARD.set(Some((catalogue, Vec::new())));
    let result = work();
    let mut fired = HEARD.take().map(|(_, fired)| fired).unwrap_or_default();
    fired.sort_unstable();
    fired.dedup();
    (result, fired)
}

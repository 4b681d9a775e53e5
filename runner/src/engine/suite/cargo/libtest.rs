//! A program of `#[test]` functions, through libtest's JSON.
//!
//! libtest captures what `print!` and `eprint!` write, test by test. All else is stray: what C code
//! and child processes print, and what is written straight to `io::stdout`.

use super::arguments::Arguments;
use super::command::is_wasm;
use crate::engine::suite::log::Log;
use crate::engine::suite::message;
use crate::engine::suite::site::Site;
use crate::engine::suite::terms::{
    Batch, Listed, Listing, Manner, PASSED, Sharing, Start, Title, cut_short, failed, ignored,
};
use crate::engine::suite::unit::{Decoder, Unit};
use crate::model::Result;
use crate::process::{Command, End};
use serde::Deserialize;
use std::ffi::OsString;
use std::path::PathBuf;

/// How each event begins. Output without a line ending may stand before it.
const EVENT: &str = r#"{ "type": ""#;

/// The options that do not choose tests by name, and so hold for any batch.
pub(super) const MODES: [&str; 3] = ["--ignored", "--include-ignored", "--exclude-should-panic"];

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    subject: String,
    #[serde(default)]
    event: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    stdout: String,
    message: Option<String>,
    #[serde(default)]
    source_path: String,
    #[serde(default)]
    start_line: u32,
}

/// What stands before an event, and the event.
fn split(line: &str) -> (&str, Option<Event>) {
    let mut events = line.match_indices(EVENT);
    let found = events.find_map(|(at, _)| Some((at, serde_json::from_str(&line[at..]).ok()?)));
    found.map_or((line, None), |(at, event)| (&line[..at], Some(event)))
}

pub(super) struct Libtest {
    title: Title,
    start: Start,
    threads: Option<String>,
}

impl Libtest {
    pub fn new(title: Title, mut start: Start, arguments: &Arguments) -> Self {
        // With any value libtest allows its JSON on stable Rust. To rustc this one is the name of a
        // crate, so a test that calls the compiler sees no change.
        if !start.env.iter().any(|(name, _)| name == "RUSTC_BOOTSTRAP") {
            start.env.push(("RUSTC_BOOTSTRAP".into(), "only_libtest_json".into()));
        }
        start.args.retain(|word| word != "--show-output");
        Self { title, start, threads: arguments.threads.clone() }
    }

    fn command(&self, site: &Site, args: impl IntoIterator<Item = OsString>) -> Command {
        let json = ["-Zunstable-options", "--format=json"].map(OsString::from);
        let mut args = Vec::from_iter(args);
        // libtest refuses an option that is given twice.
        args.retain(|word| {
            !["-Z", "unstable-options", "-Zunstable-options"].contains(&&*word.to_string_lossy())
        });
        site.program(&Start { args: json.into_iter().chain(args).collect(), ..self.start.clone() })
    }
}

impl Unit for Libtest {
    fn title(&self) -> &Title {
        &self.title
    }

    fn sharing(&self) -> Sharing {
        Sharing::InTurn
    }

    fn programs(&self) -> Vec<PathBuf> {
        vec![self.start.program.clone()]
    }

    fn list(&self, site: &Site) -> Result<Listing> {
        let args = ["--list".into()].into_iter().chain(self.start.args.clone());
        let (output, finished) = site.output(&self.command(site, args))?;
        let events = Vec::from_iter(output.lines().filter_map(|line| split(line).1));
        if !finished.end.is_success() || !events.iter().any(|it| it.event == "completed") {
            return Ok(Err((finished.end, output)));
        }
        let listed = |it: Event| {
            let place = site.locate(&self.start.dir, &it.source_path, it.start_line);
            Listed { name: it.name, place, settled: None }
        };
        Ok(Ok(events.into_iter().filter(|it| it.event == "discovered").map(listed).collect()))
    }

    fn start<'a>(&'a self, site: &'a Site, batch: &Batch) -> (Command, Box<dyn Decoder + 'a>) {
        // In WebAssembly a panic ends the process, and what libtest has captured goes with it.
        let manner =
            batch.manner.max(if is_wasm(site) { Manner::OneByOne } else { Manner::Together });
        let (threads, output) = match manner {
            Manner::Together => (self.threads.as_deref(), "--show-output"),
            _ => (Some("1"), "--nocapture"),
        };
        let mut args = vec![OsString::from(output)];
        args.extend(threads.map(|threads| format!("--test-threads={threads}").into()));
        let own = self.start.args.iter().cloned();
        args.extend(own.filter(|word| batch.is_whole || MODES.iter().any(|mode| word == mode)));
        if !batch.is_whole {
            args.extend(["--exact", "--"].iter().chain(batch.tests).map(OsString::from));
        }
        let events = Events { site, start: &self.start, manner, latest: None, held: None };
        (self.command(site, args), Box::new(events))
    }
}

struct Events<'a> {
    site: &'a Site<'a>,
    start: &'a Start,
    manner: Manner,
    /// The test that began last, until it ends.
    latest: Option<String>,
    /// The end of a process's only test waits for what C's library prints at the exit.
    held: Option<Event>,
}

impl Events<'_> {
    fn finish(&mut self, event: Event, log: &mut Log) {
        let Event { name, event, stdout, message, .. } = event;
        log.print(&name, &stdout);
        log.end(&name, |output| match &*event {
            "ok" => PASSED,
            "ignored" => ignored(message.as_deref().unwrap_or("libtest ignores it")),
            _ => match (message::of_panic(self.site, &self.start.dir, output, &name), message) {
                (Some(panic), None) => failed(&panic.message, panic.place),
                (Some(panic), Some(message)) => failed(&message, panic.place),
                (None, message) => failed(message.as_deref().unwrap_or(output), None),
            },
        });
        self.latest = None;
    }
}

impl Decoder for Events<'_> {
    fn line(&mut self, line: &str, log: &mut Log) {
        let (text, event) = split(line);
        match (&self.latest, self.manner) {
            _ if text.is_empty() => {}
            (Some(test), Manner::OneByOne | Manner::ProcessEach) => log.print(test, text),
            (Some(_), Manner::Together) => log.print_stray(text, Manner::OneByOne),
            (None, _) if log.is_complete => log.print_stray(text, Manner::ProcessEach),
            (None, _) if log.finished.is_empty() => log.print_stray(text, Manner::Together),
            (None, _) => log.print_stray(text, Manner::OneByOne),
        }
        let Some(event) = event else { return };
        match (&*event.subject, &*event.event) {
            ("suite", "ok" | "failed") => log.is_complete = true,
            ("test", "started") => {
                log.begin(&event.name);
                self.latest = Some(event.name);
            }
            ("test", "ok") if self.manner == Manner::ProcessEach => self.held = Some(event),
            ("test", "ok" | "failed" | "ignored") => self.finish(event, log),
            _ => {}
        }
    }

    fn end(&mut self, end: End, log: &mut Log) {
        if let Some(event) = self.held.take() {
            self.finish(event, log);
        }
        if let Some(test) = self.latest.take().filter(|_| self.manner != Manner::Together) {
            log.end_with_process(&test, |output| {
                let is_abort = matches!(end, End::Signalled { signal: libc::SIGABRT, .. });
                let panic = message::of_panic(self.site, &self.start.dir, output, &test);
                panic
                    .filter(|_| is_abort)
                    .map_or_else(|| cut_short(end), |it| failed(&it.message, it.place))
            });
        }
    }
}

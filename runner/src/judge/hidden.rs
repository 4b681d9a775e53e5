//! Differences that the variants' agreement hides: a program writes or ends one way here and another
//! there, and its line loses that, as where it shows an old file or overwrites one in a loop.

use super::suite::{Comparison, Lexer, Runs};
use crate::workplace::Invocation;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

/// A log may name these where it tells which code was chosen.
const FEATURES: [&str; 12] = [
    "sse", "sse2", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "avx512", "neon", "sve", "generic",
    "scalar",
];

/// What one variant's programs gave that may never have reached the comparison.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Aside {
    pub target: String,
    /// What a program may call the variant.
    pub names: Vec<String>,
    /// For a run that ended well, the endings of its programs that a line or a test driver allowed.
    pub allowed_endings: Option<Vec<String>>,
    /// The failures of tools that may have checked their output. A record does not say.
    #[serde(skip)]
    pub refusals: Vec<String>,
    pub written: BTreeMap<Source, Written>,
    /// How long its longest run took. A record does not say.
    #[serde(skip)]
    pub lasted: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Source {
    pub way: Way,
    pub by: Invocation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Way {
    /// Lines with numbers on standard error, where all that is compared is a word such as "done".
    Stderr,
    /// The lines in which a pattern matches, where it keeps only such a word.
    Matched,
    /// Files that nothing read, from a program that prints only such a word.
    Unread,
    /// Pipes and files that are all that the program gave. Only a trial shows whether they count.
    PassedOn,
    /// Files that were read, from a program whose other output is compared.
    Beside,
    /// What a tool made of a program's output, and gave to a shell. A trial shows whether it counts.
    Captured,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Written {
    /// The names of the files that it went to, or none for a pipe.
    pub files: Vec<String>,
    /// One for each run of the line.
    pub texts: Vec<String>,
    /// Whether it was too long to follow, so that it may differ whatever its texts are.
    pub is_cut: bool,
    /// Whether one of its lines is among those that the line printed.
    pub is_shown: bool,
    /// Whether something of its program is known to be compared.
    pub counts: bool,
}

impl Aside {
    /// Adds another run on the same target. What that has no match for is forgotten.
    pub fn add_run(&mut self, mut again: Self) {
        self.lasted = self.lasted.max(again.lasted);
        self.written.retain(|source, written| {
            let more = again.written.remove(source);
            more.map(|more| written.texts.extend(more.texts)).is_some()
        });
    }
}

/// What one variant has for a source.
#[derive(Clone, Copy)]
struct Showing<'a> {
    aside: &'a Aside,
    source: &'a Source,
    written: &'a Written,
}

/// A source that differs, as each variant that has it shows it.
pub struct Hidden<'a> {
    showings: Vec<Showing<'a>>,
    /// The place of one that differs from the first.
    other: usize,
}

/// The variants of one program, side by side.
pub struct Asides<'a> {
    all: Vec<&'a Aside>,
    lexer: Lexer,
}

impl<'a> Asides<'a> {
    pub fn new(all: Vec<&'a Aside>) -> Self {
        let names = all.iter().flat_map(|it| it.names.iter().cloned());
        let lexer = Lexer::new(names.chain(FEATURES.map(String::from)));
        let is_recorded = all.iter().any(|it| it.lasted.is_none());
        Self { all, lexer: if is_recorded { lexer.across_time() } else { lexer } }
    }

    /// The showings of each source. An argument may name the target, so that is no part of a source here.
    fn by_source(&self) -> impl Iterator<Item = Vec<Showing<'a>>> {
        let mut all: BTreeMap<_, Vec<Showing>> = BTreeMap::new();
        for &aside in &self.all {
            for (source @ Source { way, by }, written) in &aside.written {
                let showings = all.entry((way, self.lexer.without_own(&by.command), by.earlier));
                let showings = showings.or_default();
                if !showings.last().is_some_and(|it| std::ptr::eq(it.aside, aside)) {
                    showings.push(Showing { aside, source, written });
                }
            }
        }
        all.into_values()
    }

    pub fn differing(&self) -> Vec<Hidden<'a>> {
        let is_alike = |pair: &[&Aside]| {
            let [one, other] = [0, 1].map(|it| pair[it].written.values().map(|it| &it.texts));
            one.eq(other) && pair.iter().flat_map(|it| it.written.values()).all(|it| !it.is_cut)
        };
        if self.all.windows(2).all(is_alike) {
            return Vec::new();
        }
        let hidden = |showings: Vec<Showing<'a>>| {
            if showings.iter().any(|it| it.written.is_cut) {
                let other =
                    showings.iter().position(|it| !std::ptr::eq(it.aside, showings[0].aside))?;
                return Some(Hidden { showings, other });
            }
            let runs = showings.iter().map(|Showing { aside, written, .. }| Runs {
                outputs: &written.texts,
                lasted: aside.lasted.unwrap_or(Duration::MAX),
            });
            let comparison = Comparison::of(&Vec::from_iter(runs), &self.lexer);
            let lines = comparison.lines().next()?;
            let other = lines.iter().position(|it| *it != lines[0]).unwrap_or(1);
            Some(Hidden { showings, other })
        };
        let all = Vec::from_iter(self.by_source().filter_map(hidden));
        // A tool may have had other input, such as the name of the machine.
        let is_programs = |it: &Hidden| it.showings[0].source.way != Way::Captured;
        if all.iter().any(is_programs) { all } else { Vec::new() }
    }

    /// The variants as a record keeps them: without what is known to count.
    pub fn for_record(&self) -> Vec<Aside> {
        let open = self.by_source().filter(|all| !all.iter().any(|it| it.written.counts));
        let open = Vec::from_iter(open.flatten().filter(|it| it.source.way != Way::Captured));
        let kept = |aside: &&Aside| {
            let own = open.iter().filter(|it| std::ptr::eq(it.aside, *aside));
            let written = own.map(|it| (it.source.clone(), it.written.clone())).collect();
            let Aside { target, names, allowed_endings, .. } = aside;
            let (target, names, allowed_endings) =
                (target.clone(), names.clone(), allowed_endings.clone());
            Aside { target, names, allowed_endings, written, ..Aside::default() }
        };
        self.all.iter().map(kept).collect()
    }

    /// Why agreement shows nothing, if a source differs of which nothing counts.
    pub fn lost_difference(&self) -> Option<String> {
        self.differing().iter().find(|it| !it.counts()).map(Hidden::explain)
    }

    /// Where the programs' output differs, a check that fails on one side alone has found that.
    pub fn unheard_check(&self) -> Option<String> {
        let first = self.all.first()?;
        let other = self.all.iter().find(|it| it.refusals != first.refusals)?;
        let count =
            |aside: &Aside, what: &String| aside.refusals.iter().filter(|it| *it == what).count();
        let (aside, what) =
            [(first, other), (other, first)].into_iter().find_map(|(own, other)| {
                Some((own, own.refusals.iter().find(|it| count(own, it) > count(other, it))?))
            })?;
        let hidden = self.differing().into_iter().find(|it| !it.is_cut())?;
        Some(format!(
            "{hidden} differs between {}, and only {} has an {what}, which its line goes on from. Have it stop there, as with `set -e` and `|| exit 1`, or print the status",
            hidden.who(),
            aside.target
        ))
    }

    /// A line that handles a failure, or a driver that skips a test, may print the same either way.
    pub fn unlike_endings(&self) -> Option<String> {
        let mut all =
            self.all.iter().filter_map(|it| Some((&it.target, it.allowed_endings.as_ref()?)));
        let first = all.next()?;
        let other = all.find(|(_, endings)| *endings != first.1)?;
        let [first, other] = [first, other].map(|(target, endings)| match &endings[..] {
            [] => format!("none failed on {target}"),
            _ => format!("they had {} on {target}", endings.join(", ")),
        });
        Some(format!(
            "its programs ended differently, and nothing that is compared shows it: {first}, and {other}. Have the line print each status"
        ))
    }
}

impl Hidden<'_> {
    pub fn counts(&self) -> bool {
        self.showings.iter().any(|it| it.written.counts)
    }

    /// Whether it is too long to tell if it differs.
    pub fn is_cut(&self) -> bool {
        self.showings.iter().any(|it| it.written.is_cut)
    }

    /// What `aside` calls it.
    pub fn source_in(&self, aside: &Aside) -> Option<Source> {
        self.showings.iter().find(|it| std::ptr::eq(it.aside, aside)).map(|it| it.source.clone())
    }

    fn explain(&self) -> String {
        let why = match self.showings[0].source.way {
            Way::Stderr => "it prints no number. Write `stderr: true`",
            Way::Matched => "what it keeps has no number. Have the pattern match the value too",
            Way::Unread => {
                "it prints no number. List that file under `outputs`, or have the line print it"
            }
            Way::Captured => {
                "the shell that takes it does nothing with that. Print it, or have a check of it end the script"
            }
            Way::PassedOn | Way::Beside => {
                "nothing that is compared depends on it. Have the line print it, or list its file under `outputs`; if it is of no account, send it to /dev/null"
            }
        };
        let differs = if self.is_cut() { "is so long that it may differ" } else { "differs" };
        format!(
            "{self} {differs} between {}, and {why}. If its ending is its whole result, write `silent: true`",
            self.who()
        )
    }

    pub fn who(&self) -> String {
        match [0, self.other].map(|it| &self.showings[it].aside.target) {
            [one, other] if one == other => format!("the variants of {one}"),
            [one, other] => format!("{one} and {other}"),
        }
    }
}

impl fmt::Display for Hidden<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Showing { source: Source { way, by }, written, .. } = self.showings[0];
        match (way, &written.files[..]) {
            (Way::Stderr, _) => write!(out, "what it writes to standard error"),
            (Way::Matched, _) => write!(out, "a line that `lines` matches in part"),
            (_, []) => write!(out, "what `{}` prints", by.in_short()),
            (_, [only]) => write!(out, "what `{}` writes to {only}", by.in_short()),
            (_, [first, ..]) => {
                write!(out, "what `{}` writes to {first} and elsewhere", by.in_short())
            }
        }
    }
}

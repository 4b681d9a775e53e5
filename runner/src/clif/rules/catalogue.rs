//! Every hand-written rule of the optimiser and the backends, by file and line.

use super::sources::{Source, sources};
use crate::clif::Isa;
use crate::lang::did_you_mean;
use crate::model::{Error, Result};
use cranelift_isle::ast::{self, Def, Pattern};
use cranelift_isle::files::LineMap;
use cranelift_isle::{lexer::Lexer, parser};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, LazyLock};

/// A place in [`Catalogue::rules`].
pub type RuleId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Optimiser,
    Backend(Isa),
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Optimiser => f.write_str("optimiser"),
            Self::Backend(isa) => isa.fmt(f),
        }
    }
}

impl Part {
    /// `None` for a prelude.
    fn of(file: &str) -> Option<Self> {
        match file.rsplit('/').nth(1)? {
            "opts" => Some(Self::Optimiser),
            "x64" => Some(Self::Backend(Isa::X86_64)),
            directory => directory.parse().ok().map(Self::Backend),
        }
    }
}

/// Shown as `FILE:LINE`.
pub struct Rule {
    pub part: Part,
    pub file: Arc<str>,
    /// Counted from 1.
    pub lines: RangeInclusive<usize>,
    pub syntax: ast::Rule,
}

impl Rule {
    /// The term that it is a rule of, and the patterns of that term's arguments.
    pub fn head(&self) -> (&str, &[Pattern]) {
        match &self.syntax.pattern {
            Pattern::Term { sym, args, .. } => (&sym.0, args),
            _ => ("", &[]),
        }
    }

    /// Its conditions, and then its result.
    pub fn expressions(&self) -> impl Iterator<Item = &ast::Expr> {
        self.syntax.iflets.iter().map(|it| &it.expr).chain([&self.syntax.expr])
    }

    /// Whether Cranelift tries it on instructions. Any other rule is a helper of these.
    pub fn is_entry(&self) -> bool {
        matches!(self.head().0, "simplify" | "simplify_skeleton" | "lower" | "lower_branch")
    }

    /// Most of a backend's choices are made in helpers, and few of the optimiser's.
    pub fn is_reported(&self) -> bool {
        self.part != Part::Optimiser || self.is_entry()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.lines.start())
    }
}

#[derive(Default)]
pub struct Catalogue {
    /// In the order of their files and lines.
    pub rules: Vec<Rule>,
    /// By the words in which Cranelift says that one fired.
    pub(super) by_message: FxHashMap<String, RuleId>,
    /// The templates of extractors. Those of the preludes belong to no part.
    macros: FxHashMap<Option<Part>, FxHashMap<String, Pattern>>,
}

impl Catalogue {
    /// That of the linked Cranelift, which is read when it is first wanted.
    pub fn get() -> Result<&'static Self> {
        static LINKED: LazyLock<Result<Catalogue>> = LazyLock::new(|| {
            let mut catalogue = Catalogue::default();
            sources()?.iter().try_for_each(|source| catalogue.add(source))?;
            Ok(catalogue)
        });
        LINKED.as_ref().map_err(Error::clone)
    }

    fn add(&mut self, Source { name, text }: &Source) -> Result<()> {
        let definitions = Lexer::new(0, text)
            .and_then(parser::parse)
            .map_err(|cause| Error::new(format!("cannot read Cranelift's {name}: {cause:?}")))?;
        let (part, file, map) = (Part::of(name), Arc::from(&**name), LineMap::from_str(text));
        for definition in definitions {
            match (definition, part) {
                (Def::Extractor(it), _) => {
                    let template = it.template.make_macro_template(&it.args);
                    self.macros.entry(part).or_default().insert(it.term.0, template);
                }
                (Def::Rule(syntax), Some(part)) => {
                    // Cranelift names the line of the word after `rule`, and counts from 0.
                    let named = map.line(syntax.pos.offset);
                    let start = text[..syntax.pos.offset].rfind("(rule").unwrap_or(0);
                    let first = map.line(start) + 1;
                    let rest = text[start..].lines().skip(1);
                    let more = rest.take_while(|line| line.starts_with([' ', '\t'])).count();
                    let rule =
                        Rule { part, file: Arc::clone(&file), lines: first..=first + more, syntax };
                    let message = format!("ISLE {} {name} line {named}", rule.head().0);
                    self.by_message.insert(message, self.rules.len());
                    self.rules.push(rule);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// What `(name arguments)` stands for in a pattern, if `name` is an extractor written in ISLE.
    pub fn expand(&self, part: Part, name: &str, arguments: &[Pattern]) -> Option<Pattern> {
        let template = [Some(part), None].iter().find_map(|it| self.macros.get(it)?.get(name))?;
        template.subst_macro_args(arguments)
    }

    /// The rules that `FILE`, `FILE:LINE` or `FILE:FIRST-LAST` names. `FILE` is the end of a path
    /// in `cranelift-codegen`, or a path that ends in one.
    pub fn select(&self, place: &str) -> Result<Vec<RuleId>> {
        let (file, lines) = place.rsplit_once(':').map_or((place, None), |(a, b)| (a, Some(b)));
        let (first, last) = match lines {
            None => (0, usize::MAX),
            Some(lines) => {
                let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
                first.parse().ok().zip(last.parse().ok()).ok_or_else(|| {
                    Error::new(format!("`{place}` is not FILE, FILE:LINE or FILE:FIRST-LAST"))
                })?
            }
        };
        let all = BTreeSet::from_iter(self.rules.iter().map(|rule| &*rule.file));
        let wanted = Path::new(file.trim_start_matches("./"));
        let is_meant = |name: &&str| Path::new(name).ends_with(wanted) || wanted.ends_with(name);
        let file = match Vec::from_iter(all.iter().copied().filter(is_meant))[..] {
            [file] => file,
            [] => {
                let hint = did_you_mean(file, all.iter().filter_map(|it| it.rsplit('/').next()));
                return Err(Error::new(format!("Cranelift has no file of rules `{file}`{hint}")));
            }
            ref several => {
                return Err(Error::new(format!("`{file}` may be any of {}", several.join(", "))));
            }
        };
        let is_chosen = |rule: &Rule| {
            *rule.file == *file && *rule.lines.start() <= last && first <= *rule.lines.end()
        };
        let chosen = Vec::from_iter((0..self.rules.len()).filter(|&id| is_chosen(&self.rules[id])));
        if chosen.is_empty() {
            return Err(Error::new(format!("no rule stands at {file}:{}", lines.unwrap_or(""))));
        }
        Ok(chosen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_named_by_any_of_its_lines() {
        let text = ";; Two rules.\n(rule\n  (simplify x)\n  x)\n\n(rule 1 (helper x) x)\n";
        let mut catalogue = Catalogue::default();
        catalogue.add(&Source { name: "src/opts/a.isle".to_owned(), text: text.into() }).unwrap();
        let select = |place| catalogue.select(place).ok();
        assert_eq!(catalogue.rules[0].to_string(), "src/opts/a.isle:2");
        assert_eq!(catalogue.by_message["ISLE simplify src/opts/a.isle line 2"], 0);
        assert_eq!(select("a.isle:4"), Some(vec![0]));
        assert_eq!(select("cranelift/codegen/src/opts/a.isle:5-9"), Some(vec![1]));
        assert_eq!(select("opts/a.isle"), Some(vec![0, 1]));
        assert_eq!(["a.isle:5", "a.isle:x", "b.isle"].map(select), [None, None, None]);
    }
}

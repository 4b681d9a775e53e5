//! Compares output whose order changes between runs, as that of a hash map does, by what it holds.

use super::printed::Printed;
use super::words::{Lexer, Sort, Word};

/// Some lines as each run of each side printed them.
type Sides<'a> = [Vec<&'a [Printed<'a>]>];

/// The lines, or else the words, that each side has and not all have. `None` unless some side
/// changes their order, and no side anything else.
pub(super) fn differing(sides: &Sides, lexer: &Lexer) -> Option<Vec<Option<String>>> {
    let words = map(sides, |run| Vec::from_iter(run.iter().map(|it| it.words(lexer.dated()))));
    // An address of a 32-bit target looks like any number.
    let has_address = words.iter().flatten().flatten().flatten().any(|it| it.sort == Sort::Address);
    let is_kept =
        |it: &&Word| it.sort == Sort::Plain && !(has_address && it.text.starts_with("0x"));
    let kept = |line: &Vec<Word>| {
        Vec::from_iter(line.iter().filter(is_kept).map(|word| word.text.to_owned()))
    };
    let line = |printed: &Printed| {
        let words = printed.words(lexer.dated());
        let kept = kept(&words);
        if kept.len() == words.len() { printed.text.trim().to_owned() } else { kept.join(" ") }
    };
    let lines = map(sides, |run| run.iter().map(line).collect());
    if is_steady(&lines) {
        return None;
    }
    let words = || map(&words, |run| run.iter().flat_map(kept).collect());
    let bags = sorted(lines).or_else(|| sorted(words()))?;
    let own = |bag: &Vec<String>| {
        let count = |bag: &[String], item: &String| {
            bag.partition_point(|it| it <= item) - bag.partition_point(|it| it < item)
        };
        let shared = |item| bags.iter().map(|bag| count(bag, item)).min().unwrap_or(0);
        let own = bag.chunk_by(|a, b| a == b).flat_map(|equal| &equal[shared(&equal[0])..]);
        let own = String::from_iter(own.map(|item| format!("… {item} ")));
        (!own.is_empty()).then(|| own + "…")
    };
    bags.iter().any(|bag| *bag != bags[0]).then(|| bags.iter().map(own).collect())
}

fn map<T, U>(sides: &[Vec<T>], of: impl Fn(&T) -> U) -> Vec<Vec<U>> {
    sides.iter().map(|runs| runs.iter().map(&of).collect()).collect()
}

fn is_steady(sides: &[Vec<Vec<String>>]) -> bool {
    sides.iter().all(|runs| runs.iter().all(|run| *run == runs[0]))
}

/// What each side holds, if that is the same in all its runs.
fn sorted(mut sides: Vec<Vec<Vec<String>>>) -> Option<Vec<Vec<String>>> {
    sides.iter_mut().flatten().for_each(|run| run.sort_unstable());
    is_steady(&sides).then(|| sides.into_iter().map(|mut runs| runs.swap_remove(0)).collect())
}

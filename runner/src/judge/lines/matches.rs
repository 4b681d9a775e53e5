//! Finds what a `lines` pattern keeps of a line. A match that would cut a value short gets the
//! rest of that value, so two values never agree because only their starts were compared.

use super::numbers::is_in_word;
use crate::load::line_pattern;
use regex::bytes::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// A number as C, Rust and Go print one, or a hash.
const NUMBER: &str =
    r"[-+]?(?:(?:\.?\d|[[:xdigit:]]{8})(?:[eEpP][-+]\d|\.?\w)*|(?i:nan|inf(?:inity)?)\b)";

/// How far a closing bracket is looked for, so that a line of many open ones takes no time.
const BRACKETED_BYTES: usize = 64 << 10;

fn compiled(text: &str) -> Regex {
    line_pattern(&text.replace("NUMBER", NUMBER)).expect("a test compiles each pattern")
}

/// From the last byte of a match to the end of the word that holds it, or that follows its `=`.
static REST_OF_WORD: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"^(?:=[-+]?|[eEpP][-+]\d|[-+.\w])(?:[eEpP][-+]\d|\.?\w)*"));

/// From the last byte of a name to the end of its value: `e=ok`, `e[0]: 1.5`, `e 1 2`.
static VALUE_OF_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r"^(?:\w=\S+|.?[\w\[\]]* ?[=:]\s*NUMBER|.?(?:\s+NUMBER)+$|\sNUMBER(?:\s+NUMBER)*$|.[\w ]*[=:]\s*NUMBER\s*$)",
    )
});

/// From the last byte of a value to the end of the parts that it is joined with: `1/3`, `ab:cd`.
static REST_OF_PARTS: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"^\w(?:[+/:]+(?:\.?\w)+|-[[:xdigit:]]+\b)*=*"));

/// From the last byte of a value to the end of the numbers that commas, semicolons or bars join to it.
static REST_OF_LIST: LazyLock<Regex> = LazyLock::new(|| {
    compiled(r"^\w(?:[,;|]NUMBER)+|^[,;|]NUMBER(?:[,;|]NUMBER)*|^\w(?: [[:xdigit:]]{2}\b){2,}")
});

/// From the last byte of a value to the end of a line that has nothing but more numbers.
static REST_OF_ROW: LazyLock<Regex> = LazyLock::new(|| compiled(r"^.(?:[\s,]+NUMBER)+\s*$"));

static ONE_NUMBER: LazyLock<Regex> = LazyLock::new(|| compiled("^NUMBER"));

/// In order, and none is empty.
pub fn whole_matches(pattern: &Regex, line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut done = 0;
    pattern.find_iter(line).filter(|found| !found.is_empty()).filter_map(move |found| {
        // An earlier match may have grown over this one.
        let start = Some(found.start().max(done)).filter(|&start| start < found.end())?;
        let start = start_of_value(line, done, start);
        done = end_of_value(line, start..found.end());
        Some(start..done)
    })
}

/// Goes back to the start of a number that `start` lies in, but not past `floor`.
fn start_of_value(line: &[u8], floor: usize, start: usize) -> usize {
    let before = line[floor..start].iter().rev().take_while(|&&byte| is_in_word(byte)).count();
    let holds_start = |word: &usize| {
        *word < start && ONE_NUMBER.find(&line[*word..]).is_some_and(|it| word + it.end() > start)
    };
    Some(start - before).filter(holds_start).unwrap_or(start)
}

fn end_of_value(line: &[u8], found: Range<usize>) -> usize {
    let grown = |pattern: &Regex, end: usize| match end < line.len() {
        true => pattern.find(&line[end - 1..]).map_or(end, |more| end - 1 + more.end()),
        false => end,
    };
    let end = grown(&REST_OF_WORD, found.end);
    let text = line[found.start..end].trim_ascii_end();
    let equals = text.iter().position(|&byte| byte == b'=');
    let is_name = match equals {
        Some(at) => at + 1 == text.len(),
        None => line.get(end) == Some(&b'=') || !text.iter().any(u8::is_ascii_digit),
    };
    let end = match (is_name, equals) {
        (true, _) => grown(&VALUE_OF_NAME, found.start + text.len().max(1)).max(end),
        (false, Some(_)) => grown(&REST_OF_LIST, grown(&REST_OF_PARTS, end)),
        (false, None) => end,
    };
    // A pattern that matched a name alone has chosen none of its values over the others.
    let matched = line[found.clone()].trim_ascii_end();
    let has_no_value =
        matched.ends_with(b"=") || !matched.contains(&b'=') && end > found.end && is_name;
    let end = if has_no_value { grown(&REST_OF_ROW, end) } else { end };
    let value = memchr::memchr(b'=', &line[found.start..end]).map(|at| found.start + at + 1);
    value.and_then(|start| Some(start + bracketed(&line[start..])?)).map_or(end, |it| it.max(end))
}

/// The length of a value that is written in brackets, such as `[1, 2]` or `Some(1, 2)`.
fn bracketed(text: &[u8]) -> Option<usize> {
    let name = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let mut depth = 0;
    for (at, byte) in text.iter().enumerate().skip(name).take(BRACKETED_BYTES) {
        depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        if depth <= 0 {
            return (at > name).then_some(at + 1);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(pattern: &str, line: &str) -> String {
        let pattern = line_pattern(pattern).unwrap();
        Vec::from_iter(whole_matches(&pattern, line.as_bytes()).map(|it| &line[it])).join("|")
    }

    #[test]
    fn a_match_that_cuts_a_value_gets_the_rest_of_it() {
        for (pattern, line, wanted) in [
            (r"\w+=0x[0-9a-f]+", "t.go:9: x=0x3FF1 (2 ms)", "x=0x3FF1"),
            (r"x=\d+", "x=1.5, x=2e-7.", "x=1.5|x=2e-7"),
            (r"x=[\d.e]+", "x=1.5e-7", "x=1.5e-7"),
            (r"x=\d*", "x=-5 x=nan", "x=-5|x=nan"),
            (r"x=\d*", "x= 5", "x= 5"),
            (r"x=[-\d]+", "x=-nan", "x=-nan"),
            (r"x=0x\w+", "x=0x1.fp+3", "x=0x1.fp+3"),
            (r"h=\w{4}", "h=0123abcd", "h=0123abcd"),
            (r"\d+\.\d+", "a -1.5 b", "-1.5"),
            (r"\d+", "1.25 and 0xff1", "1.25|0xff1"),
            (r"[0-9a-f]{8}$", "sum ffffeeee00001111", "ffffeeee00001111"),
            (r"p=[\d.]+", "p=1.5,-2.5,q=3", "p=1.5,-2.5"),
            (r"\w+=\S+", "v=[(1, 2), 3] w=Some(1, 2) in 3 ms", "v=[(1, 2), 3]|w=Some(1, 2)"),
            (r"v=\d+", "v=1;2;3; v=4|5", "v=1;2;3|v=4|5"),
            (r"v=\w*", "v=(1, 2) in 3 ms", "v=(1, 2)"),
            (
                r"v=\w+",
                "v=1/3 v=ab12-cd v=ab:cd v=1.5+2i v=ab/c==",
                "v=1/3|v=ab12-cd|v=ab:cd|v=1.5+2i|v=ab/c==",
            ),
            ("^v=", "v=0x1 0x2", "v=0x1 0x2"),
            ("^v", "v: 1, 2.5", "v: 1, 2.5"),
            ("^hash", "hash=ok now", "hash=ok"),
            ("^hash", "hash32=7", "hash32=7"),
            ("^hash", "hashes[0]: 0x12 in 3 ms", "hashes[0]: 0x12"),
            ("^hash: ", "hash: -1.5", "hash: -1.5"),
            ("^result", "result for n 10: 55", "result for n 10: 55"),
            (r"b=\w+", "b=de ad be ef in 3 ms", "b=de ad be ef"),
            ("^result", "result 1 2.5", "result 1 2.5"),
        ] {
            assert_eq!(kept(pattern, line), wanted, "{pattern} on {line}");
        }
    }

    #[test]
    fn a_match_takes_no_name_or_timing_from_beside_it() {
        for (pattern, line, wanted) in [
            (r"x=\d+", "aarch64_x=5. Done in 3 ms", "x=5"),
            (r"x=\d+", "x=5-aarch64", "x=5"),
            (r"x=\w+", "x=ok (3 ms)", "x=ok"),
            (r"x=\d+", "x=5(3 ms)", "x=5"),
            (r"sum \d+", "sum 5 12", "sum 5"),
            ("test result: ok", "test result: ok. 3 passed; in 0.01s", "test result: ok"),
            ("PASS|FAIL", "--- PASS: TestX (0.00s)", "PASS"),
            ("^ok", "ok 0.003 s", "ok"),
        ] {
            assert_eq!(kept(pattern, line), wanted, "{pattern} on {line}");
        }
    }
}

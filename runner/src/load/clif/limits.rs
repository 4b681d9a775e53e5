//! What keeps a file from taking all memory or time before anything has run.

use super::lines::code_of;
use crate::load::reader::Reader;

/// The functions that one test may reach. Each test keeps a list of its own.
pub(super) const MAX_REACH: usize = 1000;

/// The parser makes room for every number below the one that it meets, at up to 100 bytes each.
/// This bounds the sum, over a file's functions, of the highest number in each.
const MAX_NUMBERS: u64 = 4_000_000;

/// The kinds of entity that it makes room for.
const NUMBERED: [&str; 8] = ["v", "block", "ss", "dss", "dt", "gv", "sig", "fn"];

pub(super) fn check_numbers<'a>(
    reader: &mut Reader,
    lines: impl Iterator<Item = &'a str>,
) -> Option<()> {
    let (mut earlier, mut highest) = (0, 0);
    for code in lines.map(code_of) {
        if code.starts_with("function") {
            earlier += std::mem::take(&mut highest);
        }
        // Numbers below 100 cost no more than the text around them.
        let large =
            |part: &[u8]| part[0].is_ascii_lowercase() && part[1..].iter().all(u8::is_ascii_digit);
        if !code.as_bytes().windows(4).any(large) {
            continue;
        }
        for word in code.split(|c: char| !c.is_ascii_alphanumeric() && !"_%".contains(c)) {
            let kind = word.trim_end_matches(|c: char| c.is_ascii_digit());
            if word.len() - kind.len() > 2 && NUMBERED.contains(&kind) {
                highest = highest.max(word[kind.len()..].parse().unwrap_or(u32::MAX).into());
                if earlier + highest > MAX_NUMBERS {
                    let why = format_args!(
                        "`{word}` is numbered too high: the limit is {MAX_NUMBERS} for all of a file's functions together"
                    );
                    return reader.fail_at(word, why);
                }
            }
        }
    }
    Some(())
}

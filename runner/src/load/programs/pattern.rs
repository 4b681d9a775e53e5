//! A program's `lines`.

use crate::load::reader::Reader;
use crate::source::yaml::Text;
use regex::bytes::{Regex, RegexBuilder};

/// Without Unicode, `.` matches any byte, so it cannot stop short of one that differs.
pub fn line_pattern(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text.trim_end_matches('\n')).unicode(false).build()
}

pub(super) fn pattern(reader: &mut Reader, at: &Text) -> Option<Regex> {
    match line_pattern(at) {
        Ok(pattern) => Some(pattern),
        Err(error) => {
            let error = error.to_string();
            let why = error.rsplit("error: ").next().unwrap_or_default();
            reader.fail(at, format_args!("this is no regular expression: {why}"))
        }
    }
}

//! The HTML report: one page that needs no other file.

use super::layout::plain;
use super::terminal::{self, Verbosity};
use crate::model::Verdict;

pub fn render(verdict: &Verdict) -> Vec<u8> {
    let text = plain(&terminal::render(verdict, Verbosity::Normal));
    format!("<!doctype html><meta charset=utf-8><pre>{}</pre>\n", minijinja::HtmlEscape(&text))
        .into()
}

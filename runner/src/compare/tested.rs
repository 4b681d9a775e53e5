//! Compares what one of a project's tests showed in several runs.

use super::runs::Run;
use crate::judge::suite::{self, Lexer};
use crate::judge::{Judge, TestId};
use crate::model::{Result, TestInfo};
use crate::record::Entry;

/// Returns a sentence if some of its output was not compared.
pub(super) fn judge(
    judge: &Judge,
    test: TestId,
    info: &TestInfo,
    sources: &[(&Run, usize)],
) -> Result<Option<String>> {
    let mut all = Vec::new();
    for &(run, place) in sources {
        for (record, chunk) in run.chunks(place) {
            let Entry::Shown(mut showings) = record.entry(chunk)? else { continue };
            showings.iter_mut().try_for_each(|showing| run.rename(&mut showing.variant))?;
            all.extend(showings);
        }
    }
    judge.expect(test, 1);
    let lexer = if sources.len() > 1 { Lexer::of(&all).across_time() } else { Lexer::of(&all) };
    Ok(suite::judge(judge, test, info, &all, &lexer))
}

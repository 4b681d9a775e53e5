//! The one place that decides whether a run passed.
//!
//! A status is derived from what a verdict holds, and stored nowhere. So whoever adds a failure, a
//! doubt or an objection to a verdict has changed its status, and every report can say why.

use crate::model::{Bound, Ground, Status, Verdict};

impl Verdict {
    pub fn status(&self) -> Status {
        let tests = self.tests.iter().map(|test| match (&test.failures[..], &test.doubts[..]) {
            ([], []) => Status::Pass,
            ([], _) => Status::NoVerdict,
            _ => Status::Fail,
        });
        let stops = self.stops.iter().map(|stop| match stop.bound {
            Bound::Crashes(_) => Status::Fail,
            Bound::Budget(_) => Status::NoVerdict,
            // The case that hung has an outcome, which says what that means.
            Bound::Timeout(_) => Status::Pass,
        });
        let objections = self.objections.iter().map(|objection| match objection.ground {
            Ground::Idle | Ground::Unproven => Status::NoVerdict,
            Ground::Failed => Status::Fail,
        });
        let lost = (self.totals.not_run > 0).then_some(Status::NoVerdict);
        tests.chain(stops).chain(objections).chain(lost).max().unwrap_or(Status::Pass)
    }
}

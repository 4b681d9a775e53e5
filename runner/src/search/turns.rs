//! Lets rounds run side by side and enters their results in order, so that `--jobs` changes nothing.

use crate::matrix::Workers;
use crate::model::Result;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// A turn starts only when all turns at least this far before it are entered, so it may rely on
/// what they found. It also bounds the results that wait, and the rounds that run at once.
pub(super) const LAG: u64 = 64;

struct State<R> {
    started: u64,
    entered: u64,
    waiting: BTreeMap<u64, R>,
    /// No further turn starts.
    closed: bool,
}

struct Turns<R> {
    state: Mutex<State<R>>,
    changed: Condvar,
}

/// However a worker ends, a panic included, the others must not wait for its turn.
struct Closing<'a, R>(&'a Turns<R>);

impl<R> Drop for Closing<'_, R> {
    fn drop(&mut self) {
        self.0.state().closed = true;
        self.0.changed.notify_all();
    }
}

impl<R> Turns<R> {
    fn state(&self) -> MutexGuard<'_, State<R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, exists: impl Fn(u64) -> bool) -> Option<u64> {
        let too_far = |it: &mut State<R>| !it.closed && it.started >= it.entered + LAG;
        let mut state =
            self.changed.wait_while(self.state(), too_far).unwrap_or_else(PoisonError::into_inner);
        (!state.closed && exists(state.started)).then(|| {
            state.started += 1;
            state.started - 1
        })
    }

    /// Only one caller can get each result, and none gets the next until that one is entered.
    fn due(&self) -> Option<(u64, R)> {
        let mut state = self.state();
        let turn = state.entered;
        state.waiting.remove_entry(&turn)
    }
}

/// Plays turns from 0 while they exist. `enter` gets each result, one at a time and in order, until
/// it breaks off.
pub(super) fn play<R: Send>(
    at_once: usize,
    exists: impl Fn(u64) -> bool + Sync,
    work: impl Fn(u64) -> Result<R> + Sync,
    enter: impl Fn(u64, R) -> Result<ControlFlow<()>> + Sync,
) -> Result<()> {
    let state = State { started: 0, entered: 0, waiting: BTreeMap::new(), closed: false };
    let turns = Turns { state: Mutex::new(state), changed: Condvar::new() };
    let worker = |_: &()| {
        let _closing = Closing(&turns);
        while let Some(turn) = turns.take(&exists) {
            let result = work(turn)?;
            turns.state().waiting.insert(turn, result);
            while let Some((turn, result)) = turns.due() {
                if enter(turn, result)?.is_break() {
                    return Ok(());
                }
                turns.state().entered += 1;
                turns.changed.notify_all();
            }
        }
        Ok(())
    };
    Workers::new().each(&vec![(); at_once], worker).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_entered_in_order_and_work_never_runs_far_ahead() {
        let entered = Mutex::new(Vec::new());
        let work = |turn| {
            assert!(turn < entered.lock().unwrap().len() as u64 + LAG);
            Ok(turn)
        };
        let enter = |_, result| {
            entered.lock().unwrap().push(result);
            Ok(if result == 900 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        };
        play(4, |turn| turn < 1000, work, enter).unwrap();
        assert_eq!(entered.into_inner().unwrap(), Vec::from_iter(0..=900));
    }
}

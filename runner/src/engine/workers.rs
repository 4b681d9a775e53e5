//! Runs work that waits for child processes on plain threads, `--jobs` at a time.
//!
//! Compiling and folding go to rayon's pool instead, where nothing waits for a child.

use crate::lang::STACK_BYTES;
use crate::model::Result;
use crate::process::{Permits, spare_thread};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};

/// Prepares the parts of every group on rayon's pool, behind all that other threads have asked
/// for. Meanwhile this thread gets ready, and then finishes the groups in order, each as soon as its
/// parts are there.
pub(super) fn pipeline<T: Sync, P: Send>(
    groups: &[&[T]],
    prepare: impl Fn(&T) -> P + Sync,
    get_ready: impl Fn(),
    mut finish: impl FnMut(usize, Vec<P>) -> Result<()>,
) -> Result<()> {
    let (senders, receivers): (Vec<_>, Vec<_>) =
        groups.iter().copied().flatten().map(|_| mpsc::sync_channel(1)).unzip();
    let mut finish_all = || {
        if !groups.is_empty() {
            get_ready();
        }
        let mut receivers = receivers.iter();
        for (number, group) in groups.iter().enumerate() {
            let parts = receivers.by_ref().take(group.len()).map(Receiver::recv).collect();
            // A part is missing only after a panic, which the scope passes on.
            let Ok(parts) = parts else { break };
            finish(number, parts)?;
        }
        Ok(())
    };
    // One job does one thing at a time, and a thread of the pool would wait for itself.
    let overlaps = rayon::current_num_threads() > 1 && rayon::current_thread_index().is_none();
    let finished = rayon::in_place_scope(|scope| {
        for (part, sender) in groups.iter().copied().flatten().zip(senders) {
            let prepare = &prepare;
            scope.spawn(move |_| drop(sender.send(prepare(part))));
        }
        overlaps.then(&mut finish_all)
    });
    finished.unwrap_or_else(finish_all)
}

pub struct Workers {
    jobs: usize,
    permits: Permits,
}

impl Default for Workers {
    fn default() -> Self {
        Self::new()
    }
}

impl Workers {
    /// As many as rayon has threads, which `--jobs` sets.
    pub fn new() -> Self {
        let jobs = rayon::current_num_threads();
        Self { jobs, permits: Permits::new(jobs) }
    }

    /// Maps `items` in order. After an error no further item starts, and the error of the
    /// earliest item is returned.
    pub fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let next = AtomicUsize::new(0);
        let take_items = || {
            let mut results = Vec::new();
            loop {
                let place = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(place) else { return results };
                let result = work(item);
                if result.is_err() {
                    next.store(items.len(), Ordering::Relaxed);
                }
                results.push((place, result));
            }
        };
        let mut results = std::thread::scope(|scope| {
            // Where there is no room for another thread, those that there are do its share.
            let spawn = |_| {
                let (room, builder) = (spare_thread()?, std::thread::Builder::new());
                let thread = builder.stack_size(STACK_BYTES).spawn_scoped(scope, take_items);
                Some((thread.ok()?, room))
            };
            let others: Vec<_> = (1..self.jobs.min(items.len())).map_while(spawn).collect();
            let mut results = take_items();
            for (other, _room) in others {
                results
                    .extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        results.sort_by_key(|&(place, _)| place);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// As [`Self::each`], for work that builds or runs something. However many batches ask, no more
    /// than `--jobs` such items are under way. `work` must not call this function: it would wait
    /// for a permit while it holds one, and once all do that, none comes free.
    pub fn jobs<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.each(items, |item| {
            let _permit = self.permits.take();
            work(item)
        })
    }
}

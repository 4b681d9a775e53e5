//! Fits the number of threads and children to the limits that the runner was started under, so
//! that a high `--jobs`, or a machine with many cores, costs speed and not the run.
//!
//! Memory that is used, as opposed to reserved, is not rationed.

use super::{Permit, Permits};
use crate::lang::STACK_BYTES;
use rustix::process::{Resource, getrlimit};
use std::sync::LazyLock;

/// Stacks get one part in so many of the address space. glibc reserves as much again for each
/// thread's arena, and the heap needs the rest.
const STACK_SHARE: u64 = 4;

/// While a child starts: three pipes, its input, a copy of each of its three streams, the pipe
/// that reports a failed `exec`, and two files for its output.
const DESCRIPTORS_PER_CHILD: u64 = 14;

/// A thread that waits for its turn may hold three descriptors of a project's copy. With one such
/// thread for so many descriptors, enough are left for the children.
const DESCRIPTOR_SHARE: u64 = 16;

/// For the standard streams, the scratch directory's lock, signals, records and the cache.
const OWN_DESCRIPTORS: u64 = 24;

fn limit(resource: Resource) -> u64 {
    getrlimit(resource).current.unwrap_or(u64::MAX)
}

/// How many threads may compute, and again how many may wait for children.
pub fn most_threads() -> usize {
    (limit(Resource::As) / STACK_SHARE / STACK_BYTES as u64 / 2).max(1) as usize
}

/// Room for one more thread that waits for children, if there is any.
pub fn spare_thread() -> Option<Permit<'static>> {
    static THREADS: LazyLock<Permits> = LazyLock::new(|| {
        Permits::new(most_threads().min((limit(Resource::Nofile) / DESCRIPTOR_SHARE) as usize))
    });
    THREADS.try_take()
}

fn children_that_fit() -> usize {
    (limit(Resource::Nofile).saturating_sub(OWN_DESCRIPTORS) / DESCRIPTORS_PER_CHILD) as usize
}

static CHILDREN: LazyLock<Permits> = LazyLock::new(|| Permits::new(children_that_fit().max(1)));

/// Waits until there are descriptors enough for one more child.
pub(super) fn room_for_child() -> Permit<'static> {
    CHILDREN.take()
}

/// A traced child needs as many again, and its observer may start a child of its own. So traced
/// children have permits apart, and one that waits for such a child can never be in its way.
pub(super) fn room_for_traced_child() -> Permit<'static> {
    static TRACED: LazyLock<Permits> =
        LazyLock::new(|| Permits::new((children_that_fit() / 3).max(1)));
    TRACED.take()
}

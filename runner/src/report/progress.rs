//! Shows on standard error that a long run is moving. A short one shows nothing.

use super::activity::{Activities, Activity};
use super::layout::{LABEL, status};
use super::text::{duration, escape};
use crate::model::words::number;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Until then a bar would only flicker.
const QUIET: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);
/// Plain lines start at the first interval, which doubles up to the second: often enough for a CI
/// service that ends silent jobs.
const LINES: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(60)];

pub struct Progress {
    meter: Arc<Meter>,
    /// The thread that draws. It ends when the sender is dropped.
    painter: Mutex<Option<(Sender<()>, JoinHandle<()>)>>,
}

struct Meter {
    done: AtomicU64,
    total: Option<u64>,
    unit: String,
    started: Instant,
    bar: ProgressBar,
    activities: Activities,
}

impl Progress {
    /// `unit` is a plural, such as `cases`.
    pub fn new(total: Option<u64>, unit: &str) -> Self {
        let meter = Arc::new(Meter {
            done: AtomicU64::new(0),
            total,
            unit: unit.to_owned(),
            started: Instant::now(),
            bar: ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden()),
            activities: Activities::default(),
        });
        let (sender, end) = mpsc::channel();
        let shared = Arc::clone(&meter);
        // A run that cannot have the thread goes on unseen.
        let thread = std::thread::Builder::new().spawn(move || shared.show(&end)).ok();
        Self { meter, painter: Mutex::new(thread.map(|thread| (sender, thread))) }
    }

    pub fn advance(&self, steps: u64) {
        self.meter.done.fetch_add(steps, Relaxed);
    }

    /// Names something that is under way, should it be among those that take the longest.
    pub fn begin(&self, what: String) -> Activity<'_> {
        self.meter.activities.begin(what)
    }

    /// Prints at once, above the bar.
    pub fn note(&self, text: impl AsRef<str>) {
        let lines: String = text.as_ref().lines().map(|line| escape(line) + "\n").collect();
        self.meter.bar.suspend(|| say(&lines));
    }

    /// Takes the bar away. Dropping does so too.
    pub fn finish(&self) {
        if let Some((sender, thread)) = self.painter.lock().ok().and_then(|mut it| it.take()) {
            drop(sender);
            let _ = thread.join();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Progress that cannot be written is no reason to end a run.
fn say(text: &str) {
    super::terminal::emit_aside(text);
}

impl Meter {
    fn words(&self) -> String {
        let of = self.total.map(|total| format!(" of {}", number(total))).unwrap_or_default();
        let time = duration(Duration::from_secs(self.started.elapsed().as_secs()));
        match (self.done.load(Relaxed), self.activities.words()) {
            (0, doing) if !doing.is_empty() => format!("for {time}{doing}"),
            (done, doing) => {
                let is_one = self.total.unwrap_or(done) == 1;
                let unit = self.unit.strip_suffix('s').filter(|_| is_one).unwrap_or(&self.unit);
                format!("{}{of} {unit} in {time}{doing}", number(done))
            }
        }
    }

    fn show(&self, end: &Receiver<()>) {
        let outlasts = |time| end.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if !outlasts(QUIET) {
            return;
        }
        let screen = ProgressDrawTarget::stderr();
        if screen.is_hidden() {
            let mut interval = LINES[0];
            while outlasts(interval) {
                say(&status(LABEL, "Running", &self.words()));
                interval = LINES[1].min(2 * interval);
            }
            return;
        }
        let gauge = if self.total.is_some() { "[{bar:25}]" } else { "{spinner}" };
        let template = format!("{{prefix:>12.cyan.bold}} {gauge} {{wide_msg}}");
        let style = ProgressStyle::with_template(&template).expect("the template is well formed");
        self.bar.set_style(style.progress_chars("=> "));
        self.bar.set_prefix("Running");
        self.bar.set_draw_target(screen);
        while outlasts(REDRAW) {
            self.bar.set_position(self.done.load(Relaxed));
            self.bar.set_message(self.words());
        }
        self.bar.finish_and_clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_step_is_no_plural() {
        let progress = Progress::new(None, "results");
        for start in ["1 result in ", "2 results in "] {
            progress.advance(1);
            assert!(progress.meter.words().starts_with(start));
        }
    }
}

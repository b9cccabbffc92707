//! Progress of long work: a bar on a terminal, a plain line now and then in a log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::log::{self, note};

const LOG_EVERY: Duration = Duration::from_secs(30);

pub struct Meter {
    task: String,
    total: Option<u64>,
    bar: Option<ProgressBar>,
    logged: Instant,
}

impl Meter {
    /// `total` is in any unit; without it, the count itself is shown.
    pub fn new(task: impl ToString, total: Option<u64>) -> Meter {
        let task = task.to_string();
        let bar = std::io::stderr().is_terminal().then(|| {
            let (bar, template) = match total {
                Some(total) => (ProgressBar::new(total), "{msg} {wide_bar} {percent}%, {eta} left"),
                None => (ProgressBar::no_length(), "{msg} {human_pos}"),
            };
            let style = ProgressStyle::with_template(template).unwrap_or(bar.style());
            let bar = bar.with_style(style).with_message(format!("{}: {task}", log::tool()));
            bar.tick();
            bar
        });
        Meter { task, total, bar, logged: Instant::now() }
    }

    pub fn set(&mut self, done: u64) {
        if let Some(bar) = &self.bar {
            bar.set_position(done);
        } else if self.logged.elapsed() >= LOG_EVERY {
            self.logged = Instant::now();
            match self.total {
                Some(total) => note!("{}: {}%", self.task, done * 100 / total.max(1)),
                None => note!("{}: {done}", self.task),
            }
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}

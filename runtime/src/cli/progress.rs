//! A progress line on standard error. It is drawn only on a terminal, and leaves no trace.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const STEPS: f64 = 1000.0;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(step: &str) -> Self {
        let bar = ProgressBar::new(STEPS as u64).with_finish(ProgressFinish::AndClear);
        let progress = Self(bar);
        progress.step(step);
        if !progress.0.is_hidden() {
            progress.0.enable_steady_tick(Duration::from_millis(100));
        }
        progress
    }

    /// A step that does not say how far it is.
    pub fn step(&self, step: &str) {
        self.style("{spinner} {msg} {elapsed}");
        self.0.set_message(step.to_owned());
    }

    /// What the library tells how far each of its steps is.
    pub fn bar(&self) -> impl Fn(&str, f64) + Sync {
        |step, share| {
            if self.0.message() != step {
                self.style("{spinner} {msg:30} {bar:30} {percent:>3}% {elapsed}");
                self.0.set_message(step.to_owned());
            }
            self.0.set_position((share * STEPS) as u64);
        }
    }

    fn style(&self, template: &str) {
        self.0.set_style(ProgressStyle::with_template(template).expect("a valid template"));
    }
}

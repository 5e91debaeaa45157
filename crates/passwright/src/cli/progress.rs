//! A line of progress that rewrites itself, and is only shown on a terminal.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The time between two drawings, and before the first, so that short work shows nothing.
const PAUSE: Duration = Duration::from_millis(200);

/// Shows what is going on, and for how long, until it is dropped. Nothing else may write to the
/// terminal meanwhile.
pub struct Progress(Option<Painter>);

/// The line has a thread of its own, so that its clock runs during one long step.
struct Painter {
    text: Arc<Mutex<String>>,
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

impl Progress {
    pub fn new(text: impl Display) -> Self {
        let can_rewrite = std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb");
        Self(can_rewrite.then(|| Painter::start(text.to_string())).flatten())
    }

    pub fn show(&self, text: impl Display) {
        if let Some(Ok(mut shown)) = self.0.as_ref().map(|painter| painter.text.lock()) {
            *shown = text.to_string();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(Painter { stop, thread, .. }) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Painter {
    fn start(text: String) -> Option<Self> {
        let (text, (stop, stopped)) = (Arc::new(Mutex::new(text)), mpsc::channel());
        let (shared, start) = (Arc::clone(&text), Instant::now());
        let paint = move || {
            // Spaces erase the line, so that no escape code reaches a user who wants none.
            let (mut out, mut width) = (std::io::stderr(), 0);
            while stopped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                let Ok(text) = shared.lock().map(|text| text.clone()) else { break };
                let line = format!("{text} ({} s)", start.elapsed().as_secs());
                width = line.len().max(width);
                let _ = out.write_all(format!("\r{line:width$}").as_bytes());
            }
            if width > 0 {
                let _ = out.write_all(format!("\r{:width$}\r", "").as_bytes());
            }
        };
        let thread = std::thread::Builder::new().spawn(paint).ok()?;
        Some(Self { text, stop, thread })
    }
}

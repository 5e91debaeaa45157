//! Work that starts when the events before it have ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use opencl_sys::*;

use super::event::Event;
use super::pool;
use crate::status::Result;
use crate::sync::lock;

/// How long work takes, beside waking a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    Short,
    Long,
}

/// What a command does. It owns the objects that it needs, and drops them before its event ends.
pub struct Work {
    pub(super) length: Length,
    run: Box<dyn FnOnce() -> Result + Send>,
}

impl Work {
    pub fn new(length: Length, run: impl FnOnce() -> Result + Send + 'static) -> Self {
        Self { length, run: Box::new(run) }
    }

    /// Work that only keeps `objects` alive until its turn has come.
    pub fn holding(objects: impl Send + 'static) -> Self {
        Self::new(Length::Short, move || {
            drop(objects);
            Ok(())
        })
    }
}

/// What a command needs of an earlier event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dependency {
    /// That it has ended, in any way.
    Order,
    Success,
}

pub(super) struct Command {
    event: Arc<Event>,
    work: Mutex<Option<Work>>,
    /// The events that it still waits for, and one more until they have all been named.
    blockers: AtomicUsize,
    /// Whether an event that had to succeed has failed.
    is_cancelled: AtomicBool,
}

impl Command {
    pub fn new(event: Arc<Event>, work: Work) -> Arc<Self> {
        let (blockers, is_cancelled) = (AtomicUsize::new(1), AtomicBool::new(false));
        Arc::new(Self { event, work: Mutex::new(Some(work)), blockers, is_cancelled })
    }

    pub fn wait_for(self: &Arc<Self>, event: &Event, dependency: Dependency) {
        self.blockers.fetch_add(1, Ordering::Relaxed);
        if let Some(status) = event.add_dependent(self, dependency) {
            Arc::clone(self).learn(status, dependency);
        }
    }

    /// Notes that an event has ended with `status`. Gives the command if it is now ready.
    pub fn learn(self: Arc<Self>, status: cl_int, dependency: Dependency) -> Option<Arc<Self>> {
        if status != CL_COMPLETE && dependency == Dependency::Success {
            self.is_cancelled.store(true, Ordering::Relaxed);
        }
        self.unblock()
    }

    pub fn unblock(self: Arc<Self>) -> Option<Arc<Self>> {
        (self.blockers.fetch_sub(1, Ordering::AcqRel) == 1).then_some(self)
    }

    /// Runs a ready command on the pool. The thread goes on with one that this makes ready.
    pub fn spawn(self: Arc<Self>) {
        pool::spawn(move || {
            let mut next = Some(self);
            while let Some(command) = next {
                let mut ready = command.run().into_iter();
                next = ready.next();
                ready.for_each(Self::spawn);
            }
        });
    }

    /// Runs a ready command, and gives those that were waiting only for it.
    pub fn run(self: Arc<Self>) -> Vec<Arc<Self>> {
        let work = lock(&self.work).take().expect("a command becomes ready once");
        if self.is_cancelled.load(Ordering::Relaxed) {
            drop(work);
            return self.event.end(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
        self.event.advance(CL_SUBMITTED);
        self.event.advance(CL_RUNNING);
        let outcome = catch_unwind(AssertUnwindSafe(work.run)).unwrap_or(Err(CL_OUT_OF_RESOURCES));
        if let (Err(status), Some(queue)) = (outcome, &self.event.queue) {
            queue.failure.store(status, Ordering::Relaxed);
        }
        self.event.end(outcome.err().unwrap_or(CL_COMPLETE))
    }
}

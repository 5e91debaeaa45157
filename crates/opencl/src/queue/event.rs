//! Events. A status counts down from `CL_QUEUED` to `CL_COMPLETE`, and a negative one is an error.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, LazyLock, Mutex};
use std::time::Instant;

use opencl_sys::*;

use super::command::{Command, Dependency};
use super::{Queue, callbacks};
use crate::context::Context;
use crate::handle::{Handle, Object};
use crate::info::Info;
use crate::status::{Result, Status, require};
use crate::sync::{lock, wait};

type Callback = Box<dyn FnOnce(cl_int) + Send>;

pub struct Event {
    handle: Handle,
    pub context: Arc<Context>,
    /// A user event has none.
    pub(super) queue: Option<Arc<Queue>>,
    kind: cl_command_type,
    is_set_by_user: AtomicBool,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    status: cl_int,
    /// Whether the status is final, and its callbacks have had their turn.
    has_ended: bool,
    has_waiters: bool,
    /// When it reached each status, if its queue has profiling.
    times: [u64; 4],
    /// Each with the status that it waits for.
    callbacks: Vec<(cl_int, Callback)>,
    dependents: Vec<(Arc<Command>, Dependency)>,
}

/// The clock of the device and of the host, in nanoseconds.
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

impl Object for Event {
    const INVALID: Status = CL_INVALID_EVENT;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Event {
    fn new(context: Arc<Context>, queue: Option<Arc<Queue>>, kind: cl_command_type) -> Arc<Self> {
        let status = if queue.is_some() { CL_QUEUED } else { CL_SUBMITTED };
        let event = Arc::new(Self {
            handle: Handle::default(),
            context,
            queue,
            kind,
            is_set_by_user: AtomicBool::new(false),
            state: Mutex::default(),
            ended: Condvar::new(),
        });
        event.advance(status);
        event
    }

    pub(super) fn of_command(queue: &Arc<Queue>, kind: cl_command_type) -> Arc<Self> {
        Self::new(Arc::clone(&queue.context), Some(Arc::clone(queue)), kind)
    }

    pub fn of_user(context: Arc<Context>) -> Arc<Self> {
        Self::new(context, None, CL_COMMAND_USER)
    }

    pub fn set_user_status(self: &Arc<Self>, status: cl_int) -> Result {
        require(self.queue.is_none(), CL_INVALID_EVENT)?;
        require(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
        require(!self.is_set_by_user.swap(true, Ordering::Relaxed), CL_INVALID_OPERATION)?;
        self.end(status).into_iter().for_each(Command::spawn);
        Ok(())
    }

    fn is_profiled(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.flags & CL_QUEUE_PROFILING_ENABLE != 0)
    }

    pub(super) fn advance(self: &Arc<Self>, status: cl_int) {
        let mut state = lock(&self.state);
        state.status = status;
        if status >= CL_COMPLETE && self.is_profiled() {
            state.times[status as usize] = now();
        }
        let due: Vec<_> = state.callbacks.extract_if(.., |(at, _)| status <= *at).collect();
        drop(state);
        due.into_iter().for_each(|(at, callback)| self.call(callback, at, status));
    }

    /// Calls a `callback` that waits for the status `at`, which the event has reached or passed.
    fn call(self: &Arc<Self>, callback: Callback, at: cl_int, status: cl_int) {
        // The callback may use the event's handle, though the application has released it.
        let event = Arc::clone(self);
        callbacks::run(move || {
            callback(if status < CL_COMPLETE { status } else { at });
            drop(event);
        });
    }

    pub fn add_callback(self: &Arc<Self>, at: cl_int, callback: Callback) -> Result {
        require((CL_COMPLETE..=CL_SUBMITTED).contains(&at), CL_INVALID_VALUE)?;
        let mut state = lock(&self.state);
        let status = state.status;
        if status > at {
            state.callbacks.push((at, callback));
        } else {
            drop(state);
            self.call(callback, at, status);
        }
        Ok(())
    }

    /// Gives the event its final `status`, and gives the commands that were waiting only for it.
    pub(super) fn end(self: &Arc<Self>, status: cl_int) -> Vec<Arc<Command>> {
        self.advance(status);
        let mut state = lock(&self.state);
        state.has_ended = true;
        let (dependents, has_waiters) = (std::mem::take(&mut state.dependents), state.has_waiters);
        drop(state);
        if has_waiters {
            self.ended.notify_all();
        }
        dependents.into_iter().filter_map(|(command, need)| command.learn(status, need)).collect()
    }

    /// Makes `command` wait for the event, or else gives the status that this has ended with.
    pub(super) fn add_dependent(&self, command: &Arc<Command>, need: Dependency) -> Option<cl_int> {
        let mut state = lock(&self.state);
        if !state.has_ended {
            state.dependents.push((Arc::clone(command), need));
        }
        state.has_ended.then_some(state.status)
    }

    pub fn wait(&self) -> Result {
        let mut state = lock(&self.state);
        while !state.has_ended {
            state.has_waiters = true;
            state = wait(&self.ended, state);
        }
        require(state.status == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }

    pub fn wait_for_all(events: &[Arc<Self>]) -> Result {
        events.windows(2).try_for_each(|pair| pair[0].context.require_same(&pair[1].context))?;
        let failures = events.iter().filter(|event| event.wait().is_err()).count();
        require(failures == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }

    pub fn info(&self, name: cl_event_info) -> Result<Info> {
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => {
                Info::size(self.queue.as_ref().map_or(0, |queue| queue.handle().address()))
            }
            CL_EVENT_CONTEXT => Info::size(self.context.handle().address()),
            CL_EVENT_COMMAND_TYPE => Info::uint(self.kind),
            CL_EVENT_COMMAND_EXECUTION_STATUS => Info::int(lock(&self.state).status),
            CL_EVENT_REFERENCE_COUNT => Info::uint(self.handle.references()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    pub fn profiling_info(&self, name: cl_profiling_info) -> Result<Info> {
        let state = lock(&self.state);
        require(
            self.is_profiled() && state.status == CL_COMPLETE,
            CL_PROFILING_INFO_NOT_AVAILABLE,
        )?;
        let status = match name {
            CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
            CL_PROFILING_COMMAND_START => CL_RUNNING,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
            _ => return Err(CL_INVALID_VALUE),
        };
        Ok(Info::ulong(state.times[status as usize]))
    }
}

impl Drop for Event {
    /// A user event that was never set cancels the commands that wait for it.
    fn drop(&mut self) {
        let dependents = std::mem::take(&mut lock(&self.state).dependents);
        let ready =
            dependents.into_iter().filter_map(|(it, need)| it.learn(CL_INVALID_EVENT, need));
        ready.for_each(Command::spawn);
    }
}

//! Command queues.
//!
//! A queue holds no commands. It only says which earlier events a new [`Command`] waits for, and
//! the last of those to end starts it. So every command is flushed from the start.

mod callbacks;
mod command;
mod event;
pub mod pool;

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;

use self::command::{Command, Dependency};
pub use self::command::{Length, Work};
pub use self::event::{Event, now};
use crate::context::{Context, Properties};
use crate::device::{self, DEVICE};
use crate::handle::{Handle, Object};
use crate::info::Info;
use crate::status::{Result, Status, require};
use crate::sync::lock;

pub struct Queue {
    handle: Handle,
    pub context: Arc<Context>,
    flags: cl_command_queue_properties,
    properties: Properties,
    order: Mutex<Order>,
    /// The error of a command that failed as it ran, until a call that waits has returned it.
    failure: AtomicI32,
}

/// The events that may not have ended. A command keeps its event alive until then.
#[derive(Default)]
struct Order {
    /// What every later command waits for. In an in-order queue, that is the last command.
    barrier: Weak<Event>,
    since_barrier: Vec<Weak<Event>>,
}

/// What all `clEnqueue*` calls have in common.
pub struct Request {
    pub queue: Arc<Queue>,
    kind: cl_command_type,
    waits: Vec<Arc<Event>>,
    pub is_blocking: bool,
}

impl Object for Queue {
    const INVALID: Status = CL_INVALID_COMMAND_QUEUE;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        flags: cl_command_queue_properties,
        properties: Properties,
    ) -> Result<Arc<Self>> {
        require(flags & !device::QUEUE_PROPERTIES == 0, CL_INVALID_VALUE)?;
        let (handle, failure) = (Handle::default(), AtomicI32::new(CL_SUCCESS));
        Ok(Arc::new(Self { handle, context, flags, properties, order: Mutex::default(), failure }))
    }

    pub fn with_properties(context: Arc<Context>, properties: Properties) -> Result<Arc<Self>> {
        let names = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(u64::from);
        let [flags, size] = properties.values(names).ok_or(CL_INVALID_VALUE)?;
        let flags = flags.unwrap_or(0);
        let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        require(flags & on_device != on_device, CL_INVALID_QUEUE_PROPERTIES)?;
        require(size.is_none(), CL_INVALID_VALUE)?;
        Self::new(context, flags, properties)
    }

    /// Waits for all commands so far.
    pub fn finish(&self) -> Result {
        let pending = lock(&self.order).pending();
        pending.iter().for_each(|event| _ = event.wait());
        self.take_failure()
    }

    fn take_failure(&self) -> Result {
        let failure = self.failure.swap(CL_SUCCESS, Ordering::Relaxed);
        require(failure == CL_SUCCESS, failure)
    }

    /// Puts `event` at the end, and gives the earlier events that its command must wait for.
    fn append(&self, event: &Arc<Event>, request: &Request) -> Vec<Arc<Event>> {
        let is_barrier = self.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
            || request.kind == CL_COMMAND_BARRIER;
        let waits_for_all = request.waits.is_empty()
            && matches!(request.kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        let mut order = lock(&self.order);
        let earlier =
            if waits_for_all { order.pending() } else { Vec::from_iter(order.barrier.upgrade()) };
        if is_barrier {
            order.barrier = Arc::downgrade(event);
        } else {
            order.push(event);
        }
        earlier
    }

    pub fn info(&self, name: cl_command_queue_info) -> Result<Info> {
        Ok(match name {
            CL_QUEUE_CONTEXT => Info::size(self.context.handle().address()),
            CL_QUEUE_DEVICE => Info::size(DEVICE.address()),
            CL_QUEUE_REFERENCE_COUNT => Info::uint(self.handle.references()),
            CL_QUEUE_PROPERTIES => Info::ulong(self.flags),
            CL_QUEUE_PROPERTIES_ARRAY => self.properties.info(),
            CL_QUEUE_DEVICE_DEFAULT => Info::size(0),
            // Only a queue on the device has a size.
            CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

impl Order {
    fn pending(&self) -> Vec<Arc<Event>> {
        self.since_barrier.iter().chain([&self.barrier]).filter_map(Weak::upgrade).collect()
    }

    fn push(&mut self, event: &Arc<Event>) {
        let events = &mut self.since_barrier;
        if events.len() == events.capacity() {
            events.retain(|event| event.strong_count() > 0);
            events.reserve(events.len());
        }
        events.push(Arc::downgrade(event));
    }
}

impl Request {
    pub fn new(queue: Arc<Queue>, kind: cl_command_type, waits: Vec<Arc<Event>>) -> Result<Self> {
        waits.iter().try_for_each(|event| queue.context.require_same(&event.context))?;
        Ok(Self { queue, kind, waits, is_blocking: false })
    }

    /// Makes the command. It runs on this thread if it is ready, and either is waited for anyway or
    /// takes less time than waking another thread.
    pub fn submit(self, work: Work) -> Result<Arc<Event>> {
        let queue = &self.queue;
        let runs_here = self.is_blocking || work.length == Length::Short;
        let event = Event::of_command(queue, self.kind);
        let command = Command::new(Arc::clone(&event), work);
        for earlier in queue.append(&event, &self) {
            command.wait_for(&earlier, Dependency::Order);
        }
        self.waits.iter().for_each(|event| command.wait_for(event, Dependency::Success));
        match command.unblock() {
            Some(ready) if runs_here => ready.run().into_iter().for_each(Command::spawn),
            Some(ready) => ready.spawn(),
            None => {}
        }
        if self.is_blocking {
            let outcome = event.wait();
            queue.take_failure().and(outcome)?;
        }
        Ok(event)
    }
}

//! Contexts, and lists of properties.

use std::sync::Arc;

use opencl_sys::*;

use crate::device::DEVICE;
use crate::handle::{Destructors, Handle, Object};
use crate::info::Info;
use crate::memory::SharedMemory;
use crate::platform::PLATFORM;
use crate::settings::say;
use crate::status::{Result, Status, require};

/// The application's callback for errors.
pub type Notify = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub destructors: Destructors,
    handle: Handle,
    properties: Properties,
    notify: Option<Notify>,
    pub shared_memory: SharedMemory,
}

impl Object for Context {
    const INVALID: Status = CL_INVALID_CONTEXT;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Context {
    pub fn new(properties: Properties, notify: Option<Notify>) -> Result<Arc<Self>> {
        let names = [CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC].map(|name| name as u64);
        let [platform, user_sync] = properties.values(names).ok_or(CL_INVALID_PROPERTY)?;
        require(platform.is_none_or(|it| it == PLATFORM.address() as u64), CL_INVALID_PLATFORM)?;
        require(user_sync.is_none_or(|truth| truth <= 1), CL_INVALID_PROPERTY)?;
        Ok(Arc::new(Self {
            destructors: Destructors::default(),
            handle: Handle::default(),
            properties,
            notify,
            shared_memory: SharedMemory::default(),
        }))
    }

    /// Objects that are used together must belong to one context.
    pub fn require_same(&self, other: &Self) -> Result {
        require(std::ptr::eq(self, other), CL_INVALID_CONTEXT)
    }

    /// Tells the user, and the application's callback, what an error code has no room for.
    pub fn report(&self, message: &str) {
        say(message);
        if let Some(notify) = &self.notify {
            notify(message);
        }
    }

    pub fn info(&self, name: cl_context_info) -> Result<Info> {
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => Info::uint(self.handle.references()),
            CL_CONTEXT_NUM_DEVICES => Info::uint(1),
            CL_CONTEXT_DEVICES => Info::size(DEVICE.address()),
            CL_CONTEXT_PROPERTIES => self.properties.info(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

/// Pairs of a name and a value, and then a zero. It is empty if the application gave no list.
#[derive(Default)]
pub struct Properties(pub Vec<u64>);

impl Properties {
    /// The value of each of `names`, unless the list has another name or repeats one.
    pub fn values<const N: usize>(&self, names: [u64; N]) -> Option<[Option<u64>; N]> {
        let mut values = [None; N];
        for &[name, value] in self.0.as_chunks().0 {
            let index = names.iter().position(|&known| known == name)?;
            if values[index].replace(value).is_some() {
                return None;
            }
        }
        Some(values)
    }

    pub fn info(&self) -> Info {
        Info::ulongs(&self.0)
    }
}

//! Which object a handle names, and how many references the application holds to it.
//!
//! A handle is the address of a [`Slot`], and is only ever looked up in a table, never followed.
//! The loader does follow it, so slots are never freed. They are reused late, so that a call on a
//! released object gets an error code.
//!
//! Objects hold each other by [`Arc`]. One that the application has released keeps its handle for
//! as long as something else needs it, as a kernel needs its program.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, Weak};

use hashbrown::HashMap;
use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::ffi::DISPATCH;
use crate::status::{Result, Status};
use crate::sync::lock;

/// A slot is reused only when this many others have become free after it.
const QUARANTINE: usize = 1024;

/// What the loader expects at the address of any handle.
#[repr(C)]
pub struct Slot(&'static cl_icd_dispatch);

impl Slot {
    pub const fn new() -> Self {
        Self(&DISPATCH)
    }

    pub fn address(&'static self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }
}

pub trait Object: Any + Send + Sync {
    /// The error for a handle that names no such object.
    const INVALID: Status;

    fn handle(&self) -> &Handle;
}

/// An object's place in the table. It has none until the application is given the object.
#[derive(Default)]
pub struct Handle(OnceLock<&'static Slot>);

struct Entry {
    object: Weak<dyn Any + Send + Sync>,
    /// Keeps the object alive while `references` isn't zero.
    held: Option<Arc<dyn Any + Send + Sync>>,
    references: u32,
}

/// No object may be dropped while this is locked, since dropping one locks it.
#[derive(Default)]
struct Table {
    live: HashMap<usize, Entry>,
    free: VecDeque<&'static Slot>,
}

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

impl Handle {
    pub fn address(&self) -> usize {
        self.0.get().map_or(0, |slot| slot.address())
    }

    /// The application's references, or one for whatever keeps the object alive without them.
    pub fn references(&self) -> u32 {
        lock(&TABLE).live.get(&self.address()).map_or(0, |entry| entry.references).max(1)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(slot) = self.0.get() {
            let mut table = lock(&TABLE);
            table.live.remove(&slot.address());
            table.free.push_back(slot);
        }
    }
}

/// Gives the application its first reference to a new `object`.
pub fn publish<T: Object>(object: &Arc<T>) -> usize {
    let mut table = lock(&TABLE);
    let reused = if table.free.len() > QUARANTINE { table.free.pop_front() } else { None };
    let slot = object.handle().0.get_or_init(|| reused.unwrap_or_else(new_slot));
    let held: Arc<dyn Any + Send + Sync> = object.clone();
    let entry = Entry { object: Arc::downgrade(&held), held: Some(held), references: 1 };
    table.live.insert(slot.address(), entry);
    slot.address()
}

fn new_slot() -> &'static Slot {
    Box::leak(Box::new(Slot::new()))
}

pub fn find<T: Object>(address: usize) -> Result<Arc<T>> {
    let object = lock(&TABLE).live.get(&address).and_then(|entry| entry.object.upgrade());
    object.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
}

pub fn retain<T: Object>(address: usize) -> Result {
    recount::<T>(address, 1)
}

pub fn release<T: Object>(address: usize) -> Result {
    recount::<T>(address, -1)
}

fn recount<T: Object>(address: usize, change: i32) -> Result {
    // This may be the last reference, and is dropped after the lock.
    let object = find::<T>(address)?;
    let mut table = lock(&TABLE);
    let entry = table.live.get_mut(&address).ok_or(T::INVALID)?;
    entry.references = entry.references.checked_add_signed(change).ok_or(T::INVALID)?;
    entry.held = if entry.references > 0 { Some(object.clone()) } else { None };
    Ok(())
}

/// The application's callbacks for the end of an object. They run from the last to the first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(&self, callback: impl FnOnce() + Send + 'static) {
        lock(&self.0).push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        lock(&self.0).drain(..).rev().for_each(|callback| callback());
    }
}

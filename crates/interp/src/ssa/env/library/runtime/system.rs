//! The system calls of a process with one thread, three descriptors, no files and no signals.

use super::super::host::{EBADF, EINVAL, EIO, EPERM, error_text};
use super::super::scan::Input;
use super::super::{NULL, int};
use super::{Answer, Arguments, Process, done};
use crate::stop::{Step, unsupported};
use crate::word::Word;

/// The size of `struct sigaction`.
const ACTION_SIZE: u64 = 152;

impl Process<'_> {
    pub(super) fn call_system(&mut self, name: &str, a: &Arguments) -> Answer {
        const SC_PAGESIZE: u64 = 30;
        Ok(Some(match name {
            "read" if a[0] == NULL => {
                let bytes = self.take(&mut { Input::STDIN }, a[2].bits as usize, |_| true)?;
                self.store_text(a[1], &bytes)?;
                Word::new(bytes.len() as u64)
            }
            "write" if matches!(a[0].bits, 1 | 2) => {
                self.write_parts(a[0], &[(a[1], a[2].bits)])?
            }
            "writev" if matches!(a[0].bits, 1 | 2) => {
                let part = |index: u64| {
                    let entry = a[1].offset(16 * index);
                    Ok((self.pointer_at(entry)?, self.number_at(entry.offset(8), 8)?))
                };
                let parts = (0..a[2].bits).map(part).collect::<Step<Vec<_>>>()?;
                self.write_parts(a[0], &parts)?
            }
            "close" if a[0].bits < 3 => NULL,
            "read" | "write" | "writev" | "close" => self.fail(EBADF, int(-1))?,
            "open" | "open64" | "stat" | "stat64" | "fstat" | "fstat64" | "statx" | "lseek"
            | "lseek64" | "readlink" | "access" => self.fail(EPERM, int(-1))?,
            "getcwd" | "realpath" | "isatty" => self.fail(EPERM, NULL)?,
            // The three descriptors are open, which is all that a `poll` for no event asks.
            "poll" if a[2] == NULL && self.number_at(a[0].offset(4), 2)? == 0 => NULL,
            "getpid" | "gettid" | "pthread_self" => int(1),
            "sysconf" if a[0].bits == SC_PAGESIZE => int(4096),
            "getauxval" | "signal" | "_Unwind_Backtrace" => NULL,
            "sigaction" => return self.clear_if_given(a[2], ACTION_SIZE),
            "sigaltstack" => return self.clear_if_given(a[1], 24),
            "clock_gettime" => return self.clear_if_given(a[1], 16),
            "gettimeofday" => return self.clear_if_given(a[0], 16),
            "_ZNSt6chrono3_V212steady_clock3nowEv" | "_ZNSt6chrono3_V212system_clock3nowEv" => NULL,
            "getrandom" => self.fill(a[0], NULL, a[1].bits).map(|()| a[1])?,
            "posix_memalign" => match self.call_named("aligned_alloc", &a[1..3])? {
                NULL => int(EINVAL.into()),
                object => return done(self.set_fields(a[0], &[object])),
            },
            "__xpg_strerror_r" => {
                let text = error_text(a[0].bits as i32).as_bytes();
                return done(self.store_prefix(a[1], a[2].bits, text));
            }
            "pthread_getattr_np" => int(EPERM.into()),
            _ => return self.call_threads(name, a),
        }))
    }

    fn call_threads(&mut self, name: &str, a: &Arguments) -> Answer {
        let keys = &mut self.env.runtime.thread_keys;
        Ok(Some(match name {
            "pthread_key_create" => {
                keys.push(NULL);
                let key = Word::new(keys.len() as u64 - 1);
                self.memory.charge(size_of::<Word>() as u64)?;
                return done(self.store_scalar(a[0], 4, key));
            }
            "pthread_getspecific" => keys.get(a[0].bits as usize).copied().unwrap_or(NULL),
            "pthread_setspecific" => {
                keys.get_mut(a[0].bits as usize).map_or(int(EINVAL.into()), |slot| {
                    *slot = a[1];
                    NULL
                })
            }
            "pthread_key_delete"
            | "pthread_mutex_init"
            | "pthread_mutex_destroy"
            | "pthread_mutex_lock"
            | "pthread_mutex_unlock" => NULL,
            "pthread_create" => return unsupported("a program with several threads"),
            _ => return Ok(None),
        }))
    }

    pub(super) fn clear_if_given(&mut self, pointer: Word, size: u64) -> Answer {
        done(if pointer == NULL { Ok(()) } else { self.fill(pointer, NULL, size) })
    }

    fn write_parts(&mut self, descriptor: Word, parts: &[(Word, u64)]) -> Step<Word> {
        let mut bytes = Vec::new();
        for &(start, size) in parts {
            bytes.extend(self.bytes(start, size)?);
        }
        if self.host().write(descriptor.bits as usize - 1, &bytes) {
            return Ok(Word::new(bytes.len() as u64));
        }
        self.fail(EIO, int(-1))
    }
}

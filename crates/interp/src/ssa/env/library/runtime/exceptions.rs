//! Exceptions, as in the Itanium C++ ABI. The interpreter is the personality function: it matches
//! the clauses of landing pads itself, for Rust's panics too.
//!
//! A function of the library throws by stopping with [`Stop::Unwind`].

use passwright_ir::{Function, Inst, Op};

use super::super::{NULL, int};
use super::{Answer, Arguments, Member, Process, boolean, done};
use crate::memory::Byte;
use crate::stop::{Step, Stop, undefined, unsupported};
use crate::word::Word;

/// An exception of C++.
#[derive(Clone, Copy)]
pub(super) struct Thrown {
    /// Its `type_info`.
    ty: Word,
    destructor: Word,
    /// What the handler that was last chosen receives.
    adjusted: Word,
    /// Its throws and handlers that are in progress, and its `exception_ptr`s.
    references: u64,
}

/// What `llvm.eh.typeid.for` gives for a `type_info`, or for null.
fn selector(ty: Word) -> Word {
    Word::new(ty.tag.as_global().map_or(1, |index| index as u64 + 2))
}

impl Process<'_> {
    pub(super) fn call_exceptions(&mut self, name: &str, a: &Arguments) -> Answer {
        const END_OF_STACK: i64 = 5;
        if let Some(member) = Member::of(name, "St15__exception_ptr13exception_ptr") {
            let exception = self.pointer_at(a[0])?;
            return match member.name {
                "_M_addref" => done(self.retain(exception)),
                "_M_release" => done(self.release(exception)),
                _ => Ok(None),
            };
        }
        Ok(Some(match name {
            _ if name.starts_with("llvm.eh.typeid.for") => selector(a[0]),
            "_Unwind_RaiseException" => self.raise(a[0]).map(|()| int(END_OF_STACK))?,
            "__cxa_allocate_exception" => self.allocate_heap(a[0].bits, Byte::UNDEF, 16)?,
            "__cxa_free_exception" => return done(self.free(a[0])),
            "__cxa_throw" => return self.throw_new(a[0], a[1], a[2]),
            "__cxa_init_primary_exception" => self.register(a[0], a[1], a[2]),
            "__cxa_rethrow" => {
                let Some(&exception) = self.runtime().caught.last() else {
                    return self.abort(None);
                };
                return self.throw_again(exception);
            }
            "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE" => {
                let exception = self.pointer_at(a[0])?;
                return self.throw_again(exception);
            }
            "__cxa_get_exception_ptr" => self.thrown(a[0])?.adjusted,
            "__cxa_begin_catch" => {
                let runtime = self.runtime();
                runtime.uncaught = runtime.uncaught.saturating_sub(1);
                runtime.caught.push(a[0]);
                self.thrown(a[0])?.adjusted
            }
            "__cxa_end_catch" => {
                let exception = self.runtime().caught.pop().unwrap_or(NULL);
                return done(self.release(exception));
            }
            "_ZSt17current_exceptionv" => {
                let exception = self.runtime().caught.last().copied().unwrap_or(NULL);
                self.retain(exception)?;
                return done(self.set_fields(a[0], &[exception]));
            }
            "_ZSt19uncaught_exceptionsv" => Word::new(self.runtime().uncaught),
            "_ZSt18uncaught_exceptionv" => boolean(self.runtime().uncaught > 0),
            "_ZSt9terminatev" | "__cxa_call_unexpected" => {
                let exception = self.runtime().caught.last().copied();
                return self.abort(exception);
            }
            "__cxa_pure_virtual" => return undefined("a call to a pure virtual function"),
            "__cxa_guard_acquire" => boolean(self.number_at(a[0], 1)? == 0),
            "__cxa_guard_release" => return done(self.store_scalar(a[0], 1, int(1))),
            "__cxa_guard_abort" => NULL,
            _ => return Ok(None),
        }))
    }

    fn thrown(&mut self, exception: Word) -> Step<&mut Thrown> {
        match self.runtime().thrown.get_mut(&exception.bits) {
            Some(thrown) => Ok(thrown),
            None => unsupported("a handler of C++ for another language's exception"),
        }
    }

    fn register(&mut self, exception: Word, ty: Word, destructor: Word) -> Word {
        let thrown = Thrown { ty, destructor, adjusted: exception, references: 0 };
        self.runtime().thrown.insert(exception.bits, thrown);
        exception
    }

    fn retain(&mut self, exception: Word) -> Step {
        if exception != NULL {
            self.thrown(exception)?.references += 1;
        }
        Ok(())
    }

    fn release(&mut self, exception: Word) -> Step {
        if exception == NULL {
            return Ok(());
        }
        let thrown = self.thrown(exception)?;
        thrown.references = thrown.references.saturating_sub(1);
        let &mut Thrown { references: 0, destructor, .. } = thrown else { return Ok(()) };
        self.runtime().thrown.remove(&exception.bits);
        if destructor != NULL {
            self.call_pointer(destructor, &[exception])?;
        }
        self.free(exception)
    }

    pub(super) fn throw_new<T>(&mut self, exception: Word, ty: Word, destructor: Word) -> Step<T> {
        self.register(exception, ty, destructor);
        self.throw_again(exception)
    }

    fn throw_again<T>(&mut self, exception: Word) -> Step<T> {
        self.retain(exception)?;
        self.runtime().uncaught += 1;
        self.raise(exception)?;
        self.abort(Some(exception))
    }

    /// `std::terminate`.
    fn abort<T>(&mut self, exception: Option<Word>) -> Step<T> {
        let mut message = b"terminate called".to_vec();
        if let Some(exception) = exception {
            let (ty, standard) = (self.thrown(exception)?.ty, self.symbol("_ZTISt9exception")?);
            let name = self.pointer_at(ty.offset(8))?;
            message.extend(b" after throwing an instance of ");
            message.extend(self.string(name)?);
            if let Some(base) = self.caught_as(exception, ty, standard)? {
                let vtable = self.pointer_at(base)?;
                let what = self.pointer_at(vtable.offset(16))?;
                let text = self.call_pointer(what, &[base])?;
                message.extend(b": ");
                message.extend(self.string(text)?);
            }
        }
        message.push(b'\n');
        self.host().write(1, &message);
        Err(Box::new(Stop::Abort))
    }

    /// Starts to unwind if there is a handler. If there is none, it returns and no cleanup runs.
    fn raise(&mut self, exception: Word) -> Step {
        self.runtime().in_flight = Some(exception);
        for index in (0..self.thread.frames.len()).rev() {
            self.spend(1)?;
            let frame = &self.thread.frames[index];
            let function = frame.code.function;
            if let Some(pad) = frame.landing_pad()
                && self.choose_clause(function, pad)? != NULL
            {
                return Err(Box::new(Stop::Unwind));
            }
        }
        Ok(())
    }

    /// Whether the exception in flight enters `pad`, which then gets its selector.
    pub(crate) fn enters_pad(&mut self, function: &Function, pad: Inst) -> Step<bool> {
        let selector = self.choose_clause(function, pad)?;
        self.runtime().selector = selector.bits;
        Ok(selector != NULL || function.op(pad) == Op::LandingPad { cleanup: true })
    }

    /// The selector of the first clause that applies to the exception in flight, or else zero.
    fn choose_clause(&mut self, function: &Function, pad: Inst) -> Step<Word> {
        if !matches!(function.op(pad), Op::LandingPad { .. }) {
            return unsupported(format!("`{}`", function.op(pad).keyword()));
        }
        for clause in function.operands(pad).iter().filter_map(|clause| clause.as_constant()) {
            let types = self.constant(clause)?;
            let mut is_listed = false;
            for &ty in &types.words {
                is_listed = is_listed || self.catches(ty)?;
            }
            match (self.image.cx.is_aggregate(types.shape.ty), is_listed) {
                (true, false) => return Ok(int(-1)),
                (false, true) => return Ok(selector(types.words[0])),
                _ => {}
            }
        }
        Ok(NULL)
    }

    fn catches(&mut self, handler: Word) -> Step<bool> {
        let exception = self.runtime().in_flight.unwrap_or(NULL);
        let thrown = self.runtime().thrown.get(&exception.bits).copied();
        let Some(Thrown { ty, .. }) = thrown.filter(|_| handler != NULL) else {
            return Ok(handler == NULL);
        };
        let Some(adjusted) = self.caught_as(exception, ty, handler)? else { return Ok(false) };
        self.thrown(exception)?.adjusted = adjusted;
        Ok(true)
    }
}

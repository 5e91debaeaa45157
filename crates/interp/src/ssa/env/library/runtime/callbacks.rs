//! The functions that call the program: sorting, searching, and what runs at its end.

use super::super::{Library, NULL};
use super::{Answer, Arguments, Process, done, padded};
use crate::memory::Byte;
use crate::ssa::env::program::Program;
use crate::stop::{Limit, Step, Stop, exceeded};
use crate::word::Word;

/// Each level takes room on the host's stack.
const DEEPEST_CALLBACK: usize = 32;

impl Process<'_> {
    pub(super) fn call_with_callback(&mut self, name: &str, a: &Arguments) -> Answer {
        match name {
            "qsort" => return done(self.sort(a[0], a[1].bits, a[2].bits, a[3])),
            "bsearch" => return self.bisect(a).map(Some),
            "__cxa_thread_atexit" | "__cxa_thread_atexit_impl" => {
                self.runtime().at_exit[0].push((a[0], a[1]));
            }
            "atexit" | "__cxa_atexit" => self.runtime().at_exit[1].push((a[0], a[1])),
            "_exit" | "_Exit" => {
                self.runtime().has_quit = true;
                return Err(Box::new(Stop::Exit(a[0].bits as i32)));
            }
            _ => return Ok(None),
        }
        done(self.memory.charge(2 * size_of::<Word>() as u64))
    }

    /// Runs the handlers that `atexit` and its kin were given, the latest first.
    pub(crate) fn run_exit_handlers(&mut self) -> Step {
        while let Some((function, argument)) = self.runtime().at_exit.iter_mut().find_map(Vec::pop)
        {
            self.call_pointer(function, &[argument])?;
        }
        Ok(())
    }

    /// Calls a function of the program or of the library. It may take fewer arguments.
    pub(crate) fn call_pointer(&mut self, function: Word, arguments: &[Word]) -> Step<Word> {
        let name = self.callee_name(function)?;
        self.call_named(&name, arguments)
    }

    pub(super) fn call_named(&mut self, name: &str, arguments: &[Word]) -> Step<Word> {
        if self.runtime().callbacks >= DEEPEST_CALLBACK {
            return exceeded(Limit::Depth);
        }
        self.runtime().callbacks += 1;
        let (cx, a) = (self.image.cx, padded(arguments.iter().copied()));
        let mut rows = Program::TABLES.iter().copied().flatten();
        let result = if let Some(body) = cx.find_global(name).and_then(|it| self.image.body(it)) {
            let result = self.run_function(body, &a[..body.params().len().min(a.len())]);
            result.map(|words| words.first().copied().unwrap_or(NULL))
        } else if let Some(row) = rows.find(|row| row.0.split(' ').any(|other| other == name)) {
            row.2(self, &a)
        } else {
            self.run_runtime(name, &a)
        };
        self.runtime().callbacks -= 1;
        result
    }

    fn order(&mut self, compare: Word, a: Word, b: Word) -> Step<i32> {
        let result = self.call_pointer(compare, &[a, b])?;
        Ok(self.demand(result, "the result of a comparison function")? as i32)
    }

    /// A merge sort, so it is stable. The elements stay in place until their order is known.
    fn sort(&mut self, base: Word, count: u64, size: u64, compare: Word) -> Step {
        if count < 2 || size == 0 {
            return Ok(());
        }
        let total = count.saturating_mul(size);
        self.memory.afford(total.max(count.saturating_mul(2 * size_of::<Word>() as u64)))?;
        let mut sorted: Vec<Word> = (0..count).map(|index| base.offset(index * size)).collect();
        let mut width = 1;
        while width < sorted.len() {
            let mut merged = Vec::with_capacity(sorted.len());
            for pair in sorted.chunks(2 * width) {
                let (mut left, mut right) = pair.split_at(width.min(pair.len()));
                while let ([a, ..], [b, ..]) = (left, right) {
                    let first =
                        if self.order(compare, *a, *b)? <= 0 { &mut left } else { &mut right };
                    merged.extend(first.split_off_first());
                }
                merged.extend(left.iter().chain(right));
            }
            (sorted, width) = (merged, 2 * width);
        }
        let spare = self.allocate_heap(total, Byte::UNDEF, 1)?;
        for (index, element) in (0..).zip(sorted) {
            self.copy(spare.offset(index * size), element, size)?;
        }
        self.copy(base, spare, total)?;
        self.free(spare)
    }

    fn bisect(&mut self, &[key, base, count, size, compare, ..]: &Arguments) -> Step<Word> {
        let (mut low, mut high) = (0, count.bits);
        while low < high {
            let middle = low.midpoint(high);
            let element = base.offset(middle.wrapping_mul(size.bits));
            match self.order(compare, key, element)? {
                ..0 => high = middle,
                0 => return Ok(element),
                1.. => low = middle + 1,
            }
        }
        Ok(NULL)
    }
}

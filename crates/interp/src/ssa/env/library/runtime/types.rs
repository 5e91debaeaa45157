//! C++'s `type_info` and what asks it, `new` and `delete`, and the standard exception classes.

use super::super::NULL;
use super::super::format::Arguments as Formatted;
use super::{Answer, Arguments, Member, Process, done, identifier};
use crate::memory::Byte;
use crate::stop::{Step, unsupported};
use crate::word::Word;

/// The standard exception classes, each with its base.
const CLASSES: &[(&str, &str)] = &[
    ("exception", ""),
    ("bad_alloc", "exception"),
    ("bad_array_new_length", "bad_alloc"),
    ("bad_cast", "exception"),
    ("bad_typeid", "exception"),
    ("bad_function_call", "exception"),
    ("bad_weak_ptr", "exception"),
    ("logic_error", "exception"),
    ("domain_error", "logic_error"),
    ("invalid_argument", "logic_error"),
    ("length_error", "logic_error"),
    ("out_of_range", "logic_error"),
    ("runtime_error", "exception"),
    ("range_error", "runtime_error"),
    ("overflow_error", "runtime_error"),
    ("underflow_error", "runtime_error"),
];

/// The vtables that tell the kinds of `type_info` apart.
const PLAIN: &str = "_ZTVN10__cxxabiv117__class_type_infoE";
const ONE_BASE: &str = "_ZTVN10__cxxabiv120__si_class_type_infoE";
const MANY_BASES: &str = "_ZTVN10__cxxabiv121__vmi_class_type_infoE";
const POINTER: &str = "_ZTVN10__cxxabiv119__pointer_type_infoE";

fn mangled(class: &str) -> String {
    format!("St{}{class}", class.len())
}

/// The standard exception class whose mangled name starts `text`, and its base.
fn standard_class(text: &str) -> Option<(&'static str, &'static str)> {
    let (name, _) = identifier(text.strip_prefix("St")?)?;
    CLASSES.iter().copied().find(|&(class, _)| class == name)
}

/// Whether the class has a pointer to its text after its vtable's.
fn has_message(class: &str) -> bool {
    class != "exception" && !class.starts_with("bad_")
}

/// An object or one of its bases.
#[derive(Clone, Copy)]
struct Part {
    ty: Word,
    address: Word,
    is_public: bool,
}

/// The address of the part of type `ty`, if there is just one and it is public.
fn unique_part(parts: &[Part], ty: Word) -> Option<Word> {
    let of_type = || parts.iter().filter(|part| part.ty == ty);
    let address = of_type().find(|part| part.is_public)?.address;
    of_type().all(|part| part.address == address).then_some(address)
}

impl Process<'_> {
    pub(super) fn call_types(&mut self, name: &str, a: &Arguments) -> Answer {
        if let Some(nested) = name.strip_prefix("_ZN")
            && let Some((class, _)) = standard_class(nested.trim_start_matches('K'))
            && let Some(member) = Member::of(name, &mangled(class))
        {
            return self.call_exception_member(class, member, a);
        }
        let thrower = name.strip_prefix("_ZSt").and_then(identifier);
        if let Some(class) = thrower.and_then(|(name, _)| name.strip_prefix("__throw_")) {
            let (class, text) = match class.strip_suffix("_fmt") {
                Some(class) => (class, self.format(a[0], Formatted::Words(&a[1..]))?),
                None if has_message(class) && name.ends_with("PKc") => (class, self.string(a[0])?),
                None => (class, Vec::new()),
            };
            return self.throw_standard(class, &text);
        }
        match name {
            "__dynamic_cast" => self.dynamic_cast(a[0], a[1], a[2]).map(Some),
            "__cxa_bad_cast" => self.throw_standard("bad_cast", b""),
            "__cxa_bad_typeid" => self.throw_standard("bad_typeid", b""),
            "__cxa_throw_bad_array_new_length" => self.throw_standard("bad_array_new_length", b""),
            _ => self.call_allocator(name, a),
        }
    }

    /// Every form of `new` and `delete` ends in one of two, which the program may have replaced.
    fn call_allocator(&mut self, name: &str, a: &Arguments) -> Answer {
        let aligned = if name.contains("St11align_val_t") { "St11align_val_t" } else { "" };
        let (new, delete) = (format!("_Znwm{aligned}"), format!("_ZdlPv{aligned}"));
        match name.get(..5) {
            _ if name == new => {
                let align = Word::new(if aligned.is_empty() { 1 } else { a[1].bits });
                match self.call_named("aligned_alloc", &[align, a[0]])? {
                    NULL => self.throw_standard("bad_alloc", b""),
                    object => Ok(Some(object)),
                }
            }
            _ if name == delete => done(self.free(a[0])),
            Some("_Znwm" | "_Znam") if name.ends_with("RKSt9nothrow_t") => {
                if self.heap_refuses(a[0].bits) {
                    Ok(Some(NULL))
                } else {
                    self.call_named(&new, a).map(Some)
                }
            }
            Some("_Znwm" | "_Znam") if name[5..] == *aligned => self.call_named(&new, a).map(Some),
            Some("_ZdlP" | "_ZdaP") => {
                let align = a[if name[5..].starts_with("vm") { 2 } else { 1 }];
                self.call_named(&delete, &[a[0], align]).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn call_exception_member(&mut self, class: &str, member: Member<'_>, a: &Arguments) -> Answer {
        let message = a[0].offset(8);
        match member.name {
            "C1" | "C2" if has_message(class) => {
                let text = match member.params {
                    "PKc" => a[1],
                    "RKS_" | "OS_" => self.pointer_at(a[1].offset(8))?,
                    params if params.starts_with("RKNSt7__cxx11") => self.pointer_at(a[1])?,
                    _ => return Ok(None),
                };
                let text = self.string(text)?;
                done(self.construct_exception(class, a[0], &text))
            }
            "D0" | "D1" | "D2" => {
                if has_message(class) {
                    let text = self.pointer_at(message)?;
                    self.free(text)?;
                }
                if member.name == "D0" {
                    self.call_named("_ZdlPv", &[a[0]]).map(Some)
                } else {
                    done(Ok(()))
                }
            }
            "what" if has_message(class) => self.pointer_at(message).map(Some),
            "what" => {
                let is_bare = matches!(class, "bad_function_call" | "bad_weak_ptr");
                self.own_text(&format!("{}{class}", if is_bare { "" } else { "std::" })).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn construct_exception(&mut self, class: &str, object: Word, text: &[u8]) -> Step {
        let mut fields = vec![self.symbol(&format!("_ZTV{}", mangled(class)))?.offset(16)];
        if has_message(class) {
            fields.push(self.new_object(&[text, b"\0"].concat())?);
        }
        self.set_fields(object, &fields)
    }

    pub(super) fn throw_standard<T>(&mut self, class: &str, text: &[u8]) -> Step<T> {
        let name = mangled(class);
        if standard_class(&name).is_none() {
            return unsupported(format!("the exception `std::{class}`"));
        }
        let object = self.allocate_heap(16, Byte::UNDEF, 16)?;
        self.construct_exception(class, object, text)?;
        let ty = self.symbol(&format!("_ZTI{name}"))?;
        let destructor = self.symbol(&format!("_ZN{name}D1Ev"))?;
        self.throw_new(object, ty, destructor)
    }

    /// The fields of a `type_info` or a vtable of the library.
    pub(super) fn type_variable(&mut self, name: &str) -> Step<Option<Vec<Word>>> {
        let Some((kind, ty)) = name.split_at_checked(4) else { return Ok(None) };
        let class = standard_class(ty).filter(|(class, _)| mangled(class) == ty);
        let pointee = ty.strip_prefix("PK").or(ty.strip_prefix('P'));
        let is_fundamental = |ty: &str| ty.len() == 1 || ty.len() == 2 && ty.starts_with('D');
        let (vtable, rest) = match (kind, class, pointee) {
            ("_ZTV", Some(_), _) => {
                let names = [
                    format!("_ZTI{ty}"),
                    format!("_ZN{ty}D1Ev"),
                    format!("_ZN{ty}D0Ev"),
                    format!("_ZNK{ty}4whatEv"),
                ];
                let entries = names.iter().map(|name| self.symbol(name));
                return [Ok(NULL)].into_iter().chain(entries).collect::<Step<_>>().map(Some);
            }
            ("_ZTI", Some((_, "")), _) => (PLAIN, vec![]),
            ("_ZTI", Some((_, base)), _) => {
                (ONE_BASE, vec![self.symbol(&format!("_ZTI{}", mangled(base)))?])
            }
            ("_ZTI", _, Some(pointee)) if is_fundamental(pointee) => {
                let qualifiers = Word::new(ty.starts_with("PK").into());
                (POINTER, vec![qualifiers, self.symbol(&format!("_ZTI{pointee}"))?])
            }
            ("_ZTI", ..) if is_fundamental(ty) => (PLAIN, vec![]),
            _ if name.starts_with("_ZTVN10__cxxabiv1") => return Ok(Some(vec![NULL; 2])),
            _ => return Ok(None),
        };
        Ok(Some([vec![self.symbol(vtable)?.offset(16), self.own_text(ty)?], rest].concat()))
    }

    fn is_kind(&mut self, ty: Word, kind: &str) -> Step<bool> {
        self.pointer_at(ty).map(|vtable| self.name_at(vtable) == kind)
    }

    /// The object at `address` and all its bases, once for each path to them.
    fn parts(&mut self, address: Word, ty: Word) -> Step<Vec<Part>> {
        const VIRTUAL: u64 = 1;
        const PUBLIC: u64 = 2;
        let (mut parts, mut pending) = (Vec::new(), vec![Part { ty, address, is_public: true }]);
        while let Some(part @ Part { ty, address, .. }) = pending.pop() {
            if self.is_kind(ty, ONE_BASE)? {
                pending.push(Part { ty: self.pointer_at(ty.offset(16))?, ..part });
            } else if self.is_kind(ty, MANY_BASES)? {
                for index in 0..self.number_at(ty.offset(20), 4)? {
                    let entry = ty.offset(24 + 16 * index);
                    let flags = self.number_at(entry.offset(8), 8)?;
                    let mut offset = (flags as i64 >> 8) as u64;
                    if address == NULL {
                        offset = 0;
                    } else if flags & VIRTUAL != 0 {
                        let vtable = self.pointer_at(address)?;
                        offset = self.number_at(vtable.offset(offset), 8)?;
                    }
                    let is_public = part.is_public && flags & PUBLIC != 0;
                    pending.push(Part {
                        ty: self.pointer_at(entry)?,
                        address: address.offset(offset),
                        is_public,
                    });
                }
            }
            parts.push(part);
            if parts.len() + pending.len() > 1 << 16 {
                return unsupported("a class with this many bases");
            }
        }
        Ok(parts)
    }

    /// What a handler for the type `handler` receives of `object`, if it catches it.
    pub(super) fn caught_as(&mut self, object: Word, ty: Word, handler: Word) -> Answer {
        if !self.is_kind(handler, POINTER)? {
            return Ok(unique_part(&self.parts(object, ty)?, handler));
        }
        if self.name_at(ty) == "_ZTIDn" {
            return Ok(Some(NULL));
        }
        if !self.is_kind(ty, POINTER)?
            || self.number_at(ty.offset(16), 4)? & !self.number_at(handler.offset(16), 4)? & 7 != 0
        {
            return Ok(None);
        }
        let (pointer, from) = (self.pointer_at(object)?, self.pointer_at(ty.offset(24))?);
        let to = self.pointer_at(handler.offset(24))?;
        if to == from || self.name_at(to) == "_ZTIv" {
            return Ok(Some(pointer));
        }
        if self.is_kind(to, POINTER)? && self.is_kind(from, POINTER)? {
            return unsupported("a conversion of a thrown pointer to a pointer");
        }
        Ok(unique_part(&self.parts(pointer, from)?, to))
    }

    fn dynamic_cast(&mut self, object: Word, from: Word, to: Word) -> Step<Word> {
        let vtable = self.pointer_at(object)?;
        let whole = object.offset(self.number_at(vtable.offset(-16i64 as u64), 8)?);
        let ty = self.pointer_at(vtable.offset(-8i64 as u64))?;
        let parts = self.parts(whole, ty)?;
        let is_source =
            |part: &Part| part.is_public && part.ty == from && part.address.bits == object.bits;
        // A cast down to the one object that has the source as a base, or else one across.
        let mut derived = Vec::new();
        for part in parts.iter().filter(|part| part.ty == to) {
            if self.parts(part.address, to)?.iter().any(is_source) {
                derived.push(Part { is_public: true, ..*part });
            }
        }
        let across = || unique_part(&parts, to).filter(|_| parts.iter().any(is_source));
        Ok(unique_part(&derived, to).or_else(across).unwrap_or(NULL))
    }
}

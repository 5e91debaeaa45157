//! `stdio.h`. There are the three standard streams, and no file can be opened.

use super::format::Arguments;
use super::host::{EPERM, InputState, STREAMS, error_text};
use super::scan::Input;
use super::{Hosted, NULL, Rows, int};
use crate::ssa::machine::Machine;
use crate::stop::{Step, undefined};
use crate::word::Word;

const EOF: Word = Word::new(u64::MAX);

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    pub(super) const STDIO: Rows<'a, E> = &[
        ("printf", "ip", |m, a| m.print(None, a[0], Arguments::Words(&a[1..]))),
        ("vprintf", "ipp", |m, a| m.print(None, a[0], Arguments::List(a[1]))),
        ("fprintf", "ipp", |m, a| m.print(Some(a[0]), a[1], Arguments::Words(&a[2..]))),
        ("vfprintf", "ippp", |m, a| m.print(Some(a[0]), a[1], Arguments::List(a[2]))),
        ("sprintf", "ipp", |m, a| m.print_into(a[0], u64::MAX, a[1], Arguments::Words(&a[2..]))),
        ("vsprintf", "ippp", |m, a| m.print_into(a[0], u64::MAX, a[1], Arguments::List(a[2]))),
        ("snprintf", "iplp", |m, a| m.print_into(a[0], a[1].bits, a[2], Arguments::Words(&a[3..]))),
        ("vsnprintf", "iplpp", |m, a| m.print_into(a[0], a[1].bits, a[2], Arguments::List(a[3]))),
        ("puts", "ip", |m, a| {
            let line = [m.string(a[0])?, vec![b'\n']].concat();
            m.put(None, &line, int(line.len() as i64))
        }),
        ("fputs", "ipp", |m, a| {
            let text = m.string(a[0])?;
            m.put(Some(a[1]), &text, int(1))
        }),
        ("putchar", "ii", |m, a| m.put(None, &[a[0].bits as u8], a[0].field(0, 8))),
        ("fputc putc", "iip", |m, a| m.put(Some(a[1]), &[a[0].bits as u8], a[0].field(0, 8))),
        ("fwrite", "lpllp", |m, a| {
            let size = a[1].bits.saturating_mul(a[2].bits);
            let bytes = m.bytes(a[0], size)?;
            Ok(if m.put(Some(a[3]), &bytes, NULL)? == EOF || size == 0 { NULL } else { a[2] })
        }),
        ("perror", "vp", |m, a| {
            let (prefix, errno) =
                (if a[0] == NULL { Vec::new() } else { m.string(a[0])? }, m.errno()?);
            let text = error_text(m.number_at(errno, 4)? as i32).as_bytes();
            m.host().write(
                1,
                &[&prefix[..], if prefix.is_empty() { &[] } else { &b": "[..] }, text, b"\n"]
                    .concat(),
            );
            Ok(NULL)
        }),
        ("scanf __isoc99_scanf __isoc23_scanf", "ip", |m, a| {
            m.scan(Input::STDIN, a[0], Arguments::Words(&a[1..]))
        }),
        ("vscanf __isoc99_vscanf __isoc23_vscanf", "ipp", |m, a| {
            m.scan(Input::STDIN, a[0], Arguments::List(a[1]))
        }),
        ("fscanf __isoc99_fscanf __isoc23_fscanf", "ipp", |m, a| {
            m.scan_file(a, Arguments::Words(&a[2..]))
        }),
        ("vfscanf __isoc99_vfscanf __isoc23_vfscanf", "ippp", |m, a| {
            m.scan_file(a, Arguments::List(a[2]))
        }),
        ("sscanf __isoc99_sscanf __isoc23_sscanf", "ipp", |m, a| {
            m.scan_text(a, Arguments::Words(&a[2..]))
        }),
        ("vsscanf __isoc99_vsscanf __isoc23_vsscanf", "ippp", |m, a| {
            m.scan_text(a, Arguments::List(a[2]))
        }),
        ("ungetc", "iip", |m, a| {
            if a[0].bits as i32 == -1 || !m.is_stdin(a[1])? {
                return Ok(EOF);
            }
            m.memory.charge(1)?;
            m.host().unread(a[0].bits as u8);
            Ok(a[0].field(0, 8))
        }),
        ("getline", "lppp", |m, a| m.get_delimited(a[0], a[1], b'\n', a[2])),
        ("getdelim __getdelim", "lppip", |m, a| m.get_delimited(a[0], a[1], a[2].bits as u8, a[3])),
        ("setvbuf", "ippil", |_, _| Ok(NULL)),
        ("setbuf", "vpp", |_, _| Ok(NULL)),
        ("fflush fclose", "ip", |_, _| Ok(NULL)),
        ("feof", "ip", |m, a| m.input_is(a[0], InputState::Ended)),
        ("ferror", "ip", |m, a| m.input_is(a[0], InputState::Failed)),
        ("getchar", "i", |m, _| Ok(m.get(None)?.map_or(EOF, |byte| int(byte.into())))),
        ("getc fgetc", "ip", |m, a| Ok(m.get(Some(a[0]))?.map_or(EOF, |byte| int(byte.into())))),
        ("fgets", "ppip", |m, a| m.get_line(a[0], a[1].bits as i32, a[2])),
        ("fread", "lpllp", |m, a| {
            let (wanted, mut got) = (a[1].bits.saturating_mul(a[2].bits), 0);
            while got < wanted
                && let Some(byte) = m.get(Some(a[3]))?
            {
                m.store_scalar(a[0].offset(got), 1, int(byte.into()))?;
                got += 1;
            }
            Ok(Word::new(got / a[1].bits.max(1)))
        }),
        ("fopen fopen64", "ppp", |m, _| m.fail(EPERM, NULL)),
        ("freopen freopen64", "pppp", |m, _| m.fail(EPERM, NULL)),
    ];
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    fn is_stdin(&mut self, file: Word) -> Step<bool> {
        Ok(file == self.own_object("stdin", || vec![0])?)
    }

    fn input_is(&mut self, file: Word, state: InputState) -> Step<Word> {
        Ok(Word::new((self.is_stdin(file)? && self.host().input_state == state).into()))
    }

    /// The next byte of `file` or else of `stdin`.
    fn get(&mut self, file: Option<Word>) -> Step<Option<u8>> {
        file.map_or(Ok(()), |file| self.check_readable(file))?;
        self.spend(1).map(|()| self.host().read())
    }

    fn check_readable(&mut self, file: Word) -> Step {
        if !self.is_stdin(file)? {
            return undefined("a read from something that is not open for reading");
        }
        Ok(())
    }

    fn scan_file(&mut self, a: &[Word], arguments: Arguments<'_>) -> Step<Word> {
        self.check_readable(a[0])?;
        self.scan(Input::STDIN, a[1], arguments)
    }

    fn scan_text(&mut self, a: &[Word], arguments: Arguments<'_>) -> Step<Word> {
        let length = self.string(a[0])?.len() as u64;
        self.scan(Input::text(a[0], length), a[1], arguments)
    }

    /// `getdelim`, which keeps a buffer and its size in the program's two variables.
    fn get_delimited(&mut self, holder: Word, room: Word, last: u8, file: Word) -> Step<Word> {
        let mut line = Vec::new();
        while line.last() != Some(&last)
            && let Some(byte) = self.get(Some(file))?
        {
            line.push(byte);
        }
        if line.is_empty() {
            return Ok(EOF);
        }
        let (mut buffer, size, needed) =
            (self.pointer_at(holder)?, self.pointer_bytes, line.len() as u64 + 1);
        if buffer == NULL || self.number_at(room, size as u32)? < needed {
            buffer = self.reallocate(buffer, needed)?;
            self.store_scalar(holder, size, buffer)?;
            self.store_scalar(room, size, Word::new(needed))?;
        }
        self.store_prefix(buffer, needed, &line).map(|()| Word::new(needed - 1))
    }

    /// `fgets`.
    fn get_line(&mut self, buffer: Word, size: i32, file: Word) -> Step<Word> {
        let mut line = Vec::new();
        while line.len() as i64 + 1 < size.into()
            && line.last() != Some(&b'\n')
            && let Some(byte) = self.get(Some(file))?
        {
            self.store_scalar(buffer.offset(line.len() as u64), 1, int(byte.into()))?;
            line.push(byte);
        }
        if line.is_empty() && size != 1 {
            return Ok(NULL);
        }
        self.store_scalar(buffer.offset(line.len() as u64), 1, NULL).map(|()| buffer)
    }

    /// Writes to `file` or else to `stdout`, and gives `success` or `EOF`.
    fn put(&mut self, file: Option<Word>, bytes: &[u8], success: Word) -> Step<Word> {
        for (index, stream) in STREAMS.into_iter().enumerate() {
            if file.is_none() || file == Some(self.own_object(stream, || vec![0])?) {
                return Ok(if index < 2 && self.host().write(index, bytes) {
                    success
                } else {
                    EOF
                });
            }
        }
        undefined("a write to something that is not an open file")
    }

    fn print(&mut self, file: Option<Word>, format: Word, arguments: Arguments<'_>) -> Step<Word> {
        let text = self.format(format, arguments)?;
        self.put(file, &text, int(text.len() as i64))
    }

    fn print_into(
        &mut self,
        buffer: Word,
        size: u64,
        format: Word,
        arguments: Arguments<'_>,
    ) -> Step<Word> {
        let text = self.format(format, arguments)?;
        self.store_prefix(buffer, size, &text).map(|()| int(text.len() as i64))
    }
}

//! `stdio.h`. Output goes to the two streams, input is empty, and no file can be opened.

use super::format::Arguments;
use super::host::STREAMS;
use super::{NULL, Row, int};
use crate::memory::{Byte, Intent};
use crate::ssa::machine::Machine;
use crate::stop::{Step, undefined};
use crate::word::Word;

const EOF: Word = Word::new(u64::MAX);

pub(super) const ROWS: &[Row] = &[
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
        let bytes =
            (0..size).map(|offset| m.byte(a[0].offset(offset))).collect::<Step<Vec<u8>>>()?;
        Ok(if m.put(Some(a[3]), &bytes, NULL)? == EOF || size == 0 { NULL } else { a[2] })
    }),
    ("fflush fclose ferror", "ip", |_, _| Ok(NULL)),
    ("feof", "ip", |_, _| Ok(int(1))),
    ("getchar", "i", |_, _| Ok(EOF)),
    ("getc fgetc", "ip", |_, _| Ok(EOF)),
    ("fgets", "ppip", |_, _| Ok(NULL)),
    ("fread", "lpllp", |_, _| Ok(NULL)),
    ("fopen fopen64", "ppp", |m, _| m.refuse_file()),
    ("freopen freopen64", "pppp", |m, _| m.refuse_file()),
];

impl Machine<'_> {
    fn refuse_file(&mut self) -> Step<Word> {
        const EPERM: Word = Word::new(1);
        let errno = self.own_object("errno", || vec![0; 4])?;
        self.store_scalar(errno, 4, EPERM).map(|()| NULL)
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
        if let Some(room) = size.checked_sub(1) {
            let kept = &text[..room.min(text.len() as u64) as usize];
            self.permit(buffer, kept.len() as u64 + 1, 1, Intent::Write)?;
            self.memory
                .write(buffer, kept.iter().chain(&[0]).map(|&bits| Byte { bits, ..Byte::ZERO }))?;
        }
        Ok(int(text.len() as i64))
    }
}

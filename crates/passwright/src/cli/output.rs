//! Writes results, so that a failure never leaves half a file.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::report::{Error, Result};

/// Prints `text` on standard output, in colour only on a terminal.
pub fn print(text: impl Display) -> Result<()> {
    let mut out = anstream::stdout();
    to_stdout(out.write_all(text.to_string().as_bytes()).and_then(|()| out.flush()))
}

/// Replaces the file at `path` with what `fill` writes, atomically and only on success. No path, or
/// `-`, means standard output.
pub fn write(
    path: Option<&Path>,
    fill: impl FnOnce(&mut Sink<'_>) -> io::Result<()>,
) -> Result<()> {
    match path.filter(|&path| path != Path::new("-")) {
        None => to_stdout(buffered(&mut io::stdout(), fill)),
        Some(path) => match replace(path, fill) {
            // As with `-o /dev/stdout`.
            Err(why) if why.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(|why| unwritable(path, &why)),
        },
    }
}

/// Like [`write()`], where `fill` may give up with `None`. Nothing is written then.
pub fn write_or_give_up<T>(
    path: Option<&Path>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<Option<T>>,
) -> Result<Option<T>> {
    if let Some(path) = path.filter(|path| is_replaced(path)) {
        let mut result = None;
        let replaced = replace(path, |out| {
            result = Some(fill(out)?.ok_or(ErrorKind::Interrupted)?);
            Ok(())
        });
        return match replaced {
            Err(why) if why.kind() != ErrorKind::Interrupted => Err(unwritable(path, &why)),
            _ => Ok(result),
        };
    }
    let mut text = Vec::new();
    let Ok(Some(done)) = fill(&mut text) else { return Ok(None) };
    write(path, |out| out.write_all(&text)).map(|()| Some(done))
}

/// Whether [`write()`] replaces `path` as a whole. If not, it is a stream, which only grows.
pub fn is_replaced(path: &Path) -> bool {
    path != Path::new("-")
        && path.metadata().map_or(true, |it| it.is_file())
        && !matches!(behind_links(path), Ok(Destination::Descriptor(_)))
}

fn unwritable(path: &Path, why: &io::Error) -> Error {
    let error = Error::new(format!("can't write `{}`: {why}", path.display()));
    match why.kind() {
        ErrorKind::NotFound => error.with_help("make its folder first"),
        ErrorKind::StorageFull if path.is_file() => error.with_help("the old file is unchanged"),
        _ => error,
    }
}

/// Where [`write()`] sends bytes.
pub type Sink<'a> = BufWriter<&'a mut (dyn Write + Send)>;

fn buffered(
    out: &mut (dyn Write + Send),
    fill: impl FnOnce(&mut Sink<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(1 << 16, out);
    fill(&mut sink)?;
    sink.flush()
}

/// Judges the result of writing to standard output.
pub fn to_stdout(written: io::Result<()>) -> Result<()> {
    match written {
        // A reader such as `head` may stop when it has seen enough.
        Err(why) if why.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("can't write to standard output: {why}")))
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, fill: impl FnOnce(&mut Sink<'_>) -> io::Result<()>) -> io::Result<()> {
    let old = path.metadata().ok();
    let path = match behind_links(path)? {
        Destination::File(path) => path,
        Destination::Descriptor(1) => return buffered(&mut io::stdout(), fill),
        Destination::Descriptor(2) => return buffered(&mut io::stderr(), fill),
        Destination::Descriptor(_) => {
            return buffered(&mut File::options().append(true).open(path)?, fill);
        }
    };
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or a pipe, such as `/dev/null`, must stay what it is.
        return buffered(&mut File::options().write(true).open(path)?, fill);
    }
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    folder.metadata()?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".passwright-");
    let complete = |file: &mut File| {
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        buffered(file, fill)
    };
    #[cfg(target_os = "linux")]
    if let Some(mut file) = unnamed::create(folder) {
        complete(&mut file)?;
        builder.make_in(folder, |name| unnamed::link(&file, name))?.persist(path)?;
        return Ok(());
    }
    // Unlike the default of a temporary file, this leaves the choice to the umask.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    // The error of `tempfile` would name a file that the user never heard of.
    let mut new = builder.tempfile_in(folder).map_err(|why| why.kind())?;
    complete(new.as_file_mut())?;
    new.persist(path)?;
    Ok(())
}

/// A file that has no name until it is whole, so that an interrupt leaves nothing behind.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// `None` if this system or this folder can't have one.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        handle(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> std::io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

/// What a path names.
enum Destination {
    /// This file, whether or not it exists.
    File(PathBuf),
    /// An open file descriptor, as `/dev/stdout` does. A shell may have aimed it at a log.
    Descriptor(u32),
}

/// What `path` names after all symbolic links.
fn behind_links(path: &Path) -> io::Result<Destination> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        if let Some(number) = descriptor(&path) {
            return Ok(Destination::Descriptor(number));
        }
        let Ok(target) = path.read_link() else { return Ok(Destination::File(path)) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// The number of `path`, if it is an entry of the folder that lists our open files.
fn descriptor(path: &Path) -> Option<u32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    let is_list = |list: &str| Path::new(list).canonicalize().is_ok_and(|list| list == folder);
    ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"].into_iter().any(is_list).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.ll");
        std::fs::write(&path, "old").unwrap();
        let failed = write(Some(&path), |out| {
            out.write_all(&[0; 1 << 20])?;
            Err(ErrorKind::StorageFull.into())
        });
        assert!(failed.is_err());
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

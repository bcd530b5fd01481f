//! The node's cgroups, v1 or v2: where they are, what they use and what they may use.

mod creations;
#[cfg(test)]
mod fuzz_tests;
mod io;
mod kept;
mod layout;
mod limit;
mod oom;
mod usage;

use std::{
    fs::{self, File},
    io::Error,
    os::unix::fs::{DirEntryExt, FileExt},
    path::{Path, PathBuf},
};

use rustix::io::Errno;

use self::kept::KeptFile;
pub use self::{
    creations::{Creations, Watch},
    io::{Device, Io, IoLimit},
    layout::{Layout, LayoutError, QosClass, container_id},
    limit::{LEAST_QUOTA, UNLIMITED},
    oom::OomWatch,
    usage::{MemoryUsage, Resource, listed_cpus},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V1,
    V2,
}

/// One cgroup's directory for each controller. On v2 they are all the same.
#[derive(Clone, Debug, PartialEq)]
pub struct Cgroup {
    pub version: Version,
    cpu: PathBuf,
    cpuacct: PathBuf,
    memory: PathBuf,
    io: PathBuf,
    cpuset: PathBuf,
    memory_usage: KeptFile,
    memory_stat: KeptFile,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct CgroupError {
    action: &'static str,
    path: PathBuf,
    cause: Error,
}

pub type Result<T> = std::result::Result<T, CgroupError>;

impl CgroupError {
    fn of(action: &'static str, path: &Path) -> impl FnOnce(Error) -> Self {
        move |cause| Self {
            action,
            path: path.into(),
            cause,
        }
    }

    fn is(&self, errno: Errno) -> bool {
        Errno::from_io_error(&self.cause) == Some(errno)
    }

    /// Cgroups come and go at any moment, so this is no fault.
    pub fn is_absent(&self) -> bool {
        self.is(Errno::NOENT) || self.is(Errno::NODEV)
    }
}

impl Cgroup {
    fn new(version: Version, [cpu, cpuacct, memory, io, cpuset]: [PathBuf; 5]) -> Self {
        let usage = match version {
            Version::V1 => "memory.usage_in_bytes",
            Version::V2 => "memory.current",
        };
        Self {
            memory_usage: KeptFile::at(memory.join(usage)),
            memory_stat: KeptFile::at(memory.join("memory.stat")),
            version,
            cpu,
            cpuacct,
            memory,
            io,
            cpuset,
        }
    }

    pub fn child(&self, name: impl AsRef<Path>) -> Self {
        let parents = [
            &self.cpu,
            &self.cpuacct,
            &self.memory,
            &self.io,
            &self.cpuset,
        ];
        Self::new(self.version, parents.map(|parent| parent.join(&name)))
    }

    pub fn exists(&self) -> bool {
        self.cpu.is_dir()
    }

    pub fn io_directory(&self) -> &Path {
        &self.io
    }

    /// v1 makes and removes a cgroup one controller at a time.
    pub fn has_io(&self) -> bool {
        self.io.is_dir()
    }

    /// Oldest first, as the kernel numbers them in order. Empty if the cgroup has gone.
    pub fn child_names(&self) -> Vec<String> {
        let mut children: Vec<_> = (fs::read_dir(&self.cpu).into_iter().flatten().flatten())
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .collect();
        children.sort_by_key(DirEntryExt::ino);
        let names = children.into_iter().map(|entry| entry.file_name());
        names.filter_map(|name| name.into_string().ok()).collect()
    }

    fn by_version<T>(&self, v1: T, v2: T) -> T {
        match self.version {
            Version::V1 => v1,
            Version::V2 => v2,
        }
    }
}

impl std::fmt::Display for Cgroup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.cpu.display().fmt(f)
    }
}

/// Runs every write, and returns the first error, if possible one that is a fault.
pub fn first_error(writes: impl Iterator<Item = Result<()>>) -> Result<()> {
    let errors = writes.filter_map(Result::err);
    errors
        .min_by_key(CgroupError::is_absent)
        .map_or(Ok(()), Err)
}

/// The number after `name` at the start of a line.
pub fn field<T: std::str::FromStr>(text: &str, name: &str) -> Option<T> {
    let rest = (text.lines()).find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?;
    rest.split_whitespace().next()?.parse().ok()
}

/// Reads a file that has a line for each disk, and so no bound.
pub fn read_long(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(CgroupError::of("read", path))
}

/// Reads a file of at most a page.
pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
    File::open(path)
        .and_then(|file| parse_from(&file, parse))
        .map_err(CgroupError::of("read", path))
}

/// The kernel hands over each of these files in one read, which counts at hundreds a second.
fn parse_from<T>(file: &File, parse: impl FnOnce(&str) -> Option<T>) -> std::io::Result<T> {
    let mut buffer = [0; 4096];
    let length = file.read_at(&mut buffer, 0)?;
    str::from_utf8(&buffer[..length])
        .ok()
        .and_then(|text| parse(text.trim_end()))
        .ok_or_else(|| Error::other("it does not hold what was expected"))
}

//! The node's cgroups, v1 or v2: where they are, what they use and what they may use.

mod creations;
mod kept;
mod layout;
mod limit;
mod usage;

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

pub use creations::{Creations, Watch};
use kept::KeptFile;
pub use layout::{Layout, LayoutError, container_id};
pub use limit::LEAST_QUOTA;
use rustix::io::Errno;
pub use usage::Resource;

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
    memory_usage: KeptFile,
    memory_stat: KeptFile,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct CgroupError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

pub type Result<T> = std::result::Result<T, CgroupError>;

impl CgroupError {
    fn of(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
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
    fn new(version: Version, [cpu, cpuacct, memory]: [PathBuf; 3]) -> Self {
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
        }
    }

    pub fn child(&self, name: impl AsRef<Path>) -> Self {
        let parents = [&self.cpu, &self.cpuacct, &self.memory];
        Self::new(self.version, parents.map(|parent| parent.join(&name)))
    }

    pub fn exists(&self) -> bool {
        self.cpu.is_dir()
    }

    /// Empty if the cgroup has gone.
    pub fn child_names(&self) -> Vec<String> {
        (fs::read_dir(&self.cpu).into_iter().flatten().flatten())
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect()
    }

    fn by_version<T>(&self, v1: T, v2: T) -> T {
        match self.version {
            Version::V1 => v1,
            Version::V2 => v2,
        }
    }
}

/// Runs every write, and returns the first error, if possible one that is a fault.
pub fn first_error(writes: impl Iterator<Item = Result<()>>) -> Result<()> {
    let errors = writes.filter_map(Result::err);
    errors
        .min_by_key(CgroupError::is_absent)
        .map_or(Ok(()), Err)
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
    File::open(path)
        .and_then(|file| parse_from(&file, parse))
        .map_err(CgroupError::of("read", path))
}

/// The kernel hands over each of these files in one read, which counts at hundreds a second.
fn parse_from<T>(file: &File, parse: impl FnOnce(&str) -> Option<T>) -> io::Result<T> {
    let mut buffer = [0; 4096];
    let length = file.read_at(&mut buffer, 0)?;
    str::from_utf8(&buffer[..length])
        .ok()
        .and_then(|text| parse(text.trim_end()))
        .ok_or_else(|| io::Error::other("it does not hold what was expected"))
}

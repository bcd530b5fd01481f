//! Files that stay open, since opening one costs three times as much as reading it.

use std::{cell::RefCell, fs::File, os::fd::AsRawFd, path::PathBuf};

use rustix::process::{Resource, getrlimit};

use super::{CgroupError, Result, parse_from};

/// Three quarters of the usual limit. Each open file also holds about 5 KiB of kernel memory.
const MOST_KEPT: u64 = 768;

/// For a file that is read every second. It is opened at the first read.
#[derive(Debug)]
pub struct KeptFile {
    path: PathBuf,
    open: RefCell<Option<File>>,
}

impl KeptFile {
    pub fn at(path: PathBuf) -> Self {
        Self {
            path,
            open: RefCell::default(),
        }
    }

    pub fn read<T>(&self, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let mut open = self.open.borrow_mut();
        if let Some(Ok(value)) = open.as_ref().map(|file| parse_from(file, &parse)) {
            return Ok(value);
        }
        // A removed cgroup's files fail for good, though a new one may have taken its name.
        *open = None;
        let failed = || CgroupError::of("read", &self.path);
        let file = File::open(&self.path).map_err(failed())?;
        let value = parse_from(&file, parse).map_err(failed())?;
        *open = Some(file).filter(leaves_enough_descriptors);
        Ok(value)
    }
}

/// The kernel hands out the lowest free number, so that tells how many are in use.
fn leaves_enough_descriptors(file: &File) -> bool {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    u64::try_from(file.as_raw_fd()).is_ok_and(|number| number < MOST_KEPT.min(limit / 4 * 3))
}

impl Clone for KeptFile {
    fn clone(&self) -> Self {
        Self::at(self.path.clone())
    }
}

impl PartialEq for KeptFile {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn number(file: &KeptFile) -> Result<u32> {
        file.read(|text| text.parse().ok())
    }

    #[test]
    fn each_read_is_fresh_and_a_file_that_fails_is_opened_again() {
        let directory = tempfile::tempdir().unwrap();
        let (path, other) = (directory.path().join("a"), directory.path().join("b"));
        let file = KeptFile::at(path.clone());
        assert!(number(&file).unwrap_err().is_absent());
        for value in [100, 2] {
            fs::write(&path, value.to_string()).unwrap();
            assert_eq!(number(&file).unwrap(), value);
        }
        fs::write(&path, "removed").unwrap();
        fs::write(&other, "3").unwrap();
        fs::rename(other, &path).unwrap();
        assert_eq!(number(&file).unwrap(), 3);
    }

    #[test]
    fn a_file_is_not_kept_once_many_are_open() {
        let early = tempfile::tempfile().unwrap();
        let late = rustix::io::fcntl_dupfd_cloexec(&early, MOST_KEPT.try_into().unwrap());
        assert!(leaves_enough_descriptors(&early));
        assert!(!leaves_enough_descriptors(&late.unwrap().into()));
    }
}

//! Makes glibc's allocator give back what a list or a scrape has freed. Left alone, it holds twice
//! the memory that is in use. With another C library this does nothing.
#![allow(unsafe_code, reason = "glibc's allocator has no safe interface")]

use std::time::Duration;

use super::tasks::every;

const TRIM_PERIOD: Duration = Duration::from_secs(10);

/// One heap for all threads, so that each can reuse what another has freed. Call it before any
/// thread starts.
pub fn share() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and no other thread can be allocating.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

pub async fn trim_periodically() {
    let mut periods = every(TRIM_PERIOD);
    loop {
        periods.tick().await;
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it takes no pointer, locks the heap, and touches only free memory.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}

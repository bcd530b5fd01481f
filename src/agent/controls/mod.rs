//! One control for each resource that BE pods share with the other pods.

mod control;
mod cpu;
mod cpu_wait;
mod disk;
mod memory;
mod page_cache;

use self::{
    control::Control, cpu::CpuControl, disk::DiskControl, memory::MemoryControl,
    page_cache::PageCacheControl,
};

#[derive(Default)]
pub struct Controls {
    pub page_cache: PageCacheControl,
    pub memory: MemoryControl,
    pub cpu: CpuControl,
    pub disk: DiskControl,
}

impl Controls {
    /// In the order in which they run. Memory is the most urgent, and heeds the page cache's limit.
    pub fn each(&mut self) -> [&mut dyn Control; 4] {
        [
            &mut self.page_cache,
            &mut self.memory,
            &mut self.cpu,
            &mut self.disk,
        ]
    }
}

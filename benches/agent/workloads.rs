//! What runs in the pods. All but `read` go on until they are killed.

use std::{
    fs,
    hint::black_box,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::FileExt,
    thread,
    time::{Duration, Instant},
};

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

fn work(steps: u64) {
    black_box((0..steps).fold(1_u64, |state, step| {
        black_box(state).wrapping_mul(31) ^ step
    }));
}

/// The steps in a unit of work, which takes a millisecond on this machine.
pub fn calibrate() -> u64 {
    const TRIAL: u64 = 100_000;
    let timed = |_| {
        let start = Instant::now();
        work(TRIAL);
        start.elapsed()
    };
    let fastest = (0..100).map(timed).min().unwrap();
    (TRIAL as f64 * Duration::from_millis(1).div_duration_f64(fastest)) as u64
}

/// Answers each byte after one unit of work, with a thread for each connection. A first byte
/// other than 0 pins the thread to that CPU of ours, counted from 1.
pub fn serve(port: u16, steps: u64) {
    let answer = move |mut client: TcpStream| -> std::io::Result<()> {
        let mut cpu = [0];
        client.read_exact(&mut cpu)?;
        if let Some(index) = cpu[0].checked_sub(1) {
            pin(index.into())?;
        }
        client.set_nodelay(true)?;
        loop {
            client.read_exact(&mut [0])?;
            work(steps);
            client.write_all(&[0])?;
        }
    };
    for client in TcpListener::bind(("127.0.0.1", port)).unwrap().incoming() {
        thread::spawn(move || answer(client?));
    }
}

fn pin(index: usize) -> std::io::Result<()> {
    let (ours, mut only) = (sched_getaffinity(None)?, CpuSet::new());
    let mut cpus = (0..CpuSet::MAX_CPU).filter(|cpu| ours.is_set(*cpu));
    only.set(cpus.nth(index).unwrap());
    Ok(sched_setaffinity(None, &only)?)
}

/// Keeps every CPU busy, and prints a byte for every ten units of work.
pub fn compute(steps: u64) {
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                loop {
                    (0..10).for_each(|_| work(steps));
                    println!();
                }
            });
        }
    });
}

/// Holds page cache and an ever-changing amount of memory, so that the agent can skip no read.
pub fn churn(file: &str) {
    fs::write(file, vec![1; 2 << 20]).unwrap();
    loop {
        let held = black_box(vec![1_u8; fastrand::usize(0..1 << 20)]);
        thread::sleep(Duration::from_millis(fastrand::u64(500..1000)));
        drop(held);
    }
}

/// Rewrites 128 MiB as fast as it can, with `fdatasync` every 64 MiB. Without `sync` it writes
/// the next of four such files each time, and leaves it to the kernel to write them back.
pub fn write(path: &str, sync: bool) {
    let block = vec![1; 1 << 20];
    let mut options = fs::File::options();
    options.create(true).write(true);
    for turn in 0_u64.. {
        let file = options
            .open(format!("{path}.{}", if sync { 0 } else { turn % 4 }))
            .unwrap();
        for index in 0..128 {
            file.write_all_at(&block, index << 20).unwrap();
            if sync && index % 64 == 63 {
                file.sync_data().unwrap();
            }
        }
    }
}

pub fn read(path: &str) {
    let (mut file, mut block) = (fs::File::open(path).unwrap(), vec![0; 1 << 20]);
    while file.read(&mut block).unwrap() > 0 {}
}

//! Replays a CSV file.

mod cells;
mod columns;
mod reader;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    panic::resume_unwind,
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::Context;
pub use cells::above_zero;
use encoding_rs_io::DecodeReaderBytesBuilder;
use ext_sort::{ExternalSorter, ExternalSorterBuilder, LimitedBufferBuilder, SortError};
use flate2::bufread::MultiGzDecoder;
use indicatif::ProgressBar;

use self::reader::Rows;
use super::{Outcome, Row, Settings, engine::Engine};
use crate::model::time::DAY;

/// A trace has no rows for a node on which nothing runs. After this long, the node counts as gone.
const LONGEST_IDLE: Duration = DAY;
const CANNOT_SORT: &str =
    "cannot sort the rows in temporary files. Set TMPDIR, or sort them by time";
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const BUFFER_BYTES: usize = 64 << 10;
/// Of each sorted run, which takes about 20 MiB and one open file.
const RUN_ROWS: usize = 100_000;
const BATCH_ROWS: usize = 512;
const QUEUED_BATCHES: usize = 32;

/// Streams the file. If its rows turn out not to be in order of time, sorts them and starts over.
pub fn replay(file: File, settings: Settings, progress: &ProgressBar) -> anyhow::Result<Outcome> {
    let file = rereadable(file)?;
    progress.set_length(file.metadata()?.len());
    // Reading is nearly half of the work, so it gets a thread.
    let outcome = thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(QUEUED_BATCHES);
        let file = &file;
        let reader = scope.spawn(move || read_in_order(file, progress, &sender));
        let mut engine = Engine::new(settings, LONGEST_IDLE)?;
        let mut rows = batches.into_iter().flatten();
        let pushed = rows.try_for_each(|row| push(&mut engine, row));
        // A step may look wrong only because the rest of its rows come later.
        rows.for_each(drop);
        match reader.join().unwrap_or_else(|panic| resume_unwind(panic))? {
            Order::Ascending => pushed.and_then(|()| engine.finish()).map(Some),
            Order::Mixed => Ok(None),
        }
    })?;
    outcome.map_or_else(|| replay_sorted(&file, settings, progress), Ok)
}

fn push(engine: &mut Engine, row: Row) -> anyhow::Result<()> {
    if engine.is_empty() {
        cells::check_start(row.at).with_context(|| format!("line {}", row.line))?;
    }
    engine.push(row)
}

enum Order {
    Ascending,
    Mixed,
}

/// Stops at the first row that is older than the one before it.
fn read_in_order(
    file: &File,
    progress: &ProgressBar,
    batches: &mpsc::SyncSender<Vec<Row>>,
) -> anyhow::Result<Order> {
    let (mut batch, mut latest) = (Vec::new(), None);
    for row in open(file, progress)? {
        let row = row?;
        if latest.replace(row.at) > Some(row.at) {
            return Ok(Order::Mixed);
        }
        batch.push(row);
        if batch.len() == BATCH_ROWS {
            batches.send(std::mem::replace(
                &mut batch,
                Vec::with_capacity(BATCH_ROWS),
            ))?;
        }
    }
    batches.send(batch)?;
    Ok(Order::Ascending)
}

fn replay_sorted(
    file: &File,
    settings: Settings,
    progress: &ProgressBar,
) -> anyhow::Result<Outcome> {
    progress.set_message("sorting");
    let sorter: ExternalSorter<Row, io::Error> = ExternalSorterBuilder::new()
        .with_buffer(LimitedBufferBuilder::new(RUN_ROWS, false))
        .with_threads_number(1)
        .build()
        .context(CANNOT_SORT)?;
    let mut count = 0;
    let rows = open(file, progress)?.inspect(|_| count += 1);
    let rows = rows.map(|row| row.map_err(io::Error::other));
    let sorted = sorter
        .sort_by(rows, |left, right| left.at.cmp(&right.at))
        .map_err(|error| match error {
            SortError::InputError(error) => anyhow::Error::from(error),
            other => anyhow::Error::from(other).context(CANNOT_SORT),
        })?;
    progress.set_message("replaying");
    progress.reset();
    progress.set_length(count);
    let mut engine = Engine::new(settings, LONGEST_IDLE)?;
    (progress.wrap_iter(sorted))
        .try_for_each(|row| push(&mut engine, row.context(CANNOT_SORT)?))?;
    engine.finish()
}

/// A pipe is copied to a temporary file.
fn rereadable(mut file: File) -> anyhow::Result<File> {
    if file.metadata()?.is_file() {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
    std::io::copy(&mut file, &mut copy)?;
    Ok(copy)
}

fn open<'a>(mut file: &'a File, progress: &ProgressBar) -> anyhow::Result<Rows<'a>> {
    file.rewind()?;
    progress.reset();
    let mut bytes = BufReader::with_capacity(BUFFER_BYTES, progress.wrap_read(file));
    let plain: Box<dyn Read> = if bytes.fill_buf()?.starts_with(GZIP_MAGIC) {
        Box::new(MultiGzDecoder::new(bytes))
    } else {
        Box::new(bytes)
    };
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(plain);
    Rows::new(text)
}

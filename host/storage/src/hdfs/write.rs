//! Writes one file into a staging folder.
//!
//! The library does not always survive the death of a DataNode. Above all it fails if the NameNode offers a dead one
//! for a new block, as that does until it has noticed. So we go on in a new file, with a copy of what was written:
//! the finished blocks from HDFS, and the last from a temporary file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use bytes::Bytes;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, WriteOptions};

use super::request::{failure, path, request};
use crate::network::{self, Backoff};
use crate::output::Staged;
use crate::remote::Object;
use mrhost_base::error::{ErrorKind, OrError, Result};

/// By default a NameNode takes ten and a half minutes to give up on a DataNode.
const PATIENCE: Duration = Duration::from_mins(11);
const STEP: usize = 1 << 20;

pub fn write(
    staging: &Object,
    name: &str,
    content: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<Staged> {
    let mut out = BufWriter::with_capacity(STEP, Out::new(staging, name)?);
    let filled = content(&mut out).and_then(|()| out.flush().or_error(ErrorKind::System, || name));
    let (mut out, _) = out.into_parts();
    filled?;
    out.persist(async |writer| writer.close().await)?;
    Ok(Staged::new(name, out.attempt.ticket))
}

struct Attempt {
    ticket: String,
    writer: FileWriter,
}

impl Attempt {
    async fn new(client: &Client, staging: &Object) -> hdfs_native::Result<Self> {
        let ticket = format!("attempt-{:x}", fastrand::u64(..));
        // A task that outlives its job must not make the folder again.
        let options = WriteOptions::default().create_parent(false);
        Ok(Self { writer: client.create(&path(&staging.child(&ticket)), options).await?, ticket })
    }
}

struct Out<'o> {
    staging: &'o Object,
    name: &'o str,
    attempt: Attempt,
    written: usize,
    /// The last `block` bytes, each at its offset modulo that.
    tail: File,
    block: usize,
}

impl<'o> Out<'o> {
    fn new(staging: &'o Object, name: &'o str) -> Result<Self> {
        let (attempt, status) = request("write in", &staging.parent(), async |client, _| {
            let attempt = Attempt::new(client, staging).await?;
            let status = client.get_file_info(&path(&staging.child(&attempt.ticket))).await?;
            Ok((attempt, status))
        })?;
        let tail = tempfile::tempfile().or_error(ErrorKind::System, || "cannot make a temporary file")?;
        let block = status.blocksize.filter(|size| *size > 0).unwrap_or(128 << 20) as usize;
        Ok(Self { staging, name, attempt, written: 0, tail, block })
    }

    /// How much is handled at once from `offset` on. It does not cross the end of a block.
    fn step_at(&self, offset: usize) -> usize {
        STEP.min(self.block - offset % self.block)
    }

    /// Does `step` until no DataNode fails it.
    fn persist(&mut self, step: impl AsyncFn(&mut FileWriter) -> hdfs_native::Result<()>) -> Result<()> {
        let mut backoff = Backoff::default();
        let mut outcome = network::wait(async { Ok(step(&mut self.attempt.writer).await) })?;
        let mut tries = 0;
        while let Err(cause) = outcome {
            let error = failure(&format!("write {} in", self.name), &self.staging.parent(), &cause);
            let is_passing = matches!(cause, HdfsError::IOError(_) | HdfsError::DataTransferError(_));
            if !is_passing || backoff.failing_for() > PATIENCE {
                return Err(error);
            }
            tries += 1;
            if tries == 5 {
                network::announce(&format!("waiting for the NameNode to choose other DataNodes: {error}"));
            }
            backoff.pause()?;
            outcome = request("write in", self.staging, async |client, _| {
                Ok(self.start_again(client, &step).await)
            })?;
        }
        Ok(())
    }

    async fn start_again(
        &mut self,
        client: &Client,
        step: &impl AsyncFn(&mut FileWriter) -> hdfs_native::Result<()>,
    ) -> hdfs_native::Result<()> {
        let mut next = Attempt::new(client, self.staging).await?;
        let outcome = async {
            self.copy_to(client, &mut next.writer).await?;
            step(&mut next.writer).await
        };
        let outcome = outcome.await;
        if outcome.is_ok() {
            std::mem::swap(&mut self.attempt, &mut next);
        }
        _ = client.delete(&path(&self.staging.child(&next.ticket)), false).await;
        outcome
    }

    async fn copy_to(&self, client: &Client, writer: &mut FileWriter) -> hdfs_native::Result<()> {
        let reader = client.read(&path(&self.staging.child(&self.attempt.ticket))).await?;
        let mut done = 0;
        while done < self.written {
            let mut piece = vec![0; self.step_at(done).min(self.written - done)];
            if self.written - done <= self.block {
                self.tail.read_exact_at(&mut piece, (done % self.block) as u64)?;
            } else if done + piece.len() <= reader.file_length() {
                reader.read_range_buf(&mut piece, done).await?;
            } else {
                return Err(HdfsError::OperationFailed("the DataNodes of a block have failed".into()));
            }
            done += writer.write_bytes(piece.into()).await?;
        }
        Ok(())
    }
}

impl Write for Out<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let bytes = Bytes::copy_from_slice(&bytes[..bytes.len().min(self.step_at(self.written))]);
        self.persist(async |writer| writer.write_bytes(bytes.clone()).await.map(drop))
            .map_err(std::io::Error::other)?;
        self.tail.write_all_at(&bytes, (self.written % self.block) as u64)?;
        self.written += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

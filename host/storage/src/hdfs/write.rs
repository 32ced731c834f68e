//! Writes one file into a staging folder.
//!
//! The library survives a DataNode that dies in the middle of a block. But it fails if the NameNode offers a dead one
//! for a new block, as that does until it has noticed. So we go on in a new file, with a copy of the blocks so far.

use std::io::{BufWriter, Write};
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
    let attempt =
        request("write in", &staging.parent(), async |client, _| Attempt::new(client, staging).await)?;
    let mut out = BufWriter::with_capacity(STEP, Out { staging, name, attempt, written: 0 });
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
}

impl Out<'_> {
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
        if self.written == 0 {
            return Ok(());
        }
        let reader = client.read(&path(&self.staging.child(&self.attempt.ticket))).await?;
        if reader.file_length() < self.written {
            return Err(HdfsError::OperationFailed("the DataNodes of a block have failed".into()));
        }
        let mut piece = vec![0; STEP];
        for start in (0..self.written).step_by(STEP) {
            let piece = &mut piece[..STEP.min(self.written - start)];
            reader.read_range_buf(piece, start).await?;
            writer.write_bytes(Bytes::copy_from_slice(piece)).await?;
        }
        Ok(())
    }
}

impl Write for Out<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let bytes = Bytes::copy_from_slice(&bytes[..bytes.len().min(STEP)]);
        self.persist(async |writer| writer.write_bytes(bytes.clone()).await.map(drop))
            .map_err(std::io::Error::other)?;
        self.written += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

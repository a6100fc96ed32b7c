//! One message to a line, in each direction.

use std::io;

use serde::Serialize;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    sync::mpsc,
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

/// Holds the largest upload as base64.
pub const MAX_LINE_BYTES: usize = 96 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub enum InputLine {
    Whole(Vec<u8>),
    TooLong,
}

pub struct Inbox<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    is_too_long: bool,
}

impl<R: AsyncRead + Unpin> Inbox<R> {
    pub fn new(input: R) -> Self {
        Self {
            input: BufReader::with_capacity(BUFFER_BYTES, input),
            line: Vec::new(),
            is_too_long: false,
        }
    }

    /// Nothing, once input has ended. Safe to cancel: all its state is in `self`.
    pub async fn next(&mut self) -> Option<InputLine> {
        loop {
            let buffered = self.input.fill_buf().await.unwrap_or_default();
            if buffered.is_empty() {
                if self.line.is_empty() {
                    return None;
                }
                return Some(self.take());
            }
            let end = memchr::memchr(b'\n', buffered);
            let length = end.map_or(buffered.len(), |end| end + 1);
            self.is_too_long |= self.line.len() + length > MAX_LINE_BYTES;
            if !self.is_too_long {
                self.line.extend_from_slice(&buffered[..length]);
            }
            self.input.consume(length);
            if end.is_some() {
                return Some(self.take());
            }
        }
    }

    fn take(&mut self) -> InputLine {
        let line = std::mem::take(&mut self.line);
        if std::mem::take(&mut self.is_too_long) {
            InputLine::TooLong
        } else {
            InputLine::Whole(line)
        }
    }
}

#[derive(Clone)]
pub struct Outbox(mpsc::UnboundedSender<Vec<u8>>);

impl Outbox {
    /// Also gives the task that writes. It ends after the last clone has gone, or when a write fails,
    /// and then cancels `closed`.
    pub fn new(
        output: impl AsyncWrite + Unpin + Send + 'static,
        closed: CancellationToken,
    ) -> (Self, JoinHandle<io::Result<()>>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let writer = tokio::spawn(async move {
            let _ends_with_this = closed.drop_guard();
            write_lines(receiver, output).await
        });
        (Self(sender), writer)
    }

    /// Only a write shows that a pipe's reader has gone. This one is a space before the next
    /// message, which JSON ignores.
    pub fn probe(&self) {
        self.0.send(b" ".to_vec()).ok();
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut line = Vec::with_capacity(2048);
        serde_json::to_writer(&mut line, message)?;
        line.push(b'\n');
        self.0
            .send(line)
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

/// Whatever has piled up goes out in one write.
async fn write_lines(
    mut waiting: mpsc::UnboundedReceiver<Vec<u8>>,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while let Some(mut lines) = waiting.recv().await {
        while lines.len() < BUFFER_BYTES
            && let Ok(more) = waiting.try_recv()
        {
            lines.extend(more);
        }
        output.write_all(&lines).await?;
        output.flush().await?;
    }
    Ok(())
}

//! Bytes that have been read, in blocks that chunks share and that are used again.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::ops::{Deref, Range};
use std::sync::Arc;

/// A part of a block.
pub(super) struct Text(Arc<Vec<u8>>, Range<usize>);

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

#[derive(Default)]
pub(super) struct Buffer {
    block: Arc<Vec<u8>>,
    unread: Range<usize>,
    /// Earlier blocks, oldest first. Chunks may still hold them.
    retired: VecDeque<Arc<Vec<u8>>>,
}

impl Buffer {
    pub(super) fn unread(&self) -> &[u8] {
        &self.block[self.unread.clone()]
    }

    pub(super) fn take(&mut self, len: usize) -> Text {
        self.unread.start += len;
        Text(
            Arc::clone(&self.block),
            self.unread.start - len..self.unread.start,
        )
    }

    /// Reads up to `more` bytes, and returns whether `reader` has ended. What came before an
    /// error is kept.
    pub(super) fn fill(&mut self, reader: &mut dyn Read, more: usize) -> io::Result<bool> {
        let len = self.unread.len();
        if let Some(block) = Arc::get_mut(&mut self.block) {
            block.copy_within(self.unread.clone(), 0);
        } else {
            let is_free = |block: &Arc<_>| Arc::strong_count(block) == 1;
            let free = self
                .retired
                .iter()
                .position(is_free)
                .and_then(|at| self.retired.remove(at));
            let earlier = std::mem::replace(&mut self.block, free.unwrap_or_default());
            let block = Arc::make_mut(&mut self.block);
            block.resize(block.len().max(len), 0);
            block[..len].copy_from_slice(&earlier[self.unread.clone()]);
            self.retired.push_back(earlier);
        }
        self.unread = 0..len;
        let block = Arc::make_mut(&mut self.block);
        block.resize(block.len().max(len + more), 0);
        while self.unread.end < len + more {
            match reader.read(&mut block[self.unread.end..len + more]) {
                Ok(0) => return Ok(true),
                Ok(read) => self.unread.end += read,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(false)
    }
}

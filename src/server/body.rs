//! Response bodies that are encoded and compressed only as fast as the client reads them.
//!
//! [`ResponseContent`] produces the bytes, and [`ResponseBody`] passes them to hyper. A scrape is encoded
//! in frames of about [`FRAME_INPUT_BYTES`], and the connection's task yields between two frames.

use std::io;
use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use hyper::body::{Body, Bytes, Frame, SizeHint};

use super::connection_state::ConnectionState;
use super::handler::Batches;
use super::negotiation::ContentEncoding;
use super::scraper_tracker::ScrapeKind;
use crate::gzip::{GzipCompressor, compress_bytes};

/// Uncompressed bytes per frame. One JVM's scrape fits in one frame, and encoding a frame does not
/// noticeably delay other connections.
const FRAME_INPUT_BYTES: usize = 64 * 1024;

/// The part of a scrape that is not yet encoded. Dropping it frees the snapshot and the compressor.
struct PendingInput {
    batches: Batches,
    compressor: Option<GzipCompressor>,
}

/// The content of one response. The default is an empty body.
#[derive(Default)]
pub struct ResponseContent {
    /// Encoded bytes that have not been passed to hyper.
    next_frame: Vec<u8>,
    /// `None` if `next_frame` is the last frame.
    pending_input: Option<PendingInput>,
    /// `None` if the response is not a scrape.
    scrape_kind: Option<ScrapeKind>,
}

impl ResponseContent {
    pub fn from_text(text: impl Into<Vec<u8>>) -> Self {
        Self { next_frame: text.into(), ..Self::default() }
    }

    /// Encodes all of `document` as one frame.
    pub fn from_document(document: String, encoding: ContentEncoding) -> io::Result<Self> {
        if encoding == ContentEncoding::Identity {
            return Ok(Self::from_text(document));
        }
        compress_bytes(document.as_bytes()).map(Self::from_text)
    }

    /// Encodes the first frame immediately, so that a small scrape has a `Content-Length` and is sent in
    /// the same write as its headers.
    pub fn from_batches(batches: Batches, encoding: ContentEncoding, kind: ScrapeKind) -> io::Result<Self> {
        let compressor = match encoding {
            ContentEncoding::Gzip => Some(GzipCompressor::new()),
            ContentEncoding::Identity => None,
        };
        let mut content = Self {
            next_frame: Vec::new(),
            pending_input: Some(PendingInput { batches, compressor }),
            scrape_kind: Some(kind),
        };
        content.encode_next_frame()?;
        Ok(content)
    }

    /// Fills `next_frame`, which must be empty, from `pending_input`. At the end of the input, `pending_input` becomes
    /// `None`. The frame can stay empty while the compressor buffers.
    fn encode_next_frame(&mut self) -> io::Result<()> {
        let Some(mut input) = self.pending_input.take() else { return Ok(()) };
        let mut input_bytes = 0;
        while input_bytes < FRAME_INPUT_BYTES {
            let Some(batch) = input.batches.next() else {
                if let Some(compressor) = input.compressor {
                    self.next_frame = compressor.finish_output()?;
                }
                return Ok(());
            };
            input_bytes += batch.len();
            match &mut input.compressor {
                Some(compressor) => compressor.write_input(&batch)?,
                None if self.next_frame.is_empty() => self.next_frame = batch,
                None => self.next_frame.extend_from_slice(&batch),
            }
        }
        if let Some(compressor) = &mut input.compressor {
            self.next_frame = compressor.take_output();
        }
        self.pending_input = Some(input);
        Ok(())
    }

    fn is_exhausted(&self) -> bool {
        self.next_frame.is_empty() && self.pending_input.is_none()
    }
}

/// A response's content as a hyper body, which reports its completion to the connection's state.
pub struct ResponseBody {
    pub content: ResponseContent,
    pub connection: Rc<ConnectionState>,
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = io::Error;

    /// Returns the next frame, and sets `should_yield` if more input remains. Returns `Pending` while that is set.
    fn poll_frame(self: Pin<&mut Self>, _: &mut Context) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let Self { content, connection } = self.get_mut();
        // No waker is needed: `Connection::serve_until_closed` polls again after it has yielded.
        if connection.should_yield.get() {
            return Poll::Pending;
        }
        if content.next_frame.is_empty() {
            content.encode_next_frame()?;
        }
        if content.is_exhausted() {
            return Poll::Ready(None);
        }
        connection.should_yield.set(content.pending_input.is_some());
        let frame = mem::take(&mut content.next_frame);
        Poll::Ready(Some(Ok(Frame::data(frame.into()))))
    }

    fn is_end_stream(&self) -> bool {
        self.content.is_exhausted()
    }

    fn size_hint(&self) -> SizeHint {
        match self.content.pending_input {
            None => SizeHint::with_exact(self.content.next_frame.len() as u64),
            Some(_) => SizeHint::new(),
        }
    }
}

/// hyper drops a body as soon as it has buffered the last frame that it will send.
impl Drop for ResponseBody {
    fn drop(&mut self) {
        let completed_scrape = self.content.scrape_kind.filter(|_| self.content.is_exhausted());
        self.connection.record_response_buffered(completed_scrape);
    }
}

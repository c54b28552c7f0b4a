//! [`MonitoredSocket`]: a TCP stream that records its reads, writes and flushes in the connection's state.
//!
//! hyper does not report I/O progress, and the timeouts, eviction and lingering depend on it. The wrapper
//! is below the TLS layer, so a recorded write has reached the kernel.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::connection_state::ConnectionState;

pub struct MonitoredSocket {
    pub stream: TcpStream,
    pub connection: Rc<ConnectionState>,
}

impl AsyncRead for MonitoredSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let result = ready!(Pin::new(&mut self.stream).poll_read(context, buffer));
        match result {
            Ok(()) => self.connection.record_bytes_received(),
            Err(_) => self.connection.record_reset(),
        }
        Poll::Ready(result)
    }
}

impl AsyncWrite for MonitoredSocket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, buffer: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(buffer)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffers: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.stream).poll_write_vectored(context, buffers);
        match poll {
            Poll::Ready(_) => self.connection.record_write_completed(),
            Poll::Pending => self.connection.record_write_blocked(),
        }
        poll
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// hyper and rustls call this only after emptying their own buffers. `TcpStream` has no buffer to flush.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        self.connection.record_flush();
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

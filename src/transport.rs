//! [`Transport`], the stream of an HTTP connection of the server or of the OTLP client.

use tokio::io::{AsyncRead, AsyncWrite};

/// A TCP stream, with or without TLS. Using it as a trait object keeps hyper from being compiled for both.
pub trait Transport: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Transport for T {}

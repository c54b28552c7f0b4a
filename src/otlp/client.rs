//! [`Client`]: sends one encoded request over HTTP/1.1, and returns the receiver's verdict.
//!
//! Each request has a connection of its own, so nothing is open between pushes. Name lookups and the reading of
//! certificates run on tokio's blocking pool.

use std::io;
use std::sync::Arc;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::CertificateError;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_rustls::TlsConnector;

use super::error::Error;
use super::response::{PROTOBUF_CONTENT_TYPE, interpret_response};
use super::tls::{TlsError, load_client_config};
use crate::config::{OtlpConfig, RequestCompression};
use crate::gzip::compress_bytes;
use crate::transport::Transport;

/// The specification's limit on the body of a response.
const MAX_RESPONSE_BYTES: usize = 4 << 20;
const USER_AGENT: &str = concat!("gc-exporter/", env!("CARGO_PKG_VERSION"));

/// The client of one attempt to push.
pub struct Client<'a> {
    config: &'a OtlpConfig,
    /// `None` for an `http` endpoint.
    tls_connector: Option<TlsConnector>,
}

impl<'a> Client<'a> {
    /// Creates a client. For an `https` endpoint it reads the certificates, so renewed ones need no reload.
    pub async fn from_config(config: &'a OtlpConfig) -> Result<Client<'a>, Error> {
        if !config.endpoint.uses_tls {
            return Ok(Client { config, tls_connector: None });
        }
        let files = config.tls_files.clone();
        let Ok(Ok(result)) =
            timeout(config.timeout, spawn_blocking(move || load_client_config(&files))).await
        else {
            return Err(TlsError::Timeout(config.timeout).into());
        };
        let tls_config = result?;
        Ok(Client { config, tls_connector: Some(Arc::new(tls_config).into()) })
    }

    /// Sends the encoded `message`. Returns the receiver's warning, which is usually empty. Must run in a `LocalSet`.
    pub async fn send_message(&self, message: Vec<u8>) -> Result<String, Error> {
        let deadline = Instant::now() + self.config.timeout;
        // Dropping the set closes the connection, also if this future is dropped.
        let mut connection_task = JoinSet::new();
        let response = timeout_at(deadline, self.fetch_response(message, &mut connection_task))
            .await
            .map_err(|_| Error::Timeout(self.config.timeout))?
            .map_err(|error| Error::Connection(describe_connection_error(&error)))?;
        let (head, body) = response.into_parts();
        let body = match timeout_at(deadline, Limited::new(body, MAX_RESPONSE_BYTES).collect()).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(error)) if error.is::<LengthLimitError>() && head.status.is_success() => {
                return Err(Error::InvalidResponse("is larger than 4 MiB"));
            }
            // The status alone decides if the body does not arrive.
            _ => Bytes::new(),
        };
        interpret_response(head.status, &head.headers, &body, self.config)
    }

    /// Connects, sends `message`, and waits for the head of the response. The connection runs in `connection_task`.
    async fn fetch_response(
        &self,
        message: Vec<u8>,
        connection_task: &mut JoinSet<hyper::Result<()>>,
    ) -> io::Result<Response<Incoming>> {
        let request = self.build_request(message)?;
        let transport = TokioIo::new(self.open_transport().await?);
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(transport).await.map_err(io::Error::other)?;
        connection_task.spawn_local(connection);
        sender.send_request(request).await.map_err(io::Error::other)
    }

    async fn open_transport(&self) -> io::Result<Box<dyn Transport>> {
        let endpoint = &self.config.endpoint;
        let stream = TcpStream::connect((endpoint.host.as_str(), endpoint.port)).await?;
        stream.set_nodelay(true)?;
        let Some(tls_connector) = &self.tls_connector else { return Ok(Box::new(stream)) };
        let server_name = ServerName::try_from(endpoint.host.clone()).map_err(io::Error::other)?;
        Ok(Box::new(tls_connector.connect(server_name, stream).await?))
    }

    fn build_request(&self, message: Vec<u8>) -> io::Result<Request<Full<Bytes>>> {
        let endpoint = &self.config.endpoint;
        let mut builder = Request::post(&endpoint.path_and_query)
            .header(header::HOST, &endpoint.authority)
            .header(header::USER_AGENT, HeaderValue::from_static(USER_AGENT))
            .header(header::CONNECTION, HeaderValue::from_static("close"))
            .header(header::CONTENT_TYPE, HeaderValue::from_static(PROTOBUF_CONTENT_TYPE));
        let body = match self.config.compression {
            RequestCompression::None => message,
            RequestCompression::Gzip => {
                builder = builder.header(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
                compress_bytes(&message)?
            }
        };
        let mut request = builder.body(Full::from(body)).map_err(io::Error::other)?;
        for (name, value) in &self.config.headers {
            request.headers_mut().insert(name.clone(), value.clone());
        }
        Ok(request)
    }
}

/// Describes `error` and its causes, with the fix for a common mistake.
fn describe_connection_error(error: &io::Error) -> String {
    let mut description = error.to_string();
    let mut cause = std::error::Error::source(error);
    while let Some(error) = cause {
        description = format!("{description}: {error}");
        cause = error.source();
    }
    let hint = match error.get_ref() {
        Some(inner) if let Some(tls_error) = inner.downcast_ref() => match tls_error {
            rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
                "; set OTEL_EXPORTER_OTLP_CERTIFICATE to a file with the receiver's certificate authority"
            }
            rustls::Error::InvalidMessage(_) => {
                "; if the receiver has no TLS, begin the endpoint with http://"
            }
            _ => "",
        },
        Some(inner) if inner.downcast_ref().is_some_and(hyper::Error::is_parse) => {
            "; check the endpoint's scheme, and that its port is for HTTP (4318) and not for gRPC (4317)"
        }
        _ => "",
    };
    description + hint
}

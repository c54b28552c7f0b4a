//! Serves one TCP connection: the TLS handshake, its HTTP requests and its timeouts.
//!
//! Each [`Connection`] is one task. Every request is checked against the current access policy, even if
//! the connection was established under an earlier one.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use hyper::body::Incoming;
use hyper::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::pki_types::CertificateDer;
use tokio::net::TcpStream;
use tokio::task::yield_now;
use tokio::time::sleep_until;

use super::body::ResponseBody;
use super::connection_pool::ConnectionPool;
use super::connection_state::ConnectionState;
use super::handler::{RejectionReason, RequestHandler};
use super::limits::HttpLimits;
use super::routes::RequestContext;
use super::socket::MonitoredSocket;
use super::web_config::{AccessPolicy, PolicyLoader};
use crate::transport::Transport;

/// hyper panics if `max_buf_size` is smaller.
const MIN_BUFFER_BYTES: usize = 8192;

/// One accepted connection and the server's components that its requests use.
pub struct Connection {
    pub state: Rc<ConnectionState>,
    pub policy_loader: Rc<PolicyLoader>,
    pub pool: Rc<ConnectionPool>,
    pub handler: Rc<dyn RequestHandler>,
    pub limits: HttpLimits,
}

/// The policy and the client certificates with which a connection was established.
struct ConnectionSecurity {
    policy: Rc<AccessPolicy>,
    /// `None` without TLS. Empty if the client presented no certificate.
    client_chain: Option<Vec<CertificateDer<'static>>>,
}

/// Why the task stopped polling the protocol's future.
enum ConnectionPollResult {
    /// A frame of a large response was sent, and other tasks must run before the next frame.
    Yield,
    /// The connection has ended or timed out.
    Closed(Result<(), RejectionReason>),
}

impl Connection {
    /// Serves requests until the client disconnects, is rejected or times out. A rejection is logged and reported to
    /// the handler.
    pub async fn serve_until_closed(self, stream: TcpStream) {
        let socket = MonitoredSocket { stream, connection: Rc::clone(&self.state) };
        let mut protocol = pin!(self.handshake_and_serve(socket));
        let get_deadline = || self.state.get_deadline(self.limits.client_timeout);
        let mut timer = pin!(sleep_until(get_deadline()));
        let result = loop {
            let outcome = poll_fn(|context| match protocol.as_mut().poll(context) {
                Poll::Ready(result) => Poll::Ready(ConnectionPollResult::Closed(result)),
                Poll::Pending if self.state.should_yield.get() => Poll::Ready(ConnectionPollResult::Yield),
                Poll::Pending => {
                    // The timer is reset after polling, so a request that completes in one poll never
                    // registers the short client timeout.
                    timer.as_mut().reset(get_deadline());
                    timer
                        .as_mut()
                        .poll(context)
                        .map(|()| ConnectionPollResult::Closed(self.classify_timeout()))
                }
            });
            match outcome.await {
                ConnectionPollResult::Closed(result) => break result,
                ConnectionPollResult::Yield => {
                    // Unlike `wake_by_ref`, `yield_now` makes the runtime poll for I/O events first.
                    yield_now().await;
                    self.state.should_yield.set(false);
                }
            }
        };
        if let Err(reason) = result {
            tracing::debug!(client = %self.state.peer_ip, reason = reason.as_label(), "closed a connection");
            self.handler.record_rejection(reason);
        }
    }

    /// Returns the result of a timeout: a normal close if the connection is idle, and otherwise `SlowClient`.
    fn classify_timeout(&self) -> Result<(), RejectionReason> {
        if self.state.is_idle() { Ok(()) } else { Err(RejectionReason::SlowClient) }
    }

    /// Performs the TLS handshake if the policy has TLS, and then serves HTTP. An invalid handshake or a client name
    /// that is not allowed is a `Tls` rejection. A disconnect is not an error.
    async fn handshake_and_serve(&self, socket: MonitoredSocket) -> Result<(), RejectionReason> {
        // No buffers are allocated for a client that sends nothing, such as a TCP probe.
        if socket.stream.readable().await.is_err() {
            return Ok(());
        }
        let policy = self.policy_loader.get_current_policy(&*self.handler);
        // The futures of the handshake and of hyper are boxed, so that each is allocated only when used.
        let Some(tls) = &policy.tls else {
            let security = ConnectionSecurity { policy, client_chain: None };
            return Box::pin(self.serve_http(Box::new(socket), security)).await;
        };
        let tls_stream = match Box::pin(tls.create_acceptor().accept(socket)).await {
            Ok(tls_stream) => Box::new(tls_stream),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                tracing::debug!(client = %self.state.peer_ip, %error, "TLS handshake failed");
                return Err(RejectionReason::Tls);
            }
            // The client disconnected, as a TCP probe does. That is not counted as a failed handshake.
            Err(_) => return Ok(()),
        };
        let (_, session) = tls_stream.get_ref();
        let client_chain = session.peer_certificates().unwrap_or_default().to_vec();
        if !tls.has_allowed_name(&client_chain) {
            return Err(RejectionReason::Tls);
        }
        let security = ConnectionSecurity { policy, client_chain: Some(client_chain) };
        Box::pin(self.serve_http(tls_stream, security)).await
    }

    /// Serves HTTP/1 requests on `transport` until it closes. Only an oversized or malformed request is an error.
    async fn serve_http(
        &self,
        transport: Box<dyn Transport>,
        security: ConnectionSecurity,
    ) -> Result<(), RejectionReason> {
        let service = service_fn(|request| self.handle_request(request, &security));
        let http_connection = http1::Builder::new()
            .half_close(true)
            .max_header_size(self.limits.header_bytes)
            .max_buf_size(self.limits.header_bytes.max(MIN_BUFFER_BYTES))
            .serve_connection(TokioIo::new(transport), service);
        match http_connection.await {
            Err(error) if error.is_parse_too_large() => Err(RejectionReason::HeaderSize),
            Err(error) if error.is_parse() => Err(RejectionReason::BadRequest),
            _ => Ok(()),
        }
    }

    /// Returns the response to `request`. On an error, hyper closes the connection without a response. If the policy
    /// has changed since the connection was established, the response closes the connection. If the new policy does not
    /// allow the connection, reports a `Tls` rejection and fails.
    async fn handle_request(
        &self,
        request: Request<Incoming>,
        security: &ConnectionSecurity,
    ) -> io::Result<Response<ResponseBody>> {
        self.state.record_request_received();
        let policy = self.policy_loader.get_current_policy(&*self.handler);
        let has_policy_changed = !Rc::ptr_eq(&policy, &security.policy);
        if has_policy_changed && !policy.allows_existing_connection(security.client_chain.as_deref()) {
            self.handler.record_rejection(RejectionReason::Tls);
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let (request, _) = request.into_parts();
        let context = RequestContext {
            request: &request,
            connection: &self.state,
            policy: &policy,
            pool: &self.pool,
            handler: &*self.handler,
        };
        let mut response = context.build_response().await?;
        if has_policy_changed {
            // The client receives a new server certificate only in a new handshake.
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response.map(|content| ResponseBody { content, connection: Rc::clone(&self.state) }))
    }
}

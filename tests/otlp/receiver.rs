//! [`MockReceiver`]: an OTLP/HTTP receiver that records each request, and answers from a script.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Instant;

use flate2::read::GzDecoder;
use opentelemetry_proto::tonic::collector::metrics::v1::{
    ExportMetricsPartialSuccess, ExportMetricsServiceRequest, ExportMetricsServiceResponse,
};
use parking_lot::Mutex;
use prost::Message;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::wait_until;

/// What the receiver does after it has read a request.
#[derive(Clone)]
pub enum Reply {
    /// `headers` are whole lines, each ending in CRLF.
    Response { status: u16, headers: String, body: Vec<u8> },
    /// Closes the connection without a response.
    Close,
    /// Waits until the client closes the connection.
    Hang,
}

impl Reply {
    pub fn from_status(status: u16) -> Reply {
        Reply::Response { status, headers: String::new(), body: Vec::new() }
    }

    pub fn from_retry_after(status: u16, value: &str) -> Reply {
        Reply::Response { status, headers: format!("Retry-After: {value}\r\n"), body: Vec::new() }
    }

    pub fn from_body(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Reply {
        Reply::Response { status, headers: format!("Content-Type: {content_type}\r\n"), body: body.into() }
    }

    pub fn from_partial_success(rejected_data_points: i64, message: &str) -> Reply {
        let partial_success =
            ExportMetricsPartialSuccess { rejected_data_points, error_message: message.to_owned() };
        let response = ExportMetricsServiceResponse { partial_success: Some(partial_success) };
        Reply::from_body(200, "application/x-protobuf", response.encode_to_vec())
    }
}

pub struct ReceivedRequest {
    pub arrival_time: Instant,
    /// For example `POST /v1/metrics HTTP/1.1`.
    pub request_line: String,
    /// The values by their lowercase names.
    pub headers: BTreeMap<String, String>,
    /// The size of the body before any decompression.
    pub body_bytes: usize,
    pub message: ExportMetricsServiceRequest,
}

type RequestLog = Mutex<Vec<Arc<ReceivedRequest>>>;

/// A receiver whose threads last as long as the test process.
pub struct MockReceiver {
    pub address: String,
    requests: Arc<RequestLog>,
}

impl MockReceiver {
    /// Starts a receiver that accepts every request.
    pub fn start() -> MockReceiver {
        MockReceiver::start_with_replies(vec![Reply::from_status(200)])
    }

    /// Starts a receiver that answers with `replies` in their order, and then repeats the last one.
    pub fn start_with_replies(replies: Vec<Reply>) -> MockReceiver {
        MockReceiver::start_at("127.0.0.1:0", replies, None)
    }

    pub fn start_at(
        address: &str,
        replies: Vec<Reply>,
        tls_config: Option<Arc<ServerConfig>>,
    ) -> MockReceiver {
        let listener = TcpListener::bind(address).unwrap();
        let receiver =
            MockReceiver { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = Arc::clone(&receiver.requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                // A client that fails its handshake or abandons its request is not recorded.
                _ = match &tls_config {
                    Some(config) => {
                        let connection = ServerConnection::new(Arc::clone(config)).unwrap();
                        serve_request(&mut StreamOwned::new(connection, stream), &replies, &requests)
                    }
                    None => serve_request(&mut stream, &replies, &requests),
                };
            }
        });
        receiver
    }

    pub fn get_url(&self) -> String {
        format!("http://{}/v1/metrics", self.address)
    }

    pub fn list_requests(&self) -> Vec<Arc<ReceivedRequest>> {
        self.requests.lock().clone()
    }

    /// Waits until there are at least `count` requests, and returns all.
    pub fn wait_for_requests(&self, count: usize) -> Vec<Arc<ReceivedRequest>> {
        wait_until(&format!("{count} requests"), || {
            Some(self.list_requests()).filter(|list| list.len() >= count)
        })
    }

    /// Waits for the first request that `is_expected` accepts.
    pub fn wait_for_request(&self, is_expected: impl Fn(&ReceivedRequest) -> bool) -> Arc<ReceivedRequest> {
        wait_until("a matching request", || {
            self.list_requests().into_iter().find(|request| is_expected(request))
        })
    }
}

fn serve_request(
    stream: &mut (impl Read + Write),
    replies: &[Reply],
    requests: &RequestLog,
) -> io::Result<()> {
    let request = read_request(&mut BufReader::new(&mut *stream))?;
    let request_index = requests.lock().len();
    requests.lock().push(Arc::new(request));
    match &replies[request_index.min(replies.len() - 1)] {
        Reply::Response { status, headers, body } => {
            write!(stream, "HTTP/1.1 {status} Mock\r\n{headers}Content-Length: {}\r\n\r\n", body.len())?;
            stream.write_all(body)?;
            stream.flush()
        }
        Reply::Close => Ok(()),
        Reply::Hang => io::copy(stream, &mut io::sink()).map(drop),
    }
}

fn read_request(reader: &mut impl BufRead) -> io::Result<ReceivedRequest> {
    let mut lines = reader.lines();
    let request_line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??.split_once(": ") {
        assert_eq!(headers.insert(name.to_lowercase(), value.to_owned()), None, "{name} appears twice");
    }
    let body_bytes = headers["content-length"].parse().unwrap();
    let mut body = vec![0; body_bytes];
    reader.read_exact(&mut body)?;
    if headers.get("content-encoding").is_some_and(|encoding| encoding == "gzip") {
        let compressed_body = std::mem::take(&mut body);
        GzDecoder::new(&compressed_body[..]).read_to_end(&mut body)?;
    }
    let message = ExportMetricsServiceRequest::decode(&body[..]).unwrap();
    Ok(ReceivedRequest { arrival_time: Instant::now(), request_line, headers, body_bytes, message })
}

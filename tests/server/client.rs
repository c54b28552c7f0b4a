//! [`TestClient`]: a blocking HTTP client. Unlike a library's client, it can send a partial request and
//! leave a response unread.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{
    ClientConfig, ClientConnection, NamedGroup, RootCertStore, StreamOwned, SupportedProtocolVersion,
};

use crate::harness::TEST_TIMEOUT;
use crate::pki::{CertificateAuthority, TlsIdentity};

/// A fixed size disables the kernel's autotuning, which can grow the buffer until it holds a whole response
/// that a test means to leave unsent.
const RECEIVE_BUFFER_BYTES: usize = 128 * 1024;

trait ClientStream: Read + Write + Send {}
impl<S: Read + Write + Send> ClientStream for S {}

pub struct TestClient {
    stream: BufReader<Box<dyn ClientStream>>,
}

#[derive(Debug)]
pub struct HttpResponse {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl HttpResponse {
    pub fn get_header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

fn connect_tcp(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    rustix::net::sockopt::set_socket_recv_buffer_size(&stream, RECEIVE_BUFFER_BYTES).unwrap();
    stream.set_read_timeout(Some(TEST_TIMEOUT)).unwrap();
    stream
}

fn parse_certificate(pem: &str) -> CertificateDer<'static> {
    CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()
}

fn create_tls_session(
    address: SocketAddr,
    trusted_ca: &CertificateAuthority,
    client_identity: Option<&TlsIdentity>,
    versions: &[&'static SupportedProtocolVersion],
) -> ClientConnection {
    let mut roots = RootCertStore::empty();
    roots.add(parse_certificate(&trusted_ca.to_pem())).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(versions)
        .unwrap()
        .with_root_certificates(roots);
    let config = match client_identity {
        Some(identity) => {
            let chain = vec![parse_certificate(&identity.certificate_pem)];
            let key = PrivateKeyDer::from_pem_slice(identity.key_pem.as_bytes()).unwrap();
            builder.with_client_auth_cert(chain, key).unwrap()
        }
        None => builder.with_no_client_auth(),
    };
    ClientConnection::new(Arc::new(config), address.ip().into()).unwrap()
}

/// Performs a TLS handshake and returns the key exchange group that the server selected.
pub fn negotiate_key_exchange(address: SocketAddr, trusted_ca: &CertificateAuthority) -> NamedGroup {
    let mut session = create_tls_session(address, trusted_ca, None, rustls::ALL_VERSIONS);
    session.complete_io(&mut connect_tcp(address)).unwrap();
    session.negotiated_key_exchange_group().unwrap().name()
}

impl TestClient {
    pub fn connect_plain(address: SocketAddr) -> Self {
        Self { stream: BufReader::new(Box::new(connect_tcp(address))) }
    }

    /// Connects with TLS. The handshake is performed at the first write.
    pub fn connect_tls(
        address: SocketAddr,
        trusted_ca: &CertificateAuthority,
        client_identity: Option<&TlsIdentity>,
        versions: &[&'static SupportedProtocolVersion],
    ) -> Self {
        let session = create_tls_session(address, trusted_ca, client_identity, versions);
        Self { stream: BufReader::new(Box::new(StreamOwned::new(session, connect_tcp(address)))) }
    }

    pub fn send_raw(&mut self, text: &str) -> io::Result<()> {
        self.stream.get_mut().write_all(text.as_bytes())?;
        self.stream.get_mut().flush()
    }

    /// Sends a request such as `GET /metrics`, without reading the response.
    pub fn send_request(&mut self, method_and_path: &str, headers: &[&str]) -> io::Result<()> {
        let header_lines: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
        self.send_raw(&format!("{method_and_path} HTTP/1.1\r\nHost: test\r\n{header_lines}\r\n"))
    }

    /// Sends a request, and reads the response's status and headers but not its body.
    pub fn fetch_head(&mut self, method_and_path: &str, headers: &[&str]) -> io::Result<HttpResponse> {
        self.send_request(method_and_path, headers)?;
        self.read_head()
    }

    /// Reads a response's status and headers.
    pub fn read_head(&mut self) -> io::Result<HttpResponse> {
        let status_line = self.read_line()?;
        let status_code = status_line.split(' ').nth(1).and_then(|code| code.parse().ok());
        let status = status_code.ok_or(io::ErrorKind::InvalidData)?;
        let mut headers = Vec::new();
        while let Some((name, value)) = self.read_line()?.split_once(": ") {
            headers.push((name.to_owned(), value.to_owned()));
        }
        Ok(HttpResponse { status, headers, body: Vec::new() })
    }

    /// Reads the body of `response`, which has a `Content-Length` or is chunked.
    pub fn read_body(&mut self, mut response: HttpResponse) -> io::Result<HttpResponse> {
        if let Some(length) = response.get_header("content-length") {
            response.body = self.read_bytes(length.parse().unwrap())?;
            return Ok(response);
        }
        loop {
            let chunk_length = usize::from_str_radix(&self.read_line()?, 16).unwrap();
            response.body.extend(self.read_bytes(chunk_length)?);
            self.read_line()?;
            if chunk_length == 0 {
                return Ok(response);
            }
        }
    }

    pub fn read_response(&mut self) -> io::Result<HttpResponse> {
        let head = self.read_head()?;
        self.read_body(head)
    }

    pub fn try_fetch_path(&mut self, path: &str, headers: &[&str]) -> io::Result<HttpResponse> {
        self.send_request(&format!("GET {path}"), headers)?;
        self.read_response()
    }

    /// Sends a `GET` request and reads the complete response.
    pub fn fetch_path(&mut self, path: &str, headers: &[&str]) -> HttpResponse {
        self.try_fetch_path(path, headers).unwrap()
    }

    /// Discards input until the server closes the connection. Returns false if a read times out first.
    pub fn wait_for_close(&mut self) -> bool {
        let result = io::copy(&mut self.stream, &mut io::sink());
        !result.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    fn read_line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.stream.read_line(&mut line)?;
        Ok(line.strip_suffix("\r\n").ok_or(io::ErrorKind::UnexpectedEof)?.to_owned())
    }

    fn read_bytes(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

//! Parses a listen address in the syntax of Go's exporters, and creates the listening socket.
//!
//! [`ListenAddress`] is the parsed form. Only [`create_listener`] resolves a host name or opens a socket.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use tokio::net::{TcpListener, TcpSocket};

use super::error::Error;
use crate::sorting::CompactSort;

/// Large enough to queue a burst of connections. When the queue is full, clients retry after one second.
const LISTEN_BACKLOG: u32 = 1024;
/// By default the kernel buffers megabytes for each client that does not read, and counts them in this
/// process's cgroup.
const SEND_BUFFER_BYTES: u32 = 128 * 1024;

#[derive(Debug, PartialEq)]
enum ListenAddress<'a> {
    /// `127.0.0.1:10142` or `[::1]:10142`.
    Literal(SocketAddr),
    /// `:10142`.
    AllInterfaces { port: u16 },
    /// `localhost:10142`.
    HostName { host: &'a str, port: u16 },
}

/// Checks the syntax of a listen address, without resolving or binding it.
pub fn check_address(address: &str) -> Result<(), Error> {
    parse_address(address).map(drop)
}

fn parse_address(address: &str) -> Result<ListenAddress<'_>, Error> {
    if let Ok(literal) = address.parse() {
        return Ok(ListenAddress::Literal(literal));
    }
    match address.rsplit_once(':').map(|(host, port)| (host, port.parse())) {
        Some(("", Ok(port))) => Ok(ListenAddress::AllInterfaces { port }),
        Some((host, Ok(port))) if is_host_name(host) => Ok(ListenAddress::HostName { host, port }),
        _ => Err(Error::InvalidAddress(address.to_owned())),
    }
}

/// Whether `host` has only the characters of a host name, and at least one letter. A malformed IPv4 address such as
/// `1.2.3.999` is therefore a syntax error.
fn is_host_name(host: &str) -> bool {
    let is_valid_character = |character: char| character.is_ascii_alphanumeric() || "-._".contains(character);
    let has_letter = host.chars().any(|character| character.is_ascii_alphabetic());
    has_letter && host.chars().all(is_valid_character)
}

/// Returns the socket addresses to try, in order of preference.
fn resolve_address(address: &ListenAddress) -> io::Result<Vec<SocketAddr>> {
    match *address {
        ListenAddress::Literal(literal) => Ok(vec![literal]),
        // The IPv6 wildcard also accepts IPv4. The IPv4 wildcard is the fallback for hosts without IPv6.
        ListenAddress::AllInterfaces { port } => {
            Ok(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()])
        }
        ListenAddress::HostName { host, port } => {
            let mut addresses: Vec<_> = (host, port).to_socket_addrs()?.collect();
            // IPv4 addresses come first.
            addresses.sort_compactly_by_key(SocketAddr::is_ipv6);
            Ok(addresses)
        }
    }
}

/// Listens on `address`. Returns the listener and its bound address, which has the actual port. Tries each resolved
/// address in turn, but stops at one that is in use.
pub fn create_listener(address: &str) -> Result<(TcpListener, SocketAddr), Error> {
    let candidates = resolve_address(&parse_address(address)?)
        .map_err(|cause| Error::Resolve { address: address.to_owned(), cause })?;
    let mut last_error = io::Error::from(io::ErrorKind::AddrNotAvailable);
    for candidate in candidates {
        match bind_socket(candidate) {
            Ok(listener_and_address) => return Ok(listener_and_address),
            Err(error) => last_error = error,
        }
        // Falling back to the other address family would leave two processes serving one name and port.
        if last_error.kind() == io::ErrorKind::AddrInUse {
            break;
        }
    }
    Err(Error::Bind { address: address.to_owned(), cause: last_error })
}

/// Binds `address` and listens on it. Returns the listener and its bound address. `[::]` also accepts IPv4.
fn bind_socket(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    if address.ip() == Ipv6Addr::UNSPECIFIED {
        // The default of IPV6_V6ONLY depends on the sysctl net.ipv6.bindv6only.
        rustix::net::sockopt::set_ipv6_v6only(&socket, false)?;
    }
    // Accepted sockets inherit these two options, which saves two system calls per connection.
    socket.set_nodelay(true)?;
    socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
    socket.bind(address)?;
    let bound_address = socket.local_addr()?;
    Ok((socket.listen(LISTEN_BACKLOG)?, bound_address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn address_without_host_resolves_to_ipv6_then_ipv4_wildcard() {
        let addresses = resolve_address(&parse_address(":10142").unwrap()).unwrap();
        assert_eq!(addresses, ["[::]:10142".parse().unwrap(), "0.0.0.0:10142".parse().unwrap()]);
    }

    #[test]
    fn parse_address_accepts_host_name_and_ip_literal() {
        let host_name = ListenAddress::HostName { host: "localhost", port: 80 };
        assert_eq!(parse_address("localhost:80").unwrap(), host_name);
        let literal = ListenAddress::Literal((Ipv6Addr::LOCALHOST, 80).into());
        assert_eq!(parse_address("[::1]:80").unwrap(), literal);
    }

    #[test]
    fn check_address_returns_configuration_error_for_malformed_address() {
        for address in ["", "10142", "localhost", ":", ":65536", "::1:80", "http://a:80", "1.2.3.999:80"] {
            assert!(check_address(address).unwrap_err().is_configuration(), "{address}");
        }
    }

    #[tokio::test]
    async fn accepted_socket_inherits_tcp_nodelay() {
        let (listener, address) = create_listener("127.0.0.1:0").unwrap();
        let _client = std::net::TcpStream::connect(address).unwrap();
        let (stream, _) = listener.accept().await.unwrap();
        assert!(stream.nodelay().unwrap());
    }
}

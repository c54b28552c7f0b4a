//! The errors of starting the server ([`Error`]) and of loading its web configuration ([`WebConfigError`]).
//!
//! Each message includes its cause, so a caller does not have to print a chain of sources.

use std::io;
use std::path::PathBuf;

use crate::yaml;

/// A failure to start the server.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The listen address is malformed.
    #[error("listen address {0:?} is not HOST:PORT; write it like 127.0.0.1:10142, [::1]:10142 or :10142")]
    InvalidAddress(String),
    /// The host name of the listen address cannot be resolved.
    #[error(
        "cannot resolve listen address {address:?}: {cause}; use an IP address, or :PORT for all interfaces"
    )]
    Resolve {
        /// The configured address.
        address: String,
        /// The resolver's error.
        cause: io::Error,
    },
    /// The socket cannot be bound.
    #[error("cannot listen on {address}: {cause}; {}", get_bind_recommendation(cause))]
    Bind {
        /// The configured address.
        address: String,
        /// The error of the failed system call.
        cause: io::Error,
    },
    /// The web configuration is invalid or unreadable.
    #[error("web configuration {path:?}: {cause}")]
    WebConfig {
        /// The path of the YAML file.
        path: PathBuf,
        /// Why the file was rejected.
        cause: WebConfigError,
    },
}

impl Error {
    /// Returns true if the configuration must be changed, and false if a retry could succeed.
    pub fn is_configuration(&self) -> bool {
        matches!(self, Self::InvalidAddress(_) | Self::WebConfig { .. })
    }
}

fn get_bind_recommendation(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::AddrInUse => {
            "stop the process that uses the port, or choose another port with --web.listen-address"
        }
        io::ErrorKind::PermissionDenied => "choose a port above 1023 with --web.listen-address",
        _ => "set --web.listen-address to an address of this host",
    }
}

/// Why a web configuration was rejected.
#[derive(Debug, thiserror::Error)]
pub enum WebConfigError {
    /// The YAML file, or a file that it references, cannot be read.
    #[error("cannot read {path:?}: {cause}")]
    Read {
        /// The unreadable file.
        path: PathBuf,
        /// The I/O error.
        cause: io::Error,
    },
    /// The YAML is malformed, exceeds a limit, or has a duplicate key or an unsupported key or value.
    #[error("{0}")]
    Yaml(yaml::Error),
    /// A key is missing or has an invalid value.
    #[error("{key}: {message}")]
    InvalidValue {
        /// The YAML key.
        key: &'static str,
        /// The actual value, the expected value and the fix.
        message: String,
    },
    /// A reload would disable a security setting.
    #[error("reload rejected: the new configuration removes `{setting}`; restart the exporter to disable it")]
    SecuritySettingRemoved {
        /// The YAML key or value that was removed.
        setting: &'static str,
    },
}

impl WebConfigError {
    /// Creates an `InvalidValue` error for the YAML `key`.
    pub(super) fn for_key(key: &'static str, message: impl ToString) -> Self {
        Self::InvalidValue { key, message: message.to_string() }
    }
}

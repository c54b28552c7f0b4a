//! [`BasicAuth`]: HTTP basic authentication against bcrypt hashes.
//!
//! bcrypt runs on a blocking thread, for one request at a time. Verified credentials are cached until the
//! next reload. The response time does not reveal whether a user name exists.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::HeaderValue;
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::server::error::WebConfigError;

/// Allows one bcrypt computation at a time, so that wrong passwords take at most one core from the
/// monitored JVM. The queue is bounded, because each connection has at most one request in it.
static BCRYPT_SEMAPHORE: Semaphore = Semaphore::const_new(1);
/// The costs that bcrypt defines.
const VALID_BCRYPT_COSTS: RangeInclusive<u32> = 4..=31;

struct UserAccount {
    name: String,
    bcrypt_hash: String,
    /// The HMAC of the last credentials that bcrypt verified. Equal credentials skip bcrypt.
    verified_digest: Cell<Option<hmac::Tag>>,
}

impl UserAccount {
    /// Creates an account. Fails if `name` contains a colon or `bcrypt_hash` is not a valid bcrypt hash.
    fn new(name: String, bcrypt_hash: &str) -> Result<Self, WebConfigError> {
        const KEY: &str = "basic_auth_users";
        // In `{alice:$2y$10$...}`, YAML takes the hash as part of the name.
        let printable_name = name.split([':', ' ']).next().unwrap_or_default();
        let printable_name = printable_name.split("$2").next().unwrap_or_default();
        if name.contains(':') {
            let message = format!(
                "the user name that begins with {printable_name:?} contains a colon, which HTTP does not allow; \
                 rename it, or put a space after the colon"
            );
            return Err(WebConfigError::for_key(KEY, message));
        }
        let bcrypt_hash = bcrypt_hash.trim().to_owned();
        let hash_parts = bcrypt_hash.parse::<bcrypt::HashParts>();
        if !hash_parts.is_ok_and(|parts| VALID_BCRYPT_COSTS.contains(&parts.get_cost())) {
            // The value is not printed, because it may be a plaintext password.
            let message = format!(
                "the value for {printable_name:?} is not a bcrypt hash; create one with `htpasswd -nBC 10 USER`"
            );
            return Err(WebConfigError::for_key(KEY, message));
        }
        Ok(Self { name, bcrypt_hash, verified_digest: Cell::new(None) })
    }

    fn has_verified_digest(&self, digest: &hmac::Tag) -> bool {
        self.verified_digest.get().is_some_and(|verified| verified.as_ref().ct_eq(digest.as_ref()).into())
    }
}

/// The decoded `user:password` of an `Authorization` header.
struct BasicCredentials {
    bytes: Vec<u8>,
    colon_index: usize,
}

impl BasicCredentials {
    /// Decodes `authorization`. Returns `None` unless it has the `Basic` scheme and Base64 text with a colon.
    fn from_header(authorization: &HeaderValue) -> Option<Self> {
        let (scheme, encoded) = authorization.to_str().ok()?.split_once(' ')?;
        if !scheme.eq_ignore_ascii_case("basic") {
            return None;
        }
        let bytes = BASE64_STANDARD.decode(encoded.trim()).ok()?;
        let colon_index = memchr::memchr(b':', &bytes)?;
        Some(Self { bytes, colon_index })
    }

    fn get_user_name(&self) -> &[u8] {
        &self.bytes[..self.colon_index]
    }

    fn get_password(&self) -> &[u8] {
        &self.bytes[self.colon_index + 1..]
    }
}

/// The accounts of `basic_auth_users`.
pub struct BasicAuth {
    /// Never empty.
    users: Vec<UserAccount>,
    /// Derived from the bcrypt hashes, whose random salts are unknown to clients.
    hmac_key: hmac::Key,
}

impl BasicAuth {
    /// Validates the accounts in `hashes_by_user`. Returns `None` if it is empty, which disables authentication.
    pub fn from_hashes(hashes_by_user: BTreeMap<String, String>) -> Result<Option<Self>, WebConfigError> {
        if hashes_by_user.is_empty() {
            return Ok(None);
        }
        let users = hashes_by_user
            .into_iter()
            .map(|(name, hash)| UserAccount::new(name, &hash))
            .collect::<Result<Vec<_>, _>>()?;
        let secret: String = users.iter().map(|user| user.bcrypt_hash.as_str()).collect();
        Ok(Some(Self { users, hmac_key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()) }))
    }

    /// Returns whether the `Authorization` header has a configured user's name and password. Waits for a bcrypt
    /// verification unless the credentials are cached, and caches them if they are correct.
    pub async fn is_authorized(&self, authorization: Option<&HeaderValue>) -> bool {
        let Some(credentials) = authorization.and_then(BasicCredentials::from_header) else { return false };
        let Some(decoy_user) = self.select_decoy_user(credentials.get_user_name()) else { return false };
        let named_user = self.find_user(credentials.get_user_name());
        let user = named_user.unwrap_or(decoy_user);

        let digest = hmac::sign(&self.hmac_key, &credentials.bytes);
        if user.has_verified_digest(&digest) {
            return true;
        }
        let Ok(permit) = BCRYPT_SEMAPHORE.acquire().await else { return false };
        // Another request may have verified the same credentials while this one waited for the permit.
        if user.has_verified_digest(&digest) {
            return true;
        }
        let bcrypt_hash = user.bcrypt_hash.clone();
        let verification = spawn_blocking(move || {
            // The closure owns the permit, because bcrypt continues even if the connection is closed.
            let _permit = permit;
            bcrypt::verify(credentials.get_password(), &bcrypt_hash)
        });
        let is_password_correct = matches!(verification.await, Ok(Ok(true)));
        let is_authorized = is_password_correct && named_user.is_some();
        if is_authorized {
            user.verified_digest.set(Some(digest));
        }
        is_authorized
    }

    /// Returns the user with `name`. Compares every user, because an early exit would reveal a match through the
    /// response time.
    fn find_user(&self, name: &[u8]) -> Option<&UserAccount> {
        let mut matching_user = None;
        for user in &self.users {
            if user.name.as_bytes().ct_eq(name).into() {
                matching_user = Some(user);
            }
        }
        matching_user
    }

    /// Selects the user whose hash is verified if `name` is unknown. A name always selects the same user,
    /// so its response time is as constant as a real user's, even if the users' bcrypt costs differ.
    fn select_decoy_user(&self, name: &[u8]) -> Option<&UserAccount> {
        let digest = hmac::sign(&self.hmac_key, name);
        let name_hash = usize::from_le_bytes(*digest.as_ref().first_chunk()?);
        self.users.get(name_hash.checked_rem(self.users.len())?)
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Poll, Waker};

    use super::*;

    /// The only user is `alice`, with the password `se:cret`.
    fn create_basic_auth() -> BasicAuth {
        let hash = bcrypt::hash_with_salt("se:cret", 4, [7; 16]).unwrap().to_string();
        BasicAuth::from_hashes([("alice".to_owned(), hash)].into()).unwrap().unwrap()
    }

    fn encode_header(credentials: &str) -> HeaderValue {
        format!("Basic {}", BASE64_STANDARD.encode(credentials)).parse().unwrap()
    }

    #[tokio::test]
    async fn is_authorized_skips_bcrypt_only_for_verified_credentials() {
        let basic_auth = create_basic_auth();
        assert!(basic_auth.is_authorized(Some(&encode_header("alice:se:cret"))).await);
        let _permit = BCRYPT_SEMAPHORE.acquire().await.unwrap();
        let poll_once = |credentials| {
            let header = encode_header(credentials);
            pin!(basic_auth.is_authorized(Some(&header))).poll(&mut Context::from_waker(Waker::noop()))
        };
        assert_eq!(poll_once("alice:se:cret"), Poll::Ready(true));
        assert_eq!(poll_once("alice:wrong"), Poll::Pending);
        assert_eq!(poll_once("nobody:wrong"), Poll::Pending);
    }

    #[tokio::test]
    async fn is_authorized_rejects_unknown_user_with_password_of_decoy_user() {
        assert!(!create_basic_auth().is_authorized(Some(&encode_header("nobody:se:cret"))).await);
    }

    #[tokio::test]
    async fn is_authorized_rejects_malformed_header() {
        let bearer_header = format!("Bearer {}", BASE64_STANDARD.encode("alice:se:cret"));
        for header in ["", "Basic", "Basic !", "Basic YWxpY2U=", "Basic Og==", &bearer_header] {
            assert!(!create_basic_auth().is_authorized(Some(&header.parse().unwrap())).await, "{header}");
        }
    }
}

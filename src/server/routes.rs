//! Authenticates a request, routes it to its endpoint and builds the response.
//!
//! [`RequestContext`] holds one request. The health endpoints need neither credentials nor a response
//! permit and never await the handler, so slow scrapes cannot delay them.
//!
//! A *response permit* is one of the pool's limited slots for a scrape or status page in memory.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;

use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Response, StatusCode};

use super::body::ResponseContent;
use super::connection_pool::ConnectionPool;
use super::connection_state::ConnectionState;
use super::handler::{RejectionReason, RequestHandler};
use super::negotiation::{self, ContentEncoding};
use super::scraper_tracker::{ScrapeKind, ScraperIdentity};
use super::web_config::AccessPolicy;

/// `User-Agent` prefixes of browsers and health checkers. They can request `/metrics` periodically but do
/// not store the samples, so lingering ignores them.
const NON_SCRAPER_USER_AGENTS: [&str; 6] =
    ["Mozilla/", "kube-probe/", "ELB-HealthChecker/", "GoogleHC/", "Consul Health Check", "Envoy/HC"];

#[derive(Clone, Copy)]
enum Endpoint {
    Metrics,
    StatusPage,
    Healthy,
    Ready,
}

impl Endpoint {
    fn from_path(path: &str) -> Option<Self> {
        match path {
            "/metrics" => Some(Self::Metrics),
            "/" => Some(Self::StatusPage),
            "/-/healthy" => Some(Self::Healthy),
            "/-/ready" => Some(Self::Ready),
            _ => None,
        }
    }
}

/// One request and the server's components that are needed to respond to it.
pub struct RequestContext<'a> {
    pub request: &'a Parts,
    pub connection: &'a ConnectionState,
    pub policy: &'a AccessPolicy,
    pub pool: &'a ConnectionPool,
    pub handler: &'a dyn RequestHandler,
}

impl RequestContext<'_> {
    /// Returns the endpoint's response, with the headers that every response has.
    pub async fn build_response(&self) -> io::Result<Response<ResponseContent>> {
        let mut response = self.route_request().await?;
        set_header(&mut response, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
        response.headers_mut().extend(self.policy.response_headers.clone());
        Ok(response)
    }

    /// Returns the response of the request's endpoint, or status 401, 404 or 405. Every path except the health
    /// endpoints needs authorization, and a 401 is reported to the handler as a rejection.
    async fn route_request(&self) -> io::Result<Response<ResponseContent>> {
        let endpoint = Endpoint::from_path(self.request.uri.path());
        let is_health_endpoint = matches!(endpoint, Some(Endpoint::Healthy | Endpoint::Ready));
        let authorization = self.request.headers.get(header::AUTHORIZATION);
        if !is_health_endpoint && !self.policy.is_authorized(authorization).await {
            self.handler.record_rejection(RejectionReason::Unauthorized);
            return Ok(build_unauthorized_response());
        }
        let Some(endpoint) = endpoint else {
            return Ok(build_text_response(
                StatusCode::NOT_FOUND,
                "Not found. The metrics are at /metrics.\n",
            ));
        };
        if !matches!(self.request.method, Method::GET | Method::HEAD) {
            let mut response = build_text_response(StatusCode::METHOD_NOT_ALLOWED, "Use GET or HEAD.\n");
            set_header(&mut response, header::ALLOW, "GET, HEAD");
            return Ok(response);
        }
        match endpoint {
            Endpoint::Metrics => self.connection.wait_for_content(self.build_metrics_response()).await,
            Endpoint::StatusPage => self.connection.wait_for_content(self.build_status_response()).await,
            Endpoint::Healthy => Ok(build_text_response(StatusCode::OK, "Healthy.\n")),
            Endpoint::Ready => Ok(self.build_readiness_response()),
        }
    }

    fn build_readiness_response(&self) -> Response<ResponseContent> {
        if self.handler.is_ready() {
            build_text_response(StatusCode::OK, "Ready.\n")
        } else {
            build_text_response(StatusCode::SERVICE_UNAVAILABLE, "Still catching up with the logs.\n")
        }
    }

    /// Waits for a response permit, records the scrape for lingering if the client is a scraper, and returns the
    /// handler's metrics in the negotiated format and encoding. For `HEAD`, returns only the headers.
    async fn build_metrics_response(&self) -> io::Result<Response<ResponseContent>> {
        let format = negotiation::select_format(&self.request.headers);
        let encoding = negotiation::select_encoding(&self.request.headers);
        let mut response = Response::new(ResponseContent::default());
        set_header(&mut response, header::CONTENT_TYPE, negotiation::get_content_type(format));
        set_header(&mut response, header::VARY, "Accept, Accept-Encoding");
        if encoding == ContentEncoding::Gzip {
            set_header(&mut response, header::CONTENT_ENCODING, "gzip");
        }
        if self.request.method == Method::HEAD {
            return Ok(response);
        }
        self.acquire_response_permit().await?;
        // The kind is decided immediately before `get_metrics` is called, with no await in between. A
        // scrape that is already waiting for the handler when lingering begins is therefore not final.
        let scrape_kind = match self.identify_scraper() {
            Some(scraper) => self.connection.record_scrape_start(scraper),
            None => ScrapeKind::Regular,
        };
        let batches = self.handler.get_metrics(format).await;
        *response.body_mut() = ResponseContent::from_batches(batches, encoding, scrape_kind)?;
        Ok(response)
    }

    /// Returns the client's identity, or `None` if it is a browser or a health checker. A client that sends
    /// Prometheus's timeout header is always a scraper.
    fn identify_scraper(&self) -> Option<ScraperIdentity> {
        let headers = &self.request.headers;
        let user_agent = headers.get(header::USER_AGENT).map_or_default(HeaderValue::as_bytes);
        let has_timeout_header = headers.contains_key("x-prometheus-scrape-timeout-seconds");
        let is_non_scraper =
            NON_SCRAPER_USER_AGENTS.iter().any(|prefix| user_agent.starts_with(prefix.as_bytes()));
        if is_non_scraper && !has_timeout_header {
            return None;
        }
        Some(ScraperIdentity {
            ip: self.connection.peer_ip,
            user_agent_hash: BuildHasherDefault::<DefaultHasher>::new().hash_one(user_agent),
            has_timeout_header,
        })
    }

    /// Waits for a response permit, and returns the handler's page for the query in the negotiated encoding.
    async fn build_status_response(&self) -> io::Result<Response<ResponseContent>> {
        self.acquire_response_permit().await?;
        let page = self.handler.get_status_page(self.request.uri.query().unwrap_or_default()).await;
        let encoding = negotiation::select_encoding(&self.request.headers);
        let mut response = Response::new(ResponseContent::from_document(page.html, encoding)?);
        if !page.is_found {
            *response.status_mut() = StatusCode::NOT_FOUND;
        }
        let policy = HeaderValue::try_from(page.security_policy).map_err(io::Error::other)?;
        response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
        set_header(&mut response, header::CONTENT_TYPE, "text/html; charset=utf-8");
        if encoding == ContentEncoding::Gzip {
            set_header(&mut response, header::CONTENT_ENCODING, "gzip");
        }
        set_header(&mut response, header::CACHE_CONTROL, "no-store");
        Ok(response)
    }

    /// Waits for a response permit, which the connection holds until the response is flushed.
    async fn acquire_response_permit(&self) -> io::Result<()> {
        let permit = self.pool.acquire_response_permit(self.handler).await.map_err(io::Error::other)?;
        self.connection.store_response_permit(permit);
        Ok(())
    }
}

fn build_unauthorized_response() -> Response<ResponseContent> {
    let mut response =
        build_text_response(StatusCode::UNAUTHORIZED, "A user name and password are required.\n");
    set_header(&mut response, header::WWW_AUTHENTICATE, "Basic realm=\"gc-exporter\", charset=\"UTF-8\"");
    response
}

fn build_text_response(status: StatusCode, text: &'static str) -> Response<ResponseContent> {
    let mut response = Response::new(ResponseContent::from_text(text));
    *response.status_mut() = status;
    set_header(&mut response, header::CONTENT_TYPE, "text/plain; charset=utf-8");
    response
}

fn set_header(response: &mut Response<ResponseContent>, name: HeaderName, value: &'static str) {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
}

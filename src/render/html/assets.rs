//! The style sheet and the scripts that each page embeds, and the content security policy that allows only those.
//!
//! The assets are constants, and the policy names them by their hashes. Text from a log therefore cannot become a
//! script or a style, even if a template failed to escape it.

use std::sync::LazyLock;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

/// Expands to the content of a file in the `templates` directory.
macro_rules! include_asset {
    ($path:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/", $path))
    };
}

const STYLE_SHEET: &str = concat!(
    include_asset!("vendor/uplot/uPlot.min.css"),
    "\n",
    include_asset!("assets/style.css"),
    include_asset!("assets/spark.css")
);
const PAGE_SCRIPT: &str = include_asset!("assets/page.js");
const CHART_SCRIPT: &str = concat!(
    "/* uPlot has this license.\n\n",
    include_asset!("vendor/uplot/LICENSE"),
    "\n*/\n",
    include_asset!("vendor/uplot/uPlot.iife.min.js"),
    "\n",
    include_asset!("assets/chart_data.js"),
    include_asset!("assets/chart_kinds.js"),
    include_asset!("assets/charts.js"),
);

/// The directives that all pages share. A `meta` element can have each of them.
static DOCUMENT_POLICY: LazyLock<String> = LazyLock::new(|| {
    let [style, page_script, chart_script] = [STYLE_SHEET, PAGE_SCRIPT, CHART_SCRIPT].map(format_hash_source);
    format!(
        "default-src 'none'; style-src {style}; script-src {page_script} {chart_script}; img-src data:; \
         base-uri 'none'; form-action 'none'"
    )
});

/// What `base.html` embeds in one page.
#[derive(Clone, Copy)]
pub struct PageAssets {
    pub style_sheet: &'static str,
    pub scripts: &'static [&'static str],
}

/// The assets of a page without charts.
pub const LIST_ASSETS: PageAssets = PageAssets { style_sheet: STYLE_SHEET, scripts: &[PAGE_SCRIPT] };
/// The assets of a page with charts.
pub const CHART_ASSETS: PageAssets =
    PageAssets { style_sheet: STYLE_SHEET, scripts: &[PAGE_SCRIPT, CHART_SCRIPT] };

/// Returns the policy of a report, which can make no request.
pub fn get_report_security_policy() -> &'static str {
    &DOCUMENT_POLICY
}

/// Returns the header's value for a status page, which can request its own origin and cannot be framed.
pub fn get_status_security_policy() -> String {
    format!("{}; connect-src 'self'; frame-ancestors 'none'", *DOCUMENT_POLICY)
}

/// Returns the source expression that allows the inline `content` in a content security policy.
fn format_hash_source(content: &str) -> String {
    format!("'sha256-{}'", BASE64.encode(digest(&SHA256, content.as_bytes())))
}

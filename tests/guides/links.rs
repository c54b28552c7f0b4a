//! Checks that the relative links of every Markdown file name an existing file and heading.

use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::pages::{ROOT, find_pages};

/// Returns the destinations of the links and images in `markdown` that have no URL scheme.
fn list_relative_links(markdown: &str) -> Vec<String> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES)
        .filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url.to_string())
            }
            _ => None,
        })
        .filter(|destination| !destination.contains("://"))
        .collect()
}

/// Returns the anchor that GitHub gives to the first heading with the text `heading`.
fn format_anchor(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|character| character.is_alphanumeric() || character == '-' || character == '_');
    anchor
}

/// Returns the anchors of the headings in `markdown`.
fn list_anchors(markdown: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut heading = String::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => anchors.push(format_anchor(&heading)),
            _ => {}
        }
    }
    anchors
}

/// Returns whether `link`, which is relative to `page`, names an existing file and any anchor that it has.
fn is_resolvable(page: &Path, link: &str) -> bool {
    let (relative_path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if relative_path.is_empty() { page.to_owned() } else { page.with_file_name(relative_path) };
    if anchor.is_empty() {
        return target.exists();
    }
    fs::read_to_string(target).is_ok_and(|text| list_anchors(&text).iter().any(|other| other == anchor))
}

#[test]
fn relative_links_of_all_pages_resolve() {
    let mut broken_links = Vec::new();
    for page in find_pages(Path::new(ROOT)) {
        for link in list_relative_links(&fs::read_to_string(&page).unwrap()) {
            if !is_resolvable(&page, &link) {
                broken_links.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken_links.is_empty(), "these links name no file or heading:\n{}", broken_links.join("\n"));
}

#[test]
fn link_to_a_missing_file_or_heading_is_not_resolvable() {
    let readme = Path::new(ROOT).join("README.md");
    assert!(is_resolvable(&readme, "#gc-exporter"));
    assert!(!is_resolvable(&readme, "#missing-heading"));
    assert!(!is_resolvable(&readme, "docs/missing.md"));
}

#[test]
fn readme_links_to_every_page_of_the_manual() {
    let links = list_relative_links(include_str!("../../README.md"));
    for page in find_pages(&Path::new(ROOT).join("docs")) {
        assert!(links.iter().any(|link| page.ends_with(link)), "README.md has no link to {}", page.display());
    }
}

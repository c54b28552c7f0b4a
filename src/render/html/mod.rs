//! The components of all HTML pages, and the page of `report --format html`.
//!
//! A page lists JVMs in a `JvmTable`, and shows each in a `JvmPanel`. The markup is in the `templates` directory, and
//! Askama escapes every value there that is not marked `safe`. A page is self-contained (`assets`), and its tables and
//! findings need no script.

pub(super) mod advice;
pub(crate) mod assets;
pub(super) mod badge;
mod chart_json;
pub(super) mod jvm_panel;
pub(super) mod jvm_table;
mod pause_tables;
mod report_page;

pub use self::report_page::{choose_chart_points, write_html};

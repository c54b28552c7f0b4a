//! Loads and reloads the web configuration, in the format of the Prometheus exporter-toolkit.
//!
//! An [`AccessPolicy`] is one validated version of the configuration, and [`PolicyLoader`] holds the
//! current one. A failed reload keeps the previous policy, and no reload disables a security setting.

mod basic_auth;
mod policy;
mod schema;
mod subject_alt_names;
mod tls;
mod watched_files;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use policy::AccessPolicy;
use watched_files::WatchedFiles;

use super::error::{Error, WebConfigError};
use super::handler::{RejectionReason, RequestHandler};

/// Validates the web configuration at `path` and the files that it references, as server startup does.
pub fn check_web_config(path: &Path) -> Result<(), Error> {
    PolicyLoader::from_file(path).map(drop)
}

/// Holds the current policy and reloads it when its files change. The default has no file and allows all
/// clients.
#[derive(Default)]
pub struct PolicyLoader {
    path: PathBuf,
    /// The files that the last load read, whether or not it succeeded.
    watched_files: RefCell<WatchedFiles>,
    policy: RefCell<Rc<AccessPolicy>>,
}

impl PolicyLoader {
    pub fn from_file(path: &Path) -> Result<Self, Error> {
        let loader = Self { path: path.to_owned(), ..Self::default() };
        loader.reload_policy()?;
        Ok(loader)
    }

    /// Reloads the policy if its files have changed, and returns the latest valid one. A failed reload is logged and
    /// reported to `handler`. The files are read only in this call, so an idle process needs no timer for them.
    pub fn get_current_policy(&self, handler: &dyn RequestHandler) -> Rc<AccessPolicy> {
        if self.watched_files.borrow().has_changed() {
            match self.reload_policy() {
                Ok(()) => tracing::info!(path = ?self.path, "reloaded the web configuration"),
                Err(error) => {
                    tracing::warn!(error = ?error.to_string(), "keeping the previous web configuration");
                    handler.record_rejection(RejectionReason::WebConfig);
                }
            }
        }
        Rc::clone(&self.policy.borrow())
    }

    /// Loads the files and replaces the policy, which is kept on an error. Replaces `watched_files` in either case.
    fn reload_policy(&self) -> Result<(), Error> {
        let mut watched_files = WatchedFiles::default();
        let result = self.load_replacement_policy(&mut watched_files);
        // Also stored after an error, so that an invalid file is reported once and not at each request.
        self.watched_files.replace(watched_files);
        let policy = result.map_err(|cause| Error::WebConfig { path: self.path.clone(), cause })?;
        self.policy.replace(Rc::new(policy));
        Ok(())
    }

    /// Loads a policy through `files`. Fails if it lacks a security setting of the current policy.
    fn load_replacement_policy(&self, files: &mut WatchedFiles) -> Result<AccessPolicy, WebConfigError> {
        let policy = AccessPolicy::from_file(&self.path, files)?;
        policy.check_no_setting_removed(&self.policy.borrow())?;
        Ok(policy)
    }
}

//! [`Badge`], a short text with the color of its urgency, which names a JVM's state or finding.

use std::borrow::Cow;

use crate::analysis::schema::Severity;
use crate::event::ExitReason;

/// The color of a state or finding. It is displayed as its class in the style sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    Good,
    Info,
    Warning,
    Critical,
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Tone {
        match severity {
            Severity::Info => Tone::Info,
            Severity::Warning => Tone::Warning,
            Severity::Critical => Tone::Critical,
        }
    }
}

/// A short text with a color. The text alone conveys the meaning.
#[derive(Clone, Debug)]
pub struct Badge {
    pub tone: Tone,
    pub text: Cow<'static, str>,
}

impl Badge {
    pub fn new(tone: Tone, text: impl Into<Cow<'static, str>>) -> Badge {
        Badge { tone, text: text.into() }
    }
}

/// Returns the state of a JVM that has ended for `reason`.
pub fn describe_exit_reason(reason: ExitReason) -> Badge {
    match reason {
        ExitReason::HeapExhausted => Badge::new(Tone::Critical, "Ended: heap exhausted"),
        ExitReason::InPause => Badge::new(Tone::Warning, "Ended: in a pause"),
        ExitReason::CleanExit => Badge::new(Tone::Info, "Ended: clean exit"),
        ExitReason::Unknown => Badge::new(Tone::Info, "Ended: reason unknown"),
    }
}

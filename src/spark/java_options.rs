//! [`JavaOptions`]: the part of `spark.executor.extraJavaOptions` that is safe to print.
//!
//! A recommended value replaces the user's, so it must repeat the user's options. But system properties and agent
//! arguments can hold secrets. An allowlist therefore decides which options are kept.

/// The options that Spark's `JavaModuleOptions` prepends to the user's value at each start.
const SPARK_OPTIONS: [&str; 12] = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    "--add-modules=jdk.incubator.vector",
    "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
    "--enable-native-access=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
    "-Djava.net.preferIPv6Addresses=false",
    "-Djava.net.preferIPv6Addresses=true",
    "-Djdk.reflect.useDirectMethodHandle=false",
    "-Dio.netty.tryReflectionSetAccessible=true",
    "-Dio.netty.allocator.type=pooled",
    "-Dio.netty.handler.ssl.defaultEndpointVerificationAlgorithm=NONE",
    "-Dio.netty.noUnsafe=false",
];
/// Spark also prepends `--add-opens=java.base/PACKAGE=ALL-UNNAMED` for these packages.
const SPARK_OPENED_PACKAGES: [&str; 14] = [
    "java.lang",
    "java.lang.invoke",
    "java.lang.reflect",
    "java.io",
    "java.net",
    "java.nio",
    "java.util",
    "java.util.concurrent",
    "java.util.concurrent.atomic",
    "jdk.internal.ref",
    "sun.nio.ch",
    "sun.nio.cs",
    "sun.security.action",
    "sun.util.calendar",
];
/// What Spark logs in place of a value that matches `spark.redaction.regex`.
const REDACTED_VALUE: &str = "*********(redacted)";
const LOGGING_PREFIXES: [&str; 4] = ["-Xlog:", "-Xloggc:", "-Xverbosegclog:", "-verbose:gc"];
const SIZE_PREFIXES: [&str; 3] = ["-Xms", "-Xmn", "-Xss"];

/// The user's JVM options in one property.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JavaOptions {
    /// The GC logging options, and the options whose value is a boolean or a number.
    pub printable: Vec<String>,
    /// What the property has besides those.
    pub withheld: WithheldOptions,
}

/// What is known about the options that are not printable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WithheldOptions {
    /// There are none.
    #[default]
    Absent,
    /// They have free text, so none of them selects a collector or sizes the heap.
    FreeText,
    /// They can be any options, because they follow a quote or Spark has redacted the property.
    Unknown,
}

impl JavaOptions {
    /// Splits `value` at whitespace, drops the options that Spark adds, and keeps the printable ones. Everything from
    /// the first quote or backslash on is withheld, because a quoted argument can contain text that resembles options.
    pub(super) fn parse(value: &str) -> JavaOptions {
        let mut options = JavaOptions::default();
        for word in value.split_whitespace() {
            if word.contains(['"', '\'', '\\']) || word == REDACTED_VALUE {
                options.withheld = WithheldOptions::Unknown;
                break;
            }
            if is_added_by_spark(word) {
                continue;
            }
            if is_printable(word) {
                options.printable.push(word.to_owned());
            } else {
                options.withheld = WithheldOptions::FreeText;
            }
        }
        options
    }
}

fn is_added_by_spark(option: &str) -> bool {
    let package = option.trim_prefix("--add-opens=java.base/").trim_suffix("=ALL-UNNAMED");
    SPARK_OPTIONS.contains(&option) || SPARK_OPENED_PACKAGES.contains(&package)
}

/// Whether `option` cannot hold a secret: a boolean or numeric `-XX:` option, a size, or a GC logging option.
fn is_printable(option: &str) -> bool {
    if let Some(setting) = option.strip_prefix("-XX:") {
        return match setting.split_once('=') {
            Some((name, value)) => is_identifier(name) && is_number(value),
            None => setting.strip_prefix(['+', '-']).is_some_and(is_identifier),
        };
    }
    let is_size = SIZE_PREFIXES.iter().any(|prefix| option.strip_prefix(prefix).is_some_and(is_number));
    let is_logging = LOGGING_PREFIXES.iter().any(|prefix| option.starts_with(prefix));
    is_size || (is_logging && option.bytes().all(|byte| byte.is_ascii_graphic()))
}

fn is_identifier(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether `text` is a decimal number with an optional unit, such as `12.5` or `512m`.
fn is_number(text: &str) -> bool {
    let number = text.strip_suffix(['k', 'K', 'm', 'M', 'g', 'G']).unwrap_or(text);
    number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_keeps_gc_options_and_drops_those_of_spark() {
        let options = JavaOptions::parse(
            "-XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.io=ALL-UNNAMED -Xmn64m -XX:+UseG1GC \
             -XX:MaxGCPauseMillis=50 -Xlog:gc*:file=gc.log ",
        );
        assert_eq!(
            options.printable,
            ["-Xmn64m", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=50", "-Xlog:gc*:file=gc.log"]
        );
        assert_eq!(options.withheld, WithheldOptions::Absent);
    }

    #[test]
    fn parse_withholds_options_with_free_text() {
        let cases = [
            ("-Dpwd=1234", WithheldOptions::FreeText),
            ("-javaagent:a.jar=key", WithheldOptions::FreeText),
            ("-XX:OnError=notify", WithheldOptions::FreeText),
            ("-Da='b -Xlog:c'", WithheldOptions::Unknown),
            ("*********(redacted)", WithheldOptions::Unknown),
        ];
        for (value, withheld) in cases {
            assert_eq!(JavaOptions::parse(value), JavaOptions { printable: vec![], withheld });
        }
    }
}

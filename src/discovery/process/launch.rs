//! Derives a JVM's program and GC outputs from its command line, its environment and its option files.
//!
//! Those inputs hold secrets. [`Launch`] is all that is kept of them, and no error has any of their text.

use std::collections::VecDeque;

use bstr::ByteSlice;

use super::gc_outputs::{Destination, list_gc_destinations};
use super::option_text::{OptionSyntax, split_options};
use super::proc_files::JvmKind;

/// The launcher's options whose value is the next argument, apart from those that name the program.
const OPTIONS_WITH_VALUE: [&str; 17] = [
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-exports",
    "--add-opens",
    "--add-reads",
    "--patch-module",
    "--enable-native-access",
    "--enable-final-field-mutation",
    "--describe-module",
    "-d",
    "--source",
];
/// The variables whose options precede the command line, apart from the launcher's own.
const LEADING_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "OPENJ9_JAVA_OPTIONS", "IBM_JAVA_OPTIONS"];
/// The most option files that are read for one JVM.
const MAX_OPTION_FILES: usize = 32;
/// The most bytes that are parsed of all of them together. A class path can be long.
pub const MAX_OPTION_FILE_BYTES: usize = 1 << 20;
/// The longest name of a program, which is that of a file.
const MAX_PROGRAM_BYTES: usize = 255;

/// How a process was started.
pub struct LaunchInput<'a> {
    pub kind: JvmKind,
    pub executable_name: &'a [u8],
    /// The command line, without the command.
    pub arguments: Vec<Vec<u8>>,
    /// Entries of the form `NAME=VALUE`.
    pub environment: &'a [Vec<u8>],
    /// Returns the content of the file at a path, or `None` if it cannot or must not be read, or has changed.
    pub read_file: &'a dyn Fn(&[u8]) -> Option<Vec<u8>>,
}

/// What discovery needs to know about a JVM's start.
#[derive(Debug, PartialEq)]
pub struct Launch {
    /// The jar's file name or the main class. `None` if it is unknown.
    pub program: Option<Vec<u8>>,
    /// See [`list_gc_destinations`].
    pub gc_destinations: Vec<Destination>,
    /// Whether all options are known. A program that embeds a JVM has its own, and an option file can be gone.
    pub has_all_options: bool,
}

/// Collects a JVM's options in the order in which it applies them.
struct OptionCollector<'a> {
    input: &'a LaunchInput<'a>,
    options: Vec<Vec<u8>>,
    file_count: usize,
    file_byte_count: usize,
    has_all_options: bool,
}

/// Collects the options of `input` in the order in which the JVM applies them, and derives its program and GC outputs.
/// If the executable is not `java`, every argument counts as an option and the program is unknown.
pub fn parse_launch(input: &LaunchInput<'_>) -> Launch {
    let is_standard_launcher = input.executable_name == b"java";
    let mut collector = OptionCollector {
        input,
        options: Vec::new(),
        file_count: 0,
        file_byte_count: 0,
        has_all_options: is_standard_launcher,
    };
    for name in LEADING_VARIABLES {
        collector.add_options(input.list_variable_options(name));
    }
    let mut program = None;
    if is_standard_launcher {
        let mut arguments = VecDeque::new();
        if input.kind != JvmKind::LegacyHotSpot {
            arguments.extend(input.list_variable_options("JDK_JAVA_OPTIONS"));
        }
        arguments.extend(input.arguments.iter().cloned());
        program = collector.parse_launcher_arguments(arguments);
    } else {
        collector.add_options(input.arguments.clone());
    }
    collector.add_options(input.list_variable_options("_JAVA_OPTIONS"));
    Launch {
        program: program.filter(|program| (1..=MAX_PROGRAM_BYTES).contains(&program.len())),
        gc_destinations: list_gc_destinations(&collector.options, input.kind),
        has_all_options: collector.has_all_options,
    }
}

impl LaunchInput<'_> {
    /// Returns the options in the environment variable `name`, or none if it is not set.
    fn list_variable_options(&self, name: &str) -> Vec<Vec<u8>> {
        let mut entries = self.environment.iter();
        let value = entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
        split_options(value.unwrap_or_default(), OptionSyntax::Plain)
    }
}

impl OptionCollector<'_> {
    /// Adds `options`, with those of the file in place of an option that names one.
    fn add_options(&mut self, options: Vec<Vec<u8>>) {
        for option in options {
            match option.split_once_str(b"=") {
                Some((b"-XX:VMOptionsFile" | b"-Xoptionsfile", path)) => {
                    let file_options = self.read_option_file(path, OptionSyntax::Plain);
                    self.options.extend(file_options.unwrap_or_default());
                }
                // This file has flags such as `+PrintGC` in a syntax of its own.
                Some((b"-XX:Flags", _)) => self.has_all_options = false,
                _ => self.options.push(option),
            }
        }
    }

    /// Returns the options in the file at `path`. If it is unreadable, or beyond [`MAX_OPTION_FILES`] or
    /// [`MAX_OPTION_FILE_BYTES`], clears `has_all_options` and returns `None`.
    fn read_option_file(&mut self, path: &[u8], syntax: OptionSyntax) -> Option<Vec<Vec<u8>>> {
        self.file_count += 1;
        let text = if self.file_count <= MAX_OPTION_FILES { (self.input.read_file)(path) } else { None };
        self.file_byte_count += text.as_ref().map_or(0, Vec::len);
        let text = text.filter(|_| self.file_byte_count <= MAX_OPTION_FILE_BYTES);
        self.has_all_options &= text.is_some();
        Some(split_options(&text?, syntax))
    }

    /// Adds the options among the `java` launcher's `arguments`, and returns the program.
    ///
    /// After an argument file that cannot be read, any argument can be one of the application, so the program is
    /// unknown unless [`find_jar_name`] finds it. All remaining arguments are then added as options.
    fn parse_launcher_arguments(&mut self, mut arguments: VecDeque<Vec<u8>>) -> Option<Vec<u8>> {
        let mut previous_option = Vec::new();
        while let Some(argument) = arguments.pop_front() {
            if let Some(path) = argument.strip_prefix(b"@").filter(|path| !path.starts_with(b"@")) {
                let Some(file_arguments) = self.read_option_file(path, OptionSyntax::ArgumentFile) else {
                    let arguments = Vec::from(arguments);
                    let jar_name = find_jar_name(&arguments);
                    self.add_options(arguments);
                    return jar_name;
                };
                file_arguments.into_iter().rev().for_each(|argument| arguments.push_front(argument));
                continue;
            }
            let option = std::mem::take(&mut previous_option);
            if OPTIONS_WITH_VALUE.iter().any(|name| name.as_bytes() == option) {
                continue;
            } else if let Some(module) = argument.strip_prefix(b"--module=") {
                return parse_class_name(get_last_component(module));
            } else if argument.starts_with(b"-") {
                previous_option.clone_from(&argument);
                self.add_options(vec![argument]);
                continue;
            }
            // `-jar` need not directly precede its file.
            let is_file = argument.ends_with(b".java") || self.options.iter().any(|option| option == b"-jar");
            return match option.as_slice() {
                b"-m" | b"--module" => parse_class_name(get_last_component(&argument)),
                _ if is_file => Some(get_last_component(&argument).to_vec()),
                _ => parse_class_name(&argument.replace(b"/", b".")),
            };
        }
        None
    }
}

/// Returns the file name in `-jar NAME.jar`, if only options precede that in `arguments`.
fn find_jar_name(arguments: &[Vec<u8>]) -> Option<Vec<u8>> {
    let mut pairs = arguments.array_windows().take_while(|[option, _]| option.starts_with(b"-"));
    let [_, path] = pairs.find(|[option, path]| option == b"-jar" && path.ends_with(b".jar"))?;
    Some(get_last_component(path).to_vec())
}

fn get_last_component(path: &[u8]) -> &[u8] {
    path.rsplit_once_str(b"/").map_or(path, |(_, name)| name)
}

/// Returns `text` if it has the syntax of a class name.
fn parse_class_name(text: &[u8]) -> Option<Vec<u8>> {
    let is_identifier = |name: &str| {
        name.starts_with(|first: char| !first.is_numeric())
            && name.chars().all(|character| character.is_alphanumeric() || "_$".contains(character))
    };
    text.to_str().ok()?.split('.').all(is_identifier).then(|| text.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_command(command: &str, environment: &[&str]) -> Launch {
        let read_file = |path: &[u8]| match path {
            b"main.args" => Some(b"-Xlog:gc:args.log\n-cp lib\ncom.shop.Main secret".to_vec()),
            b"path.args" => Some(b"lib".to_vec()),
            b"loop.args" => Some(b"@loop.args".to_vec()),
            b"vm.options" => Some(b"-Xlog:gc:vm.log".to_vec()),
            _ => None,
        };
        let mut words = command.split(' ').map(Vec::from);
        parse_launch(&LaunchInput {
            kind: JvmKind::HotSpot,
            executable_name: &words.next().unwrap(),
            arguments: words.collect(),
            environment: &environment.iter().copied().map(Vec::from).collect::<Vec<_>>(),
            read_file: &read_file,
        })
    }

    #[test]
    fn program_is_the_jar_or_main_class_and_never_another_argument() {
        for (command, expected) in [
            ("java -Dkey=secret -jar /opt/shop-1.2.jar secret", Some("shop-1.2.jar")),
            ("java -jar -Xmx1g shop.war", Some("shop.war")),
            ("java -cp secret --add-opens a/b=c com/shop/Main -jar secret", Some("com.shop.Main")),
            ("java -p mods -m shop/com.shop.Main secret", Some("com.shop.Main")),
            ("java --module=shop secret", Some("shop")),
            ("java --source 21 src/Tool.java secret", Some("Tool.java")),
            ("java @main.args secret", Some("com.shop.Main")),
            ("java -cp @path.args Main @main.args", Some("Main")),
            ("java @deleted.args secret", None),
            ("java @deleted.args -Xmx1g -jar lib/shop.jar secret", Some("shop.jar")),
            ("java @deleted.args -jar secret", None),
            ("java @deleted.args run -jar secret.jar", None),
            ("java @loop.args secret", None),
            ("java --new-option key=secret Main", None),
            ("jsvc -user secret Main", None),
        ] {
            assert_eq!(parse_command(command, &[]).program, expected.map(Vec::from), "{command}");
        }
    }

    #[test]
    fn options_of_every_origin_are_applied_in_order_and_application_arguments_are_not() {
        let list_files = |command, environment| parse_command(command, environment).gc_destinations;
        let create_files =
            |names: &[&str]| names.iter().map(|name| Destination::File(name.into())).collect::<Vec<_>>();
        let environment = [
            "_JAVA_OPTIONS=-Xlog:gc:last.log",
            "JDK_JAVA_OPTIONS=-XX:VMOptionsFile=vm.options",
            "JAVA_TOOL_OPTIONS='-Xlog:gc:first log'",
        ];
        let expected = create_files(&["last.log", "args.log", "vm.log", "first log"]);
        assert_eq!(list_files("java @main.args -Xlog:gc:no.log", &environment), expected);
        assert_eq!(list_files("java -Xlog:disable Main", &environment), create_files(&["last.log"]));
        assert_eq!(list_files("jsvc -Xloggc:gc.log Main", &[]), create_files(&["gc.log"]));
    }
}

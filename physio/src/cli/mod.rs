//! The `physio` command as a library, for a program that adds formats or storage to it.
//!
//! ```no_run
//! use physio::{Csv, FormatDefinition, Physio, cli::Cli};
//!
//! fn main() -> std::process::ExitCode {
//!     let psv = FormatDefinition::from_format("psv", Csv::new().with_delimiter(b'|'));
//!     let physio = Physio::new().register(psv.with_text(true));
//!     Cli::new(physio).with_signal_handling().run(std::env::args_os())
//! }
//! ```

mod cat;
mod config;
mod convert;
mod count;
mod diff;
mod display;
mod failure;
mod format_arguments;
mod indexes;
mod inspect;
mod interrupt;
mod options;
mod output;
mod platform;
mod preview;
mod progress;
mod schema;
mod stats;
mod streams;
mod table;
mod terminal;
mod value_parsers;
mod verify;

use std::{ffi::OsString, process::ExitCode};

use clap::{
    CommandFactory, FromArgMatches, Parser,
    error::{ContextKind, ContextValue},
};
use clap_complete::Shell;

use crate::{Physio, Uri, cli::failure::CommandResult};

/// Read, write and swap Parquet, ORC, Arrow, CSV and JSON files, without losing a value
#[derive(Parser)]
#[command(version, max_term_width = 100)]
#[command(after_help = "\
Examples:
  physio convert people.parquet people.orc
  physio cat people.orc --columns name,born --where \"born >= '1990-01-01'\" --limit 10
  physio diff people.parquet people.orc
  physio concat parts/ --output all.parquet

A file is a path, an s3://, gs://, az://, oss:// or https:// URI, or - for standard input or
output. A dataset is a directory, a glob or several files, read as one table. The exit status is 0
for success, 1 for a failure or a difference, and 2 for a usage error.")]
enum Command {
    Convert(convert::Convert),
    Concat(convert::Concat),
    Cat(cat::Cat),
    Count(count::Count),
    Schema(schema::ShowSchema),
    Stats(stats::Stats),
    Inspect(inspect::Inspect),
    Verify(verify::Verify),
    Diff(diff::Diff),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(physio completions bash)")]
    Completions {
        /// The shell that will run the script
        shell: Shell,
    },
}

/// The `physio` command. It uses the standard streams of the process.
#[derive(Clone, Debug)]
#[must_use]
pub struct Cli {
    physio: Physio,
    name: &'static str,
    handles_signals: bool,
}

impl Cli {
    /// Creates a command with the formats, storage and resources of `physio`. It leaves signals and
    /// the allocator to the calling program.
    pub fn new(physio: Physio) -> Self {
        Self { physio, name: "physio", handles_signals: false }
    }

    /// Sets the program name for `--version` and for completion scripts.
    pub fn with_name(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Lets a write install process-wide handlers for SIGINT and SIGTERM, which remove its
    /// uncommitted output and then terminate the process.
    pub fn with_signal_handling(mut self) -> Self {
        self.handles_signals = true;
        self
    }

    /// Runs the command line `arguments`, whose first item is the program name.
    pub fn run(&self, arguments: impl IntoIterator<Item: Into<OsString> + Clone>) -> ExitCode {
        let matches = self.build_parser().try_get_matches_from(arguments);
        let command = match matches.and_then(|matches| Command::from_arg_matches(&matches)) {
            Ok(command) => command,
            Err(error) => return report_parse_error(error),
        };
        if self.handles_signals {
            interrupt::allow_handlers();
        }
        let physio = &self.physio;
        let result = match command {
            Command::Convert(command) => command.run(physio),
            Command::Concat(command) => command.run(physio),
            Command::Count(command) => command.run(physio),
            Command::Cat(command) => command.run(physio),
            Command::Schema(command) => command.run(physio),
            Command::Stats(command) => command.run(physio),
            Command::Inspect(command) => command.run(physio),
            Command::Verify(command) => command.run(physio),
            Command::Diff(command) => command.run(physio),
            Command::Completions { shell } => self.print_completions(shell),
        };
        // A successful command exits with 0 even after a signal, so that the caller does not repeat
        // a committed write.
        if result.is_err() {
            interrupt::raise_deferred_signal();
        }
        result.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
    }

    fn build_parser(&self) -> clap::Command {
        format_arguments::add_format_choices(
            Command::command().name(self.name),
            self.physio.formats(),
        )
    }

    fn print_completions(&self, shell: Shell) -> CommandResult {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut self.build_parser(), self.name, &mut script);
        Ok(output::write_stdout(script)?)
    }
}

/// Prints a usage error, the help or the version, and returns the exit code.
fn report_parse_error(error: clap::Error) -> ExitCode {
    let error = redact_credentials(error);
    let _ = error.print();
    ExitCode::from(error.exit_code() as u8)
}

/// Redacts a URI in `error`. Clap quotes an unexpected argument, which may be a signed URL.
fn redact_credentials(mut error: clap::Error) -> clap::Error {
    if let Some(ContextValue::String(argument)) = error.get(ContextKind::InvalidArg)
        && argument.contains("://")
    {
        let redacted = Uri::parse(argument).map_or("a URI".into(), |uri| uri.to_string());
        error.insert(ContextKind::InvalidArg, ContextValue::String(redacted));
    }
    error
}

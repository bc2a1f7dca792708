//! The failures of a subcommand, with their messages and exit codes.

use std::process::ExitCode;

use io_adapter::OutOfMemory;

use crate::{
    Error, ErrorKind, cli::output::print_error, facade::UNKNOWN_FORMAT_MESSAGE, usage::UsageError,
};

const USAGE_EXIT_CODE: u8 = 2;

pub type CommandResult<T = ()> = Result<T, Failure>;

pub enum Failure {
    /// The combination of arguments is invalid.
    Usage(String),
    Error(Error),
    /// The subcommand has already printed the errors or differences.
    AlreadyReported,
}

impl Failure {
    /// Prints the message and returns the exit code.
    pub fn report(self) -> ExitCode {
        match self {
            Self::Usage(message) => {
                print_error(message);
                return ExitCode::from(USAGE_EXIT_CODE);
            }
            Self::Error(error) => print_error(format_error(&error)),
            Self::AlreadyReported => {}
        }
        ExitCode::FAILURE
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if UsageError::is_cause_of(&error) {
            Self::Usage(error.to_string())
        } else {
            Self::Error(error)
        }
    }
}

/// Formats `error`, with a hint that names the command-line option to resolve it, if any.
pub fn format_error(error: &Error) -> String {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::AlreadyExists => format!("{message}; see --mode to overwrite or append"),
        ErrorKind::LimitExceeded if OutOfMemory::is_cause_of(error) => {
            format!("{message}; use --memory-limit to allow more memory")
        }
        ErrorKind::Unsupported if error.message() == UNKNOWN_FORMAT_MESSAGE => {
            format!("{message}; use --from, or omit it from a directory with --exclude")
        }
        _ => message,
    }
}

//! The adapter passes the conformance suite.

use io_adapter::Format;

fn main() -> std::process::ExitCode {
    io_conformance::Suite::new(|storage| io_text::Json::new().on(storage)).run()
}

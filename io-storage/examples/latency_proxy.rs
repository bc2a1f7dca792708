//! Runs a command whose requests to the local S3 server each wait some milliseconds:
//! `.ci/with-s3 latency_proxy MILLISECONDS COMMAND [ARG...]`.

#[expect(dead_code, reason = "only tests inject faults")]
#[path = "../tests/support/proxy.rs"]
mod proxy;

use std::process::{Command, ExitCode};
use std::time::Duration;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, milliseconds, program, program_arguments @ ..] = arguments.as_slice() else {
        return Err("usage: latency_proxy MILLISECONDS COMMAND [ARG...]".into());
    };
    let latency = Duration::from_millis(milliseconds.parse()?);
    let server_address = proxy::get_server_address("AWS_ENDPOINT_URL")?;
    let proxy_url = proxy::start_proxy(Some(server_address), move |_| {
        std::thread::sleep(latency);
        proxy::Action::Forward
    })?;
    let status = Command::new(program)
        .args(program_arguments)
        .env("AWS_ENDPOINT_URL", proxy_url)
        .env("PHYSIO_TEST_DIRECT_URL", format!("http://{server_address}"))
        .status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

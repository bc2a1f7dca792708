//! Writer processes that are killed, run out of space, or write concurrently.
//!
//! Two tests are ignored by default and run with `cargo test --test crash -- --ignored NAME`:
//! `soak` takes minutes, and `each_system_call` needs strace.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout,
    reason = "this is a test"
)]

mod context;
mod faults;
mod kills;
mod races;
#[path = "../support/table.rs"]
mod table;
mod writer;

use std::process::ExitCode;

use io_api::WriteMode;
use libtest_mimic::{Arguments, Trial};

use self::context::TestContext;

/// Number of kills for each of the six (format, write mode) pairs: 1,020 in total.
const SOAK_KILL_COUNT: usize = 170;

fn main() -> ExitCode {
    if let Some(exit_code) = writer::run_if_requested() {
        return exit_code;
    }
    let mut trials = Vec::new();
    // The portable implementation, which Windows uses, runs with one format.
    let unix_variants = table::FORMATS.map(|format| (format, false));
    for (format, is_portable) in unix_variants.into_iter().chain([("parquet", true)]) {
        let variant = if is_portable { "portable" } else { format };
        let mut add_trials = |name: &str, modes: &[WriteMode], is_ignored, run: fn(TestContext)| {
            trials.extend(modes.iter().map(|&mode| {
                let trial = Trial::test(format!("{name}::{variant}::{mode:?}"), move || {
                    run(TestContext::new(format, mode, is_portable));
                    Ok(())
                });
                trial.with_ignored_flag(is_ignored)
            }));
        };
        add_trials("killed", WriteMode::ALL, false, |context| {
            kills::kill_at_random_times(context, 5)
        });
        add_trials("out_of_space", WriteMode::ALL, false, faults::write_under_file_size_limits);
        add_trials(
            "racing_processes",
            &[WriteMode::CreateNew],
            false,
            races::create_from_processes,
        );
        add_trials("racing_processes", &[WriteMode::Append], false, races::append_from_processes);
        add_trials("racing_threads", &[WriteMode::Append], false, races::append_from_threads);
        if !is_portable {
            add_trials("soak", WriteMode::ALL, true, |context| {
                kills::kill_at_random_times(context, SOAK_KILL_COUNT)
            });
            add_trials("each_system_call", WriteMode::ALL, true, faults::inject_syscall_faults);
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

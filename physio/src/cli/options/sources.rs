//! The source arguments of a command line.

use clap::Args;

use crate::{Uri, cli::value_parsers::UriParser};

#[derive(Args)]
pub struct SourceArguments {
    /// Files, directories or quoted globs, which are read as one table in this order
    #[arg(value_name = "SRC", value_parser = UriParser, required = true)]
    pub uris: Vec<Uri>,
}

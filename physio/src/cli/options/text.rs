//! The arguments for CSV, TSV and JSON files.

use clap::Args;

use crate::{CsvDialect, Encoding, cli::value_parsers::create_choice_parser, options::TextOptions};

#[derive(Args)]
#[command(next_help_heading = "Text options")]
pub struct TextArguments {
    /// The field delimiter, or `tab` [default: detected when reading; a comma when writing]
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// The quote character, or `none` to disable quoting [default: "]
    #[arg(long, value_name = "CHAR|none", value_parser = parse_quote)]
    quote: Option<Quote>,
    /// Whether the first row contains the column names [default: true]
    #[arg(long, value_name = "BOOL")]
    header: Option<bool>,
    /// Skip this many leading lines [default: an unambiguous title]
    #[arg(long, value_name = "N")]
    skip_lines: Option<usize>,
    /// Read this unquoted text as null too, such as NA; can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// Whether numbers are written 1,5 instead of 1.5
    #[arg(long, value_name = "BOOL")]
    decimal_comma: Option<bool>,
    /// Whether rows of empty fields are skipped, or read as rows of nulls
    #[arg(long, value_name = "BOOL")]
    skip_null_rows: Option<bool>,
    /// The character encoding of sources, and of CSV and TSV targets, such as windows-1252
    /// [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// The character encoding of CSV and TSV targets [default: --encoding]
    #[arg(long, value_name = "NAME")]
    output_encoding: Option<Encoding>,
    /// With excel, CSV has a byte-order mark, CRLF and no cell that runs as a formula
    #[arg(long, value_name = "NAME", value_parser = create_choice_parser(CsvDialect::ALL))]
    dialect: Option<CsvDialect>,
}

/// The value of `--quote`; `None` disables quoting.
#[derive(Clone, Copy)]
struct Quote(Option<u8>);

impl TextArguments {
    pub fn to_options(&self) -> TextOptions {
        TextOptions {
            delimiter: self.delimiter,
            quote: self.quote.map(|Quote(quote)| quote),
            header: self.header,
            skip_lines: self.skip_lines,
            nulls: self.null.clone(),
            decimal_comma: self.decimal_comma,
            skip_null_rows: self.skip_null_rows,
            encoding: self.encoding,
            output_encoding: self.output_encoding,
            dialect: self.dialect,
        }
    }
}

fn parse_quote(text: &str) -> Result<Quote, &'static str> {
    match text.as_bytes() {
        b"none" => Ok(Quote(None)),
        &[character] => Ok(Quote(Some(character))),
        _ => Err("expected one ASCII character, or `none`"),
    }
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[character] => Ok(character),
        _ => Err("expected one ASCII character, or `tab`"),
    }
}

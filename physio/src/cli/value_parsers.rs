//! Parsers for the values of command-line arguments.

use std::{ffi::OsStr, fmt::Display, ops::Range};

use clap::{
    Arg, Command,
    builder::{PossibleValuesParser, TypedValueParser},
    error::ErrorKind,
};

use crate::{
    Uri,
    options::{parse_choice, parse_uri},
};

/// Parses `N`, `START..END`, `START..` or `..END`.
pub fn parse_row_range(text: &str) -> Result<Range<u64>, &'static str> {
    let parse_index = |text: &str| {
        text.trim().parse::<u64>().map_err(|_| "expected a row index or a range, such as 10..20")
    };
    let Some((start, end)) = text.split_once("..") else {
        return parse_index(text).map(|row| row..row.saturating_add(1));
    };
    let start = if start.trim().is_empty() { 0 } else { parse_index(start)? };
    let end = if end.trim().is_empty() { u64::MAX } else { parse_index(end)? };
    if start <= end { Ok(start..end) } else { Err("the range is reversed") }
}

/// Creates a parser that accepts the display names of `choices`, and lists those names in the help
/// text and in shell completions.
pub fn create_choice_parser<T>(choices: &'static [T]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Display + Send + Sync,
{
    let names = choices.iter().map(|choice| &*choice.to_string().leak());
    PossibleValuesParser::new(names).try_map(|name| parse_choice(&name, choices))
}

/// Parses a URI or a path, which need not be UTF-8. Unlike clap's errors, its errors never echo the
/// argument, which may contain credentials.
#[derive(Clone)]
pub struct UriParser;

impl TypedValueParser for UriParser {
    type Value = Uri;

    fn parse_ref(&self, _: &Command, _: Option<&Arg>, text: &OsStr) -> Result<Uri, clap::Error> {
        parse_uri(text)
            .map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, format!("{error}\n")))
    }
}

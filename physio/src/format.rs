//! The names of formats.

use std::{fmt, str::FromStr};

use io_api::{Error, Result};

/// The identifier of a format in a [`FormatRegistry`](crate::FormatRegistry).
///
/// ```
/// use physio::FileFormat;
///
/// assert_eq!("orc".parse::<FileFormat>()?, FileFormat::Orc);
/// assert_eq!(FileFormat::Custom("avro").to_string(), "avro");
/// # Ok::<(), physio::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileFormat {
    /// Apache Parquet.
    Parquet,
    /// Apache ORC.
    Orc,
    /// An Arrow IPC file. The reader for this format also accepts an IPC stream.
    Arrow,
    /// An Arrow IPC stream.
    ArrowStream,
    /// Comma-separated values.
    Csv,
    /// Tab-separated values.
    Tsv,
    /// One JSON object per line.
    JsonLines,
    /// One JSON array of objects. The reader for this format also accepts JSON Lines.
    Json,
    /// The format that is [registered](crate::Physio::register) under this name.
    Custom(&'static str),
}

impl FileFormat {
    /// Every built-in format.
    pub const ALL: &[Self] = &[
        Self::Parquet,
        Self::Orc,
        Self::Arrow,
        Self::ArrowStream,
        Self::Csv,
        Self::Tsv,
        Self::JsonLines,
        Self::Json,
    ];

    /// The name for `Display`, and for the command's `--from` and `--to`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Orc => "orc",
            Self::Arrow => "arrow",
            Self::ArrowStream => "arrows",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::JsonLines => "jsonl",
            Self::Json => "json",
            Self::Custom(name) => name,
        }
    }
}

/// Parses the name of a built-in format, case-insensitively.
impl FromStr for FileFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let format = Self::ALL.iter().find(|format| format.name().eq_ignore_ascii_case(name));
        format.copied().ok_or_else(|| {
            let names = Vec::from_iter(Self::ALL.iter().map(|format| format.name())).join(", ");
            Error::invalid_request(format!("{name:?} is not a format; expected one of: {names}"))
        })
    }
}

impl fmt::Display for FileFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

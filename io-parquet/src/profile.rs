//! The sets of page versions and encodings that the writer may use.

use std::fmt;
use std::str::FromStr;

use io_api::{Error, Result};

/// The page version and encodings that a write may use. Reads accept every profile.
///
/// ```
/// use io_parquet::{EncodingProfile, Parquet};
///
/// let profile: EncodingProfile = "modern".parse()?;
/// let parquet = Parquet::new().with_encoding_profile(profile);
/// # Ok::<(), io_api::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EncodingProfile {
    /// Version 1 data pages with `PLAIN` and dictionary encodings, which old readers support too.
    #[default]
    Portable,
    /// Version 2 data pages, and delta encodings and LZ4 as well. Files are faster to process,
    /// but some readers, such as Spark 3.2 and fastparquet, reject or misread them.
    Modern,
}

impl fmt::Display for EncodingProfile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Portable => "portable",
            Self::Modern => "modern",
        })
    }
}

impl FromStr for EncodingProfile {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "portable" => Ok(Self::Portable),
            "modern" => Ok(Self::Modern),
            _ => Err(Error::invalid_request(format!(
                "unknown encoding profile {name:?}: expected portable or modern"
            ))),
        }
    }
}

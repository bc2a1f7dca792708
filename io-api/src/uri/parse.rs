//! Parsing a URI from text.

use std::{fmt, path::Path, str::FromStr};

use url::Url;

use super::location::{Location, Uri};
use crate::error::{Error, Result};

impl Uri {
    /// Parses a URI. Text without `scheme://` is a local path.
    ///
    /// # Errors
    ///
    /// `InvalidRequest` for a malformed URL, or for credentials before a bucket name.
    pub fn parse(text: &str) -> Result<Self> {
        let Some((scheme, rest)) = text.split_once("://").filter(|(prefix, _)| is_scheme(prefix))
        else {
            return Ok(Path::new(text).into());
        };
        // These errors omit `text`, which may contain a secret.
        let to_error = |reason: &dyn fmt::Display| {
            Error::invalid_request(format!("the {scheme}:// address is not valid: {reason}"))
        };
        let parse_url = || Url::parse(text).map_err(|reason| to_error(&reason));
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let location = match scheme.to_ascii_lowercase().as_str() {
            "http" | "https" => Location::Web(parse_url()?),
            "file" => {
                let url = parse_url()?;
                if url.query().is_some() || url.fragment().is_some() {
                    return Err(to_error(&"write ? as %3F and # as %23, or use a plain path"));
                }
                Location::Path(url.to_file_path().map_err(|()| to_error(&"the host is remote"))?)
            }
            _ if bucket.contains(['@', ':']) => {
                return Err(to_error(&"credentials and endpoints belong in the configuration"));
            }
            scheme => {
                Location::Object { scheme: scheme.into(), bucket: bucket.into(), key: key.into() }
            }
        };
        Ok(Self::from_location(location))
    }
}

fn is_scheme(text: &str) -> bool {
    // On Windows, `C://data` is a path on drive C.
    let is_drive_letter = cfg!(windows) && text.len() == 1;
    !is_drive_letter
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

impl FromStr for Uri {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

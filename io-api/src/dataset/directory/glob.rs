//! Shell patterns for paths.

use std::{
    path::{self, Component},
    str::FromStr,
};

use glob::{MatchOptions, Pattern};

use crate::{Error, Result, Uri};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A shell pattern for files and subdirectories. It matches a name at any depth, or a whole
/// relative path. `*` does not match `/`, and `**` matches any number of directories.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob(Pattern);

impl Glob {
    pub(super) fn matches(&self, name: &str, relative_path: &str) -> bool {
        self.matches_path(name) || self.matches_path(relative_path)
    }

    fn matches_path(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        self.0.matches_with(path, options)
    }
}

impl FromStr for Glob {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pattern = Pattern::new(text.trim_end_matches(path::is_separator));
        pattern.map(Self).map_err(|cause| Error::invalid_request("invalid glob").with_cause(cause))
    }
}

/// Returns whether the path or key of `uri` contains `*`, `?` or `[`. A web URL is never a glob.
pub fn is_glob(uri: &Uri) -> bool {
    let Some(path) = uri.as_path() else {
        return uri.key().is_some_and(|key| key.contains(WILDCARDS));
    };
    // The `?` of Windows' prefix `\\?\` is not a wildcard.
    let prefix_len = match path.components().next() {
        Some(Component::Prefix(prefix)) => prefix.as_os_str().len(),
        _ => 0,
    };
    path.to_str().is_some_and(|text| text[prefix_len..].contains(WILDCARDS))
}

/// A URI with wildcards, split at its first segment that has one.
pub(in crate::dataset) struct PathPattern {
    /// The directory before the first wildcard.
    pub directory: Uri,
    /// The pattern for paths relative to `directory`.
    pattern: Glob,
    /// The patterns of the segments before the first `**`.
    leading_segments: Vec<Glob>,
    is_recursive: bool,
}

impl PathPattern {
    pub(in crate::dataset) fn parse(uri: &Uri) -> Result<Self> {
        let mut directory = uri.clone();
        let mut segments = Vec::new();
        // An existing directory is literal, even if its name has a wildcard character.
        while is_glob(&directory)
            && !directory.as_path().is_some_and(|path| path.is_dir())
            && let Some(parent) = directory.parent()
        {
            segments.insert(0, directory.file_name().unwrap_or("..").to_owned());
            directory = parent;
        }
        let parse = |text: &str| text.parse::<Glob>().map_err(|error| error.with_uri(uri));
        let leading_segments = segments.iter().take_while(|segment| *segment != "**");
        let leading_segments: Vec<_> =
            leading_segments.map(|segment| parse(segment)).collect::<Result<_>>()?;
        Ok(Self {
            directory,
            pattern: parse(&segments.join("/"))?,
            is_recursive: leading_segments.len() < segments.len(),
            leading_segments,
        })
    }

    pub(super) fn matches(&self, relative_path: &str) -> bool {
        self.pattern.matches_path(relative_path)
    }

    /// Returns whether a path below the directory at `relative_path` can match.
    pub(super) fn may_match_below(&self, relative_path: &str) -> bool {
        let segments = relative_path.split('/');
        (self.is_recursive || segments.clone().count() < self.leading_segments.len())
            && segments.zip(&self.leading_segments).all(|(name, glob)| glob.matches_path(name))
    }
}

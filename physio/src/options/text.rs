//! The options of the text formats.

use io_text::{Csv, CsvDialect, Encoding, Json, JsonLines};

use crate::{facade::Physio, format::FileFormat};

/// The settings of every CSV, TSV and JSON file. Each field corresponds to a `with_*` method of
/// [`Csv`]. Only `encoding` applies to JSON.
///
/// ```
/// use physio::{Physio, options::TextOptions};
///
/// let mut options = TextOptions::default();
/// options.encoding = Some("windows-1252".parse()?);
/// let physio = options.apply_to(Physio::new());
/// # Ok::<(), physio::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TextOptions {
    /// The field delimiter. TSV always has tabs.
    pub delimiter: Option<u8>,
    /// The quote character. `Some(None)` disables quoting.
    pub quote: Option<Option<u8>>,
    /// Whether the first row contains the column names.
    pub header: Option<bool>,
    /// The number of leading lines to skip.
    pub skip_lines: Option<usize>,
    /// Unquoted texts that are read as null.
    pub nulls: Vec<String>,
    /// Whether the decimal separator is a comma, as in `1,5`.
    pub decimal_comma: Option<bool>,
    /// Whether rows of empty fields are skipped.
    pub skip_null_rows: Option<bool>,
    /// The character encoding of sources, and of CSV and TSV targets.
    pub encoding: Option<Encoding>,
    /// The character encoding of CSV and TSV targets, if it is not `encoding`.
    pub output_encoding: Option<Encoding>,
    /// The dialect of CSV and TSV.
    pub dialect: Option<CsvDialect>,
}

impl TextOptions {
    /// Replaces the options of the text formats of `physio`, if any option is set.
    pub fn apply_to(&self, mut physio: Physio) -> Physio {
        if *self == Self::default() {
            return physio;
        }
        if let Some(encoding) = self.encoding {
            physio = physio
                .with_options(FileFormat::Json, Json::new().with_encoding(encoding))
                .with_options(FileFormat::JsonLines, JsonLines::new().with_encoding(encoding));
        }
        let csv = self.to_csv();
        let tsv = csv.clone().with_delimiter(b'\t');
        physio.with_options(FileFormat::Csv, csv).with_options(FileFormat::Tsv, tsv)
    }

    fn to_csv(&self) -> Csv {
        let mut csv = Csv::new()
            .with_encoding(self.encoding.unwrap_or_default())
            .with_dialect(self.dialect.unwrap_or_default());
        if let Some(encoding) = self.output_encoding {
            csv = csv.with_output_encoding(encoding);
        }
        if let Some(is_enabled) = self.decimal_comma {
            csv = csv.with_decimal_comma(is_enabled);
        }
        if let Some(is_enabled) = self.skip_null_rows {
            csv = csv.with_skip_null_rows(is_enabled);
        }
        if let Some(delimiter) = self.delimiter {
            csv = csv.with_delimiter(delimiter);
        }
        if let Some(quote) = self.quote {
            csv = csv.with_quote(quote);
        }
        if let Some(has_header) = self.header {
            csv = csv.with_header(has_header);
        }
        if let Some(line_count) = self.skip_lines {
            csv = csv.with_skip_lines(line_count);
        }
        self.nulls.iter().fold(csv, Csv::with_null)
    }
}

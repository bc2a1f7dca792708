//! An open JSON file.

use io_adapter::Input;
use io_api::Result;

use crate::{chunks::ChunkReader, encoding::Encoding, json::framing::Framing, text_file::TextFile};

pub(super) struct JsonFile {
    pub text: TextFile,
    pub framing: Framing,
}

impl JsonFile {
    pub fn open(input: &Input, encoding: Encoding, default_framing: Framing) -> Result<Self> {
        let text = TextFile::open(input, encoding)?;
        Ok(Self { framing: Framing::detect(&text.head).unwrap_or(default_framing), text })
    }

    pub fn create_chunk_reader(&self, input: &Input, column_count: usize) -> Result<ChunkReader> {
        let framing = self.framing;
        let find_record_end = Box::new(move |text: &[u8]| framing.find_record_end(text));
        ChunkReader::try_new(&self.text, input, 0, column_count, find_record_end)
    }
}

//! Compression, as files and as Hadoop's blocks have it.

use std::io::{self, Read};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    /// Hadoop's `.deflate`: a zlib stream.
    Deflate,
    /// In Hadoop's framing.
    Snappy,
    /// In Hadoop's framing.
    Lz4,
}

impl Codec {
    /// The codec that a file name's last extension stands for, in any letter case.
    pub fn of_name(name: &str) -> Option<Self> {
        None
    }

    /// With its dot.
    pub fn extension(self) -> &'static str {
        todo!()
    }

    /// Decompresses every member of `source`. Damage and truncation are errors of the kind
    /// `InvalidData`; the errors of `source` itself pass through.
    pub fn decoder<'r>(
        self,
        source: Box<dyn Read + Send + 'r>,
    ) -> io::Result<Box<dyn Read + Send + 'r>> {
        todo!()
    }

    /// Appends `data` as one member. Members joined end to end are a valid file, so workers
    /// compress them side by side. An empty file is one member with no data.
    pub fn compress(self, data: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        todo!()
    }
}

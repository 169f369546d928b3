//! Packs and unpacks files, as their names say.

use std::io::{self, Read, Write};
use std::path::Path;

use crate::Error;

/// How a file is compressed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    Plain,
    #[cfg(feature = "gzip")]
    Gzip,
    #[cfg(feature = "zstd")]
    Zstd,
}

impl Codec {
    pub(crate) fn of(path: &Path) -> Result<Self, Error> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let missing = |feature| {
            let error = Error::invalid(format_args!("{} is compressed", path.display()));
            error.with_mend(format_args!("turn on Fuseline's Cargo feature `{feature}`"))
        };
        let (codec, feature) = match extension.to_str() {
            #[cfg(feature = "gzip")]
            Some("gz") => (Some(Self::Gzip), "gzip"),
            #[cfg(not(feature = "gzip"))]
            Some("gz") => (None, "gzip"),
            #[cfg(feature = "zstd")]
            Some("zst") => (Some(Self::Zstd), "zstd"),
            #[cfg(not(feature = "zstd"))]
            Some("zst") => (None, "zstd"),
            _ => return Ok(Self::Plain),
        };
        codec.ok_or_else(|| missing(feature))
    }

    pub(crate) fn unpack(
        self,
        packed: impl Read + Send + 'static,
    ) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Plain => Box::new(packed),
            #[cfg(feature = "gzip")]
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(packed)),
            #[cfg(feature = "zstd")]
            Self::Zstd => Box::new(zstd::Decoder::new(packed)?),
        })
    }

    pub(crate) fn pack<W: Write>(self, out: W) -> io::Result<Packer<W>> {
        Ok(match self {
            Self::Plain => Packer::Plain(out),
            #[cfg(feature = "gzip")]
            Self::Gzip => Packer::Gzip(flate2::write::GzEncoder::new(
                out,
                flate2::Compression::default(),
            )),
            #[cfg(feature = "zstd")]
            Self::Zstd => Packer::Zstd(zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?),
        })
    }
}

/// Compresses into a `W`.
pub(crate) enum Packer<W: Write> {
    Plain(W),
    #[cfg(feature = "gzip")]
    Gzip(flate2::write::GzEncoder<W>),
    #[cfg(feature = "zstd")]
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Packer<W> {
    pub(crate) fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(out) => out,
            #[cfg(feature = "gzip")]
            Self::Gzip(encoder) => encoder,
            #[cfg(feature = "zstd")]
            Self::Zstd(encoder) => encoder,
        }
    }

    pub(crate) fn inner(&mut self) -> &mut W {
        match self {
            Self::Plain(out) => out,
            #[cfg(feature = "gzip")]
            Self::Gzip(encoder) => encoder.get_mut(),
            #[cfg(feature = "zstd")]
            Self::Zstd(encoder) => encoder.get_mut(),
        }
    }

    /// Ends the compressed stream. Another may follow it in the same file.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn into_inner(self) -> io::Result<W> {
        match self {
            Self::Plain(out) => Ok(out),
            #[cfg(feature = "gzip")]
            Self::Gzip(encoder) => encoder.finish(),
            #[cfg(feature = "zstd")]
            Self::Zstd(encoder) => encoder.finish(),
        }
    }

    /// Writes the end of the compressed stream.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(_) => Ok(()),
            #[cfg(feature = "gzip")]
            Self::Gzip(encoder) => encoder.try_finish(),
            #[cfg(feature = "zstd")]
            Self::Zstd(encoder) => encoder.do_finish(),
        }
    }
}

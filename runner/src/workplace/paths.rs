//! Takes the path of a copy's home out of what its programs print and write, since it is of our
//! choosing. What is left of a file's path is the path of its original.

use memchr::memmem::Finder;
use std::io::{self, Write};
use std::path::Path;

/// Passes bytes on to `W` without the path, however they are cut into pieces.
pub struct WithoutPath<W> {
    path: Finder<'static>,
    /// The end of the last piece, which may be the start of the path.
    held: Vec<u8>,
    to: W,
}

impl<W: Write> WithoutPath<W> {
    pub(super) fn new(path: &Path, to: W) -> Self {
        let path = Finder::new(path.as_os_str().as_encoded_bytes()).into_owned();
        Self { path, held: Vec::new(), to }
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.to.write_all(&self.held)?;
        Ok(self.to)
    }
}

impl<W: Write> Write for WithoutPath<W> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        let mut joined = std::mem::take(&mut self.held);
        let mut rest = if joined.is_empty() {
            piece
        } else {
            joined.extend(piece);
            &joined
        };
        let path = self.path.needle();
        while let Some(at) = self.path.find(rest) {
            self.to.write_all(&rest[..at])?;
            rest = &rest[at + path.len()..];
        }
        let mut starts = rest.len().saturating_sub(path.len())..rest.len();
        let open = starts.find(|&at| path.starts_with(&rest[at..])).unwrap_or(rest.len());
        self.to.write_all(&rest[..open])?;
        self.held.extend(&rest[open..]);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_goes_wherever_the_pieces_end() {
        let text = "/h/1/a /h/h/1/h/1/b /h/2 /h/";
        for size in 1..=text.len() {
            let mut writer = WithoutPath::new(Path::new("/h/1"), Vec::new());
            text.as_bytes().chunks(size).for_each(|piece| writer.write_all(piece).unwrap());
            assert_eq!(writer.finish().unwrap(), b"/a /h/b /h/2 /h/", "{size}");
        }
    }
}

//! A cursor over the words and lines of a chunk.

use super::decimal::{leading_digits, leading_real};

/// The text that is still to be read. Rare paths take it by value, so that it can stay in registers.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a [u8]);

#[inline(always)]
fn ends_word(byte: Option<&u8>) -> bool {
    matches!(byte, None | Some(b' ' | b'\t' | b'\n' | b'\r'))
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn skip_blanks(&mut self) {
        while let [b' ' | b'\t', rest @ ..] = self.0 {
            self.0 = rest;
        }
    }

    /// Whether only blanks or a comment are left on this line.
    #[inline(always)]
    pub fn at_line_end(&mut self) -> bool {
        self.skip_blanks();
        matches!(self.0.first(), None | Some(b'\n' | b'\r' | b'%'))
    }

    /// Returns what is left of this line, and moves past its LF, CRLF or CR.
    #[inline(always)]
    pub fn finish_line(&mut self) -> &'a [u8] {
        if let [b'\n', rest @ ..] = self.0 {
            self.0 = rest;
            return &[];
        }
        let end = self.0.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(self.0.len());
        let (line, rest) = self.0.split_at(end);
        self.0 = match rest {
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => rest,
            [] => rest,
        };
        line
    }

    /// The next word, if it is a whole number that is not negative.
    #[inline(always)]
    pub fn whole_number(&mut self) -> Option<usize> {
        self.skip_blanks();
        if let Some((number, len)) = self.0.first_chunk().map(leading_digits)
            && len > 0
            && ends_word(self.0.get(len))
        {
            self.0 = &self.0[len..];
            return Some(number as usize);
        }
        // Also `+3`, or `3.0e+00` as MATLAB and `numpy.savetxt` write indices.
        let (number, len) =
            self.any_real().filter(|&(it, _)| it == it as usize as f64 && it < 2f64.powi(53))?;
        self.0 = &self.0[len..];
        Some(number as usize)
    }

    /// The next word, if it is a number.
    #[inline(always)]
    pub fn real(&mut self) -> Option<f64> {
        self.skip_blanks();
        let usual = leading_real(self.0).filter(|&(_, len)| ends_word(self.0.get(len)));
        let (number, len) = usual.or_else(|| self.any_real())?;
        self.0 = &self.0[len..];
        Some(number)
    }

    #[inline(never)]
    fn any_real(self) -> Option<(f64, usize)> {
        let number = fast_float2::parse_partial(self.0).ok()?;
        if ends_word(self.0.get(number.1)) { Some(number) } else { self.fortran_real() }
    }

    /// Fortran writes `1.5D+02`, and leaves the letter out of `0.15-100`.
    #[cold]
    fn fortran_real(self) -> Option<(f64, usize)> {
        let plain = self.word().iter().map(|&it| if matches!(it, b'd' | b'D') { b'e' } else { it });
        let mut plain: Vec<_> = plain.collect();
        if let [mantissa @ .., b'0'..=b'9', b'+' | b'-', _, _, _] = &plain[..]
            && mantissa.contains(&b'.')
        {
            plain.insert(plain.len() - 4, b'e');
        }
        Some((fast_float2::parse(plain).ok()?, self.word().len()))
    }

    fn word(self) -> &'a [u8] {
        &self.0[..self.0.iter().position(|byte| ends_word(Some(byte))).unwrap_or(self.0.len())]
    }

    /// Says that `what` should have come next, and what did.
    #[cold]
    pub fn expected(self, what: &str) -> String {
        match self.word() {
            [] | [b'%', ..] => format!("expected {what}, but the line ends"),
            word => format!("expected {what}, found `{}`", excerpt(word)),
        }
    }
}

/// The start of `text`, safe to print.
pub(super) fn excerpt(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(60)]).escape_debug().to_string()
}

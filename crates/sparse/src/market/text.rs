//! A cursor over the words and lines of a chunk.

/// The text that is still to be read. Rare paths take it by value, so that it can stay in registers.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a [u8]);

#[inline(always)]
fn ends_word(byte: Option<&u8>) -> bool {
    matches!(byte, None | Some(b' ' | b'\t' | b'\n' | b'\r' | b'%'))
}

/// The value and the number of the digits that `bytes` starts with, without a branch on that number.
#[inline(always)]
fn leading_digits(bytes: &[u8; 8]) -> (usize, usize) {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(*bytes) ^ (0x30 * EACH);
    // A byte above 9 has its top bit set, or sets it when 0x76 is added. Carries reach only later bytes.
    let len = ((digits.wrapping_add(0x76 * EACH) | digits) & (0x80 * EACH)).trailing_zeros() / 8;
    let ones = digits.unbounded_shl(64 - 8 * len);
    let pairs = ones.wrapping_mul(10).wrapping_add(ones >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours * 10_000 + (fours >> 32)) as u32 as usize, len as usize)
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
        ends_word(self.0.first())
    }

    /// Returns what is left of this line, and moves past its LF, CRLF or CR.
    #[inline(always)]
    pub fn finish_line(&mut self) -> &'a [u8] {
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
            return Some(number);
        }
        // Also `+3`, or `3.0e+00` as MATLAB and `numpy.savetxt` write indices.
        let mut ahead = *self;
        let number = ahead.real().filter(|&it| it == it as usize as f64 && it < 2f64.powi(53))?;
        *self = ahead;
        Some(number as usize)
    }

    /// The next word, if it is a number.
    #[inline(always)]
    pub fn real(&mut self) -> Option<f64> {
        self.skip_blanks();
        let (mut number, mut len) = fast_float2::parse_partial(self.0).ok()?;
        if !ends_word(self.0.get(len)) {
            (number, len) = self.fortran_real()?;
        }
        self.0 = &self.0[len..];
        Some(number)
    }

    #[cold]
    fn fortran_real(self) -> Option<(f64, usize)> {
        let plain = self.word().iter().map(|&it| if matches!(it, b'd' | b'D') { b'e' } else { it });
        Some((fast_float2::parse(plain.collect::<Vec<_>>()).ok()?, self.word().len()))
    }

    fn word(self) -> &'a [u8] {
        &self.0[..self.0.iter().position(|byte| ends_word(Some(byte))).unwrap_or(self.0.len())]
    }

    /// Says that `what` should have come next, and what did.
    #[cold]
    pub fn expected(self, what: &str) -> String {
        match self.word() {
            [] => format!("expected {what}, but the line ends"),
            word => format!("expected {what}, found `{}`", excerpt(word)),
        }
    }
}

/// The start of `text`, safe to print.
pub(super) fn excerpt(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(60)]).escape_debug().to_string()
}

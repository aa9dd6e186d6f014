//! The usual forms of numbers, read eight digits at a time and with no branch on their number.

/// Exponents from `-REACH` to `REACH` are handled here.
const REACH: usize = 128;
const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// Each power of ten as its leading 64 bits, rounded down, and the power of two that they are to be multiplied by.
static SCALES: [(u64, i32); 2 * REACH + 1] = {
    const fn leading(wide: u128, exponent: i32) -> (u64, i32) {
        ((wide << wide.leading_zeros() >> 64) as u64, exponent + 64 - wide.leading_zeros() as i32)
    }
    let (mut scales, mut step) = ([(0, 0); 2 * REACH + 1], 0);
    let (mut up, mut up_exponent, mut down, mut down_exponent) = (1u128 << 123, -123, 1u128 << 127, -127);
    while step <= REACH {
        scales[REACH + step] = leading(up, up_exponent);
        scales[REACH - step] = leading(down, down_exponent);
        (up, down) = (up * 10, down / 10);
        let (excess, lack) = (4 - up.leading_zeros() as i32, down.leading_zeros() as i32);
        (up, up_exponent) = (up >> excess, up_exponent + excess);
        (down, down_exponent) = (down << lack, down_exponent - lack);
        step += 1;
    }
    scales
};

/// The value and the number of the digits that `bytes` starts with.
#[inline(always)]
pub(super) fn leading_digits(bytes: &[u8; 8]) -> (u64, usize) {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(*bytes) ^ (0x30 * EACH);
    // A byte above 9 has its top bit set, or sets it when 0x76 is added. Carries reach only later bytes.
    let len = ((digits.wrapping_add(0x76 * EACH) | digits) & (0x80 * EACH)).trailing_zeros() / 8;
    let ones = digits.unbounded_shl(64 - 8 * len);
    let pairs = ones.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, len as usize)
}

/// The number such as `-1.25e-3` that `text` starts with, correctly rounded, and its length.
///
/// Other forms, and numbers too near a tie, give `None` or a length that is short of their end.
#[inline(always)]
pub(super) fn leading_real(text: &[u8]) -> Option<(f64, usize)> {
    let text = text.first_chunk::<48>()?;
    let digits_at = |at: usize| text[at..].first_chunk().map_or((0, 0), leading_digits);
    let negative = text[0] == b'-';
    let mut end = usize::from(negative);
    let (mut digits, len) = match text[end..] {
        [digit @ b'0'..=b'9', b'.', ..] => ((digit - b'0').into(), 1),
        _ => Some(digits_at(end)).filter(|&(_, len)| len > 0)?,
    };
    end += len;
    let mut exponent = 0;
    if text[end] == b'.' {
        let (first, mut places) = digits_at(end + 1);
        digits = digits * POWERS[places] + first;
        if places == 8 {
            let second = digits_at(end + 9);
            let third = std::hint::select_unpredictable(second.1 == 8, digits_at(end + 17), (0, 0));
            let rest = second.0 * POWERS[third.1] + third.0;
            digits = digits.checked_mul(POWERS[second.1] * POWERS[third.1])?.checked_add(rest)?;
            places += second.1 + third.1;
        }
        (end, exponent) = (end + 1 + places, -(places as i32));
    }
    if let [b'e' | b'E', sign, ..] = text[end..] {
        end += 1 + usize::from(matches!(sign, b'+' | b'-'));
        let (power, len @ 1..) = digits_at(end) else { return None };
        exponent += if sign == b'-' { -(power as i32) } else { power as i32 };
        end += len;
    }
    let size = if digits == 0 { 0.0 } else { scale(digits, exponent)? };
    Some((f64::from_bits(size.to_bits() | u64::from(negative) << 63), end))
}

/// `digits * 10^exponent`, unless 62 bits of it leave the rounding in doubt.
#[inline(always)]
fn scale(digits: u64, exponent: i32) -> Option<f64> {
    let &(factor, twos) = SCALES.get((exponent + REACH as i32) as usize)?;
    let shift = digits.leading_zeros();
    // The exact product is from `low` to `low + 2`, so where those two round alike, it does too.
    let low = ((u128::from(digits << shift) * u128::from(factor)) >> 65) as i64;
    let unit = f64::from_bits(((1023 + 65 + twos - shift as i32) as u64) << 52);
    (low as f64 == low.checked_add(2)? as f64).then_some(low as f64 * unit)
}

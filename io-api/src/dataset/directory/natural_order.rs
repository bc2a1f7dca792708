//! The order of file names in which `chunk2` precedes `chunk10`.

use std::cmp::Ordering;

/// Compares relative paths by segment, and runs of digits by their value.
pub(super) fn compare_paths(left: &str, right: &str) -> Ordering {
    let mut right_segments = right.split('/');
    for left_segment in left.split('/') {
        match right_segments.next() {
            None => return Ordering::Greater,
            Some(right_segment) if left_segment == right_segment => {}
            Some(right_segment) => {
                return compare_names(left_segment.as_bytes(), right_segment.as_bytes());
            }
        }
    }
    left.len().cmp(&right.len())
}

fn compare_names(left: &[u8], right: &[u8]) -> Ordering {
    // Skip the common prefix, which is usually long. Keep its trailing digits, because they may
    // start a number that differs.
    let common_length = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    let last_non_digit = left[..common_length].iter().rposition(|byte| !byte.is_ascii_digit());
    let start = last_non_digit.map_or(0, |index| index + 1);
    split_tokens(&left[start..]).cmp(split_tokens(&right[start..])).then_with(|| left.cmp(right))
}

/// A byte that is not a digit, or a number. Numbers sort where the digit `0` does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Token<'a> {
    byte: u8,
    digit_count: usize,
    /// The digits of a number, without leading zeros.
    digits: &'a [u8],
}

fn split_tokens(name: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let runs = name.chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit());
    runs.map(|run| {
        if !run[0].is_ascii_digit() {
            return Token { byte: run[0], digit_count: 0, digits: &run[..0] };
        }
        let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
        Token { byte: b'0', digit_count: digits.len(), digits }
    })
}

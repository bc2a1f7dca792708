//! Merges and splits byte ranges into storage requests. It does no IO.

use std::ops::Range;

use io_api::StorageProfile;

use crate::{
    config::{LOCAL_MAX_GAP_BYTES, MIN_REQUEST_BYTES, REMOTE_MAX_GAP_BYTES},
    ranges,
};

/// One request to storage.
#[derive(Debug, PartialEq)]
pub(super) struct Request {
    pub(super) range: Range<u64>,
    /// The parts of `range` that will be read. The rest are gaps.
    pub(super) required_ranges: Vec<Range<u64>>,
    /// The position of `range` within the range that it was split from, from 0 to 1. A scan
    /// advances through all column chunks together, row by row, so requests are needed in ascending
    /// order of this value.
    pub(super) relative_position: f64,
}

/// Plans requests for the parts of `required_ranges` outside `planned_ranges`, for a reader that
/// holds `window_bytes` at once. `required_ranges` is not empty, and `planned_ranges` is sorted and
/// disjoint.
pub(super) fn plan_requests(
    mut required_ranges: Vec<Range<u64>>,
    planned_ranges: &[Range<u64>],
    profile: &StorageProfile,
    window_bytes: u64,
) -> Vec<Request> {
    let total_bytes: u64 = required_ranges.iter().map(|range| range.end - range.start).sum();
    let mut max_request_bytes = profile.request_size.max(1);
    if total_bytes > window_bytes {
        // The window must hold the current and the next request of every range.
        let bytes_per_range = window_bytes / 2 / required_ranges.len() as u64;
        max_request_bytes = max_request_bytes.min(bytes_per_range.max(MIN_REQUEST_BYTES));
    }
    let max_gap = if profile.is_remote { REMOTE_MAX_GAP_BYTES } else { LOCAL_MAX_GAP_BYTES };

    required_ranges.sort_unstable_by_key(|range| range.start);
    let mut requests: Vec<Request> = Vec::new();
    for range in required_ranges {
        let first_offset = range.start.max(requests.last().map_or(0, |last| last.range.end));
        for unplanned_range in ranges::subtract(first_offset..range.end, planned_ranges) {
            for start in unplanned_range.clone().step_by(max_request_bytes as usize) {
                let end = unplanned_range.end.min(start.saturating_add(max_request_bytes));
                match requests.last_mut() {
                    Some(last)
                        if start - last.range.end <= max_gap
                            && end - last.range.start <= max_request_bytes
                            && !ranges::overlaps(planned_ranges, &(last.range.end..start)) =>
                    {
                        last.range.end = end;
                        ranges::push(&mut last.required_ranges, start..end);
                    }
                    _ => requests.push(Request {
                        range: start..end,
                        required_ranges: Vec::from_iter(Some(start..end)),
                        relative_position: (start - range.start) as f64
                            / (range.end - range.start) as f64,
                    }),
                }
            }
        }
    }
    requests
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    fn plan_ranges(
        required_ranges: &[Range<u64>],
        planned_ranges: &[Range<u64>],
        is_remote: bool,
        window_bytes: u64,
    ) -> Vec<Range<u64>> {
        let profile = StorageProfile { request_size: 8 * MIB, is_remote, ..Default::default() };
        let requests =
            plan_requests(required_ranges.to_vec(), planned_ranges, &profile, window_bytes);
        requests.into_iter().map(|request| request.range).collect()
    }

    #[test]
    fn the_largest_merged_gap_depends_on_the_storage() {
        let required_ranges = [20_000..21_000, 0..100, 1000..2000, 2 * MIB..3 * MIB];
        let local = [0..2000, 20_000..21_000, 2 * MIB..3 * MIB];
        assert_eq!(plan_ranges(&required_ranges, &[], false, 32 * MIB), local);
        assert_eq!(
            plan_ranges(&required_ranges, &[], true, 32 * MIB),
            [0..21_000, 2 * MIB..3 * MIB]
        );
    }

    #[test]
    fn requests_do_not_overlap_planned_ranges() {
        let requests = plan_ranges(&[0..300, 250..400], &[100..200, 900..950], true, 32 * MIB);
        assert_eq!(requests, [0..100, 200..400]);
    }

    #[test]
    fn ranges_larger_than_the_window_are_split() {
        let requests = plan_ranges(&[0..4 * MIB, 10 * MIB..14 * MIB], &[], true, 4 * MIB);
        assert_eq!(requests.len(), 8);
        assert!(requests.iter().all(|range| range.end - range.start == MIB));
    }
}

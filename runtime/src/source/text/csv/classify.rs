//! Turns 64 bytes into bit masks of their quotes, delimiters and line ends.

use wide::u8x16;

pub(super) const BLOCK: usize = 64;

/// Work that is compiled once for each way to classify a block.
pub(super) trait Scan {
    fn run(self, classify: impl Fn(&[u8; BLOCK], u8) -> [u64; 3]);
}

/// Runs `scan` with the best instructions that this processor has. A plain build may assume
/// none that count or clear bits in one step.
#[inline]
pub(super) fn run_fastest(scan: impl Scan) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("popcnt")
    {
        // SAFETY: the processor has every feature that the function is compiled for.
        #[expect(unsafe_code)]
        return unsafe { run_with_avx2(scan) };
    }
    scan.run(classify);
}

#[inline(always)]
pub(super) fn classify(block: &[u8; BLOCK], delimiter: u8) -> [u64; 3] {
    let mut masks = [0; 3];
    for (index, &lanes) in block.as_chunks::<16>().0.iter().enumerate() {
        let equal = |byte| u8x16::new(lanes).cmp_eq(u8x16::splat(byte));
        let found = [equal(b'"'), equal(delimiter), equal(b'\n') | equal(b'\r')];
        for (mask, found) in masks.iter_mut().zip(found) {
            *mask |= u64::from(found.move_mask() as u16) << (16 * index);
        }
    }
    masks
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,popcnt")]
fn run_with_avx2(scan: impl Scan) {
    use std::arch::x86_64::*;

    scan.run(|block, delimiter| {
        let mut masks = [0; 3];
        for (index, &lanes) in block.as_chunks::<32>().0.iter().enumerate() {
            let equal =
                |byte| _mm256_cmpeq_epi8(bytemuck::cast(lanes), _mm256_set1_epi8(byte as i8));
            let breaks = _mm256_or_si256(equal(b'\n'), equal(b'\r'));
            for (mask, found) in masks
                .iter_mut()
                .zip([equal(b'"'), equal(delimiter), breaks])
            {
                *mask |= u64::from(_mm256_movemask_epi8(found) as u32) << (32 * index);
            }
        }
        masks
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_processor_finds_the_same() {
        struct Compare;

        impl Scan for Compare {
            fn run(self, fastest: impl Fn(&[u8; BLOCK], u8) -> [u64; 3]) {
                for first in 0..=u8::MAX {
                    let block = std::array::from_fn(|at| first.wrapping_add(at as u8));
                    assert_eq!(fastest(&block, b';'), classify(&block, b';'));
                }
            }
        }

        run_fastest(Compare);
    }
}

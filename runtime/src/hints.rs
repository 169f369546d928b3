//! Hints to the processor and the compiler. None changes a result.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// Loads `items` into the processor's cache. Read in order like this, a table arrives several
/// times faster than it would lookup by lookup. These are real reads: a processor drops prefetch
/// hints that come in such numbers.
#[inline]
pub(crate) fn prefetch<T>(items: &[T]) {
    let bytes = items.as_ptr().cast::<MaybeUninit<u8>>();
    for offset in (0..size_of_val(items)).step_by(64) {
        // SAFETY: the byte lies within `items`, and may be padding, which `MaybeUninit` allows.
        // The tables that call this are owned by the calling thread, so no write can race with it.
        unsafe { bytes.add(offset).read_volatile() };
    }
}

/// Asks for the cache line at `address`, and does not wait. Any address will do.
#[inline(always)]
pub(crate) fn fetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction. It reads nothing, and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// As [`fetch`], for a line that is to be written. Another core may hold it.
#[inline(always)]
pub(crate) fn fetch_to_write<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: it reads and writes nothing, and cannot fault. Processors without it skip it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    let _ = address;
}

/// Has the compiler lay out the branch that calls it, and its spills, away from the hot loop.
#[cold]
#[inline(always)]
pub(crate) fn rarely() {}

/// Keeps the compiler from merging the branch that ends in it with one that looks alike. Merged,
/// they would reach their state through a pointer, and not in registers.
#[inline(always)]
pub(crate) fn keep_apart() {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    // SAFETY: it is no instruction at all.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

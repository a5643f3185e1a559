//! Asks for memory ahead of its use, so that arithmetic goes on while it arrives. It changes no result.

/// Less data than this stays in a core's own cache, where asking is only a cost.
pub const CACHED_BYTES: usize = 1 << 19;
const LINE_BYTES: usize = 64;
/// The processor follows a longer run by itself.
const LONGEST_RUN_BYTES: usize = 2048;

/// Columns of data, from the first row that has not been read yet.
#[derive(Debug, Clone, Copy, Default)]
pub struct Coming<'a> {
    /// The address of each column of floats. Nothing is read through it.
    pub columns: &'a [usize],
    pub row: usize,
}

impl Coming<'_> {
    /// Asks for one cache line of each column. It may lie past the end.
    #[inline(always)]
    pub fn ask(self, offset: usize) {
        for column in self.columns {
            request(std::ptr::without_provenance(column + (self.row + offset) * size_of::<f64>()));
        }
    }

    #[inline(always)]
    pub fn take(&mut self, count: usize) -> Self {
        let taken;
        (taken, self.columns) = self.columns.split_at(count.min(self.columns.len()));
        Self { columns: taken, row: self.row }
    }
}

/// Asks for `items` from the last to the first.
#[inline(always)]
pub fn downward<T>(items: &[T]) {
    for offset in (0..size_of_val(items).min(LONGEST_RUN_BYTES)).step_by(LINE_BYTES).rev() {
        request(items.as_ptr().cast::<i8>().wrapping_add(offset));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn request(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    fearless_simd::kernel!(
        #[inline]
        fn hint(sse2: Sse2, address: *const i8) {
            _mm_prefetch::<_MM_HINT_T1>(address)
        }
    );
    if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
        hint(sse2, address);
    }
}

/// Stable Rust has the instruction for no other processor.
#[cfg(not(target_arch = "x86_64"))]
fn request(_: *const i8) {}

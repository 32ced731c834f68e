//! Large blocks of memory that go back to the system when they are dropped.

use memmap2::{MmapMut, MmapOptions};

use mrhost_base::error::{ErrorKind, OrError, Result};

/// Zeroed bytes, aligned for `u128`.
pub enum Pages {
    /// The system allows some 65,000 mappings, so small blocks come from the allocator.
    Small(Vec<u128>),
    Mapped(MmapMut),
}

impl Pages {
    /// At least `size` bytes, and a multiple of 16.
    fn new(size: usize, options: &mut MmapOptions) -> Result<Self> {
        if size < 256 << 10 {
            return Ok(Self::Small(vec![0; size.div_ceil(16)]));
        }
        let map = options
            .len(size.next_multiple_of(16))
            .map_anon()
            .or_error(ErrorKind::System, || "cannot allocate memory")?;
        Ok(Self::Mapped(map))
    }

    /// For bytes that will all be written. One call for their pages costs far less than a fault for each.
    pub fn populated(size: usize) -> Result<Self> {
        Self::new(size, MmapOptions::new().populate())
    }

    /// For bytes that are read out of order, where huge pages spare most TLB misses. Elsewhere they cost more than they
    /// save, since a virtual machine must often fetch a free one from its host. They become resident as they are touched.
    pub fn scattered(size: usize) -> Result<Self> {
        let pages = Self::new(size, &mut MmapOptions::new())?;
        #[cfg(target_os = "linux")]
        if let Self::Mapped(map) = &pages {
            _ = map.advise(memmap2::Advice::HugePage);
        }
        Ok(pages)
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Small(words) => bytemuck::cast_slice(words),
            Self::Mapped(map) => map,
        }
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Small(words) => bytemuck::cast_slice_mut(words),
            Self::Mapped(map) => map,
        }
    }
}

impl Default for Pages {
    fn default() -> Self {
        Self::Small(Vec::new())
    }
}

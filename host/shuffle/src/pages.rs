//! Large blocks of memory that go back to the system when they are dropped.

use memmap2::MmapMut;

use mrhost_base::error::{ErrorKind, OrError, Result};

/// Zeroed bytes, aligned for `u128`. They become resident only as they are touched.
pub enum Pages {
    /// The system allows some 65,000 mappings, so small blocks come from the allocator.
    Small(Vec<u128>),
    Mapped(MmapMut),
}

impl Pages {
    /// At least `size` bytes, and a multiple of 16.
    pub fn new(size: usize) -> Result<Self> {
        if size < 256 << 10 {
            return Ok(Self::Small(vec![0; size.div_ceil(16)]));
        }
        let map = MmapMut::map_anon(size.next_multiple_of(16))
            .or_error(ErrorKind::System, || "cannot allocate memory")?;
        Ok(Self::Mapped(map))
    }

    /// For bytes that are read out of order, where huge pages spare most TLB misses. Elsewhere they cost more than they
    /// save, since a virtual machine must often fetch a free one from its host.
    pub fn scattered(size: usize) -> Result<Self> {
        let pages = Self::new(size)?;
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

//! The job's memory budget: one pool from which every large buffer reserves.
//!
//! Finished runs stay in whatever is free. When a task needs that room they move to disk, and when even that is not
//! enough, the task is told to spill, or waits for another.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::thread::ThreadId;

use parking_lot::{Condvar, Mutex};

use crate::error::Result;

/// Buffers for records up to this size are part of every task's fixed costs.
pub const LARGE_RECORD: usize = 1 << 20;
/// How often a record is in memory at once: as it is read, handed to a guest, emitted and sorted or written. A
/// guest's memory cannot shrink, so its copies count twice.
pub const COPIES: usize = 8;

/// Has the allocator give the buffers of large records back to the system as they are freed. Left to itself, glibc
/// takes the first as a reason to keep up to 64 MiB for each thread.
pub fn return_large_buffers() {
    keep_freed(8 << 20);
}

/// With a large budget, each thread keeps more, which spares a reader of many columns most of its page faults.
pub fn fit_allocator_to(memory: u64, threads: usize) {
    if memory / threads as u64 >= 1 << 30 {
        keep_freed(48 << 20);
    }
}

/// Gives the system the free pages that lie between what is still in use. The allocator alone returns only its last.
#[allow(unsafe_code)]
pub fn return_gaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes only a number, and locks the allocator.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[allow(unsafe_code)]
fn keep_freed(bytes: i32) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `mallopt` takes only numbers, and locks the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, (bytes / 2).min(16 << 20));
        libc::mallopt(libc::M_TRIM_THRESHOLD, bytes);
    }
}

/// Holds memory that it can give up.
pub trait Cache: Send + Sync {
    /// Gives up some, and says whether there was any.
    fn evict(&self) -> Result<bool>;
}

pub struct Pool {
    size: usize,
    used: AtomicUsize,
    /// Locked while it evicts, so that no thread is refused what another is just freeing.
    cache: Mutex<Weak<dyn Cache>>,
    /// The threads that hold a claim and are not waiting for more.
    claimants: Mutex<Vec<ThreadId>>,
    claim_ended: Condvar,
}

impl Pool {
    pub fn new(size: usize, cache: Weak<dyn Cache>) -> Arc<Self> {
        Arc::new(Self {
            size,
            used: AtomicUsize::new(0),
            cache: Mutex::new(cache),
            claimants: Mutex::default(),
            claim_ended: Condvar::new(),
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Takes `bytes` if they are free.
    pub fn reserve_free(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        let add = |used: usize| used.checked_add(bytes).filter(|&sum| sum <= self.size);
        self.used.fetch_update(Relaxed, Relaxed, add).ok()?;
        Some(Reservation { pool: self.clone(), bytes })
    }

    /// Takes `bytes` that a task cannot do without, even past the pool's size.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation> {
        let mut reservation = Reservation::empty(self);
        reservation.resize(bytes)?;
        Ok(reservation)
    }

    /// Evicts until `more` bytes are free, and says whether they are.
    fn make_room(&self, more: usize) -> Result<bool> {
        let fits = || self.used.load(Relaxed) + more <= self.size;
        while !fits() {
            let cache = self.cache.lock();
            if !fits() && !cache.upgrade().map_or(Ok(false), |cache| cache.evict())? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Bytes of the pool, which go back when this is dropped.
pub struct Reservation {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Reservation {
    pub fn empty(pool: &Arc<Pool>) -> Self {
        Self { pool: pool.clone(), bytes: 0 }
    }

    /// Makes this `bytes`, and says whether the pool holds that. If not, the owner should spill and shrink it.
    pub fn resize(&mut self, bytes: usize) -> Result<bool> {
        self.set(bytes);
        self.pool.make_room(0)
    }

    /// Moves up to `bytes` into a reservation of their own.
    pub fn split_off(&mut self, bytes: usize) -> Self {
        let bytes = bytes.min(self.bytes);
        self.bytes -= bytes;
        Self { pool: self.pool.clone(), bytes }
    }

    fn set(&mut self, bytes: usize) {
        if bytes > self.bytes {
            self.pool.used.fetch_add(bytes - self.bytes, Relaxed);
        } else if bytes < self.bytes {
            self.pool.used.fetch_sub(self.bytes - bytes, Relaxed);
        }
        self.bytes = bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// Room for the copies of a large record, which cannot be spilled. Where two claims do not fit, they take turns.
///
/// Its holder must not wait for another thread that may make a claim.
pub struct Claim {
    reservation: Reservation,
    holder: Option<ThreadId>,
}

impl Claim {
    pub fn new(pool: &Arc<Pool>) -> Self {
        Self { reservation: Reservation::empty(pool), holder: None }
    }

    pub fn bytes(&self) -> usize {
        self.reservation.bytes
    }

    /// Whether it can grow to `bytes` now.
    pub fn has_room(&self, bytes: usize) -> Result<bool> {
        self.reservation.pool.make_room(bytes.saturating_sub(self.bytes()))
    }

    /// Grows to `bytes`. That waits until they fit, or until no other thread is at work with a claim.
    pub fn raise(&mut self, bytes: usize) -> Result<()> {
        if bytes <= self.bytes() {
            return Ok(());
        }
        let pool = self.reservation.pool.clone();
        let this_thread = std::thread::current().id();
        let mut claimants = pool.claimants.lock();
        self.step_back(&mut claimants);
        // While it waits, this thread is not at work with its other claims either.
        let others = claimants.extract_if(.., |thread| *thread == this_thread).count();
        pool.claim_ended.notify_all();
        let mut has_room = pool.make_room(bytes - self.bytes());
        while matches!(has_room, Ok(false)) && !claimants.is_empty() {
            pool.claim_ended.wait(&mut claimants);
            has_room = pool.make_room(bytes - self.bytes());
        }
        claimants.extend(std::iter::repeat_n(this_thread, others));
        has_room?;
        self.reservation.set(bytes);
        self.holder = Some(this_thread);
        claimants.push(this_thread);
        Ok(())
    }

    fn step_back(&mut self, claimants: &mut Vec<ThreadId>) {
        let holder = self.holder.take();
        if let Some(position) = claimants.iter().position(|&thread| Some(thread) == holder) {
            claimants.swap_remove(position);
            self.reservation.pool.claim_ended.notify_all();
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let pool = self.reservation.pool.clone();
        self.reservation.set(0);
        self.step_back(&mut pool.claimants.lock());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Kept(Mutex<Vec<Reservation>>);

    impl Cache for Kept {
        fn evict(&self) -> Result<bool> {
            Ok(self.0.lock().pop().is_some())
        }
    }

    #[test]
    fn a_buffer_evicts_what_it_needs_and_no_more() -> Result<()> {
        let kept = Arc::new(Kept::default());
        let pool = Pool::new(100, Arc::<Kept>::downgrade(&kept));
        kept.0.lock().extend(std::iter::from_fn(|| pool.reserve_free(30)));
        assert_eq!(kept.0.lock().len(), 3);

        let mut buffer = Reservation::empty(&pool);
        assert!(buffer.resize(40)?);
        assert_eq!(kept.0.lock().len(), 2);
        assert!(!buffer.resize(101)?);
        assert_eq!(kept.0.lock().len(), 0);
        drop(buffer);
        assert!(pool.reserve_free(100).is_some());
        Ok(())
    }

    #[test]
    fn claims_that_grow_past_the_pool_take_turns() {
        let pool = Pool::new(100, Weak::<Kept>::new());
        let at_work = AtomicUsize::new(0);
        let task = || {
            let mut claim = Claim::new(&pool);
            claim.raise(10).unwrap();
            claim.raise(150).unwrap();
            assert_eq!(at_work.fetch_add(1, Relaxed), 0);
            std::thread::yield_now();
            at_work.fetch_sub(1, Relaxed);
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| (0..200).for_each(|_| task()))));
        assert_eq!(pool.used.load(Relaxed), 0);
    }
}

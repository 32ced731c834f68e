//! The sorter, the merge and the table, each against a plain model on seeded input.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use mrhost_wire::Buffer;
use mrhost_wire::batch::{each_pair, put_pair, take_sized};

use super::*;
use mrhost_base::control::Control;
use mrhost_base::error::Result;

type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

const SHAPES: u64 = 7;

/// Keys that tie, nest and end just around the widths of entries, ranks and cells.
fn key(random: &mut Rng, shape: u64) -> Vec<u8> {
    let mut from = |alphabet: &[u8], lengths: std::ops::Range<usize>| -> Vec<u8> {
        (0..random.usize(lengths)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
    };
    match shape % SHAPES {
        0 => from(&[0, 1, 255], 0..6),
        1 => from(&[0], 0..80),
        2 => from(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255], 8..70),
        3 => [vec![b'p'; 89], from(b"ab", 0..14)].concat(),
        4 => [from(b"ab", 1..2), vec![7; 30], from(b"\0c", 0..4), vec![0; 9], from(b"de", 0..3)].concat(),
        5 => [random.u64(..300), random.u64(..3), 0, 0, random.u64(..3)].map(u64::to_be_bytes).concat(),
        _ => from(b"abcdefghijklmnopqrstuvwxyz", 10..18),
    }
}

/// Each value starts with its number, so that an unstable order shows. A few are larger than a block or an arena.
fn pairs(seed: u64, count: u32) -> Pairs {
    let mut random = Rng::with_seed(seed);
    let pair = |number: u32| {
        let mut value = number.to_be_bytes().to_vec();
        let padding = if random.u32(..2000) == 0 { 400_000 } else { 60 };
        value.resize(4 + random.usize(..padding), 0);
        (key(&mut random, seed), value)
    };
    (0..count).map(pair).collect()
}

fn batch(pairs: &[(Vec<u8>, Vec<u8>)]) -> Buffer {
    let mut batch = Buffer::new();
    pairs.iter().for_each(|(key, value)| put_pair(&mut batch, key, value));
    batch
}

fn sorted(mut pairs: Pairs) -> Pairs {
    pairs.sort_by(|one, other| one.0.cmp(&other.0));
    pairs
}

fn runs(store: &Arc<Store>, pairs: &Pairs, arena: usize) -> Result<Vec<Run>> {
    let mut sorter = Sorter::new(store.clone(), arena, true);
    for some in pairs.chunks(700) {
        assert_eq!(sorter.add(&batch(some))?, some.len() as u64);
    }
    sorter.finish()
}

fn contents(run: &Run) -> Result<Pairs> {
    let mut pairs = Vec::new();
    run.each_batch(|batch| {
        each_pair(batch, |key, value| {
            pairs.push((key.to_vec(), value.to_vec()));
            Ok(())
        })
    })?;
    Ok(pairs)
}

fn take(merge: &mut Merge, range: &KeyRange, most: usize) -> Result<Pairs> {
    let mut pairs = Vec::new();
    merge.enter(range)?;
    while let Some((key, value)) = merge.peek().filter(|_| pairs.len() < most) {
        pairs.push((key.to_vec(), value.to_vec()));
        merge.pop()?;
    }
    Ok(pairs)
}

/// In memory, on disk, or compressed on disk.
fn store(seed: u64) -> Arc<Store> {
    let (memory, crowded_from) = [(64 << 20, u64::MAX), (1 << 20, u64::MAX), (1 << 20, 0)][seed as usize % 3];
    Store::crowded_from(std::env::temp_dir(), memory, crowded_from)
}

#[test]
fn a_run_is_a_stable_sort_of_its_pairs() -> Result<()> {
    for seed in 0..3 * SHAPES {
        let pairs = pairs(seed, [1, 200, 12_000][(seed / SHAPES) as usize]);
        let runs = runs(&Store::new(std::env::temp_dir(), 64 << 20), &pairs, 32 << 20)?;
        assert_eq!(runs.len(), 1);
        assert!(contents(&runs[0])? == sorted(pairs), "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_merge_gives_any_ranges_in_any_order() -> Result<()> {
    for seed in 0..2 * SHAPES {
        let store = store(seed);
        let pairs = pairs(seed, 8000);
        let mut runs = runs(&store, &pairs, 200_000)?;
        if seed % 4 != 0 {
            load_indexes(&mut runs, &store)?;
        }
        let model = sorted(pairs);
        let mut merge = Merge::new(&runs);
        let mut random = Rng::with_seed(seed);
        // One in three has another shape, and so lacks what the keys share.
        let shapes = (0..24).map(|number| if number % 3 == 0 { number / 3 } else { seed });
        let mut bounds: Vec<_> = shapes.map(|shape| key(&mut random, shape)).collect();
        // First rising ranges with gaps between them, then ranges anywhere.
        bounds[..16].sort();
        for bounds in bounds.chunks(2) {
            let (start, end) = (bounds.iter().min().unwrap(), bounds.iter().max().unwrap());
            let most = if random.bool() { usize::MAX } else { random.usize(..50) };
            let expected = model.iter().filter(|(key, _)| (start..end).contains(&key)).take(most);
            let range = KeyRange { start: start.clone(), end: Some(end.clone()) };
            assert!(take(&mut merge, &range, most)?.iter().eq(expected), "seed {seed}");
        }
        assert!(take(&mut merge, &KeyRange::default(), usize::MAX)? == model, "seed {seed}");
    }
    Ok(())
}

#[test]
fn several_passes_and_cut_ranges_keep_the_order() -> Result<()> {
    let control = Control::new(Default::default(), Default::default(), None);
    for seed in 0..SHAPES {
        let store = store(seed);
        let pairs = pairs(seed, 8000);
        let many = runs(&store, &pairs, 20_000)?;
        let before = many.len();
        let (mut few, _) = reduce_fan_in(many, &store, (2, 600_000), &control)?;
        assert!(few.len() < before / 2, "seed {seed}");
        load_indexes(&mut few, &store)?;
        let ranges = Outline::new(&few).cut(&KeyRange::default(), 50_000, Some);
        assert!(ranges.len() > 1, "seed {seed}");

        // As two threads would, each takes every other range.
        let mut merges = [Merge::new(&few), Merge::new(&few)];
        let mut merged = Vec::new();
        for (number, range) in ranges.iter().enumerate() {
            merged.extend(take(&mut merges[number % 2], range, usize::MAX)?);
        }
        assert!(merged == sorted(pairs), "seed {seed}");
    }
    Ok(())
}

#[test]
fn many_runs_with_thin_indexes_are_cut_evenly() -> Result<()> {
    // Every run has the same keys, and there is room for only about one mark in six.
    let store = Store::new(std::env::temp_dir(), 1 << 20);
    let pairs: Pairs = (0..600).map(|number| (format!("{number:0200}").into(), vec![0; 1000])).collect();
    let mut many = Vec::new();
    for _ in 0..100 {
        many.extend(runs(&store, &pairs, 1 << 20)?);
    }
    load_indexes(&mut many, &store)?;
    assert!(many.iter().all(|run| run.index.marks.len() <= 3));
    let ranges = Outline::new(&many).cut(&KeyRange::default(), 1 << 20, Some);
    assert!(ranges.len() >= 8, "{}", ranges.len());
    Ok(())
}

#[test]
fn a_run_moves_to_disk_whole_when_its_memory_is_needed() -> Result<()> {
    let store = Store::new(std::env::temp_dir(), 16 << 20);
    let pairs = pairs(3, 30_000);
    let batches = [batch(&pairs[..20_000]), batch(&pairs[20_000..])];
    let write = |evicts: bool| {
        let mut writer = RunWriter::new(&store, (batches[0].len() + batches[1].len()) as u64)?;
        writer.push_batch(&batches[0])?;
        let _buffer = store.pool().reserve(if evicts { 16 << 20 } else { 0 })?;
        writer.push_batch(&batches[1])?;
        writer.finish()
    };
    // The second and third use the chunks of the first.
    for evicts in [false, false, true] {
        let run = write(evicts)?;
        assert_eq!(run.was_evicted(), evicts);
        assert!(contents(&run)? == pairs);
    }
    Ok(())
}

#[test]
fn spills_are_compressed_only_once_they_are_many() -> Result<()> {
    let pairs = vec![(b"key".to_vec(), vec![b'v'; 100]); 5000];
    for (crowded_from, compressed) in [(u64::MAX, false), (0, true)] {
        let runs = runs(&Store::crowded_from(std::env::temp_dir(), 0, crowded_from), &pairs, 1 << 20)?;
        assert_eq!(runs[0].length < runs[0].size / 10, compressed);
        assert!(contents(&runs[0])? == pairs);
    }
    Ok(())
}

#[test]
fn the_table_numbers_keys_in_order_of_arrival() -> Result<()> {
    let mut table = Table::default();
    for seed in 0..2 * SHAPES {
        table.clear();
        let mut model = HashMap::new();
        for some in pairs(seed, 6000).chunks(700) {
            let mut slotted = Slotted::default();
            assert_eq!(table.add(&batch(some), &mut slotted)?, some.len() as u64);
            let mut values = &slotted.values[..];
            for ((key, value), &slot) in some.iter().zip(&slotted.slots) {
                let next = model.len() as u32;
                assert_eq!(slot, *model.entry(key.clone()).or_insert(next), "seed {seed}");
                assert_eq!(table.key(slot as usize), key);
                assert_eq!(take_sized(&mut values)?, value);
            }
        }
        assert_eq!(table.len(), model.len());
    }
    Ok(())
}

//! Numbers the distinct keys of a table from 0, in the order in which they first come.
//!
//! A key is packed into a few words, so that hashing and comparing it need not know its types.

use std::hash::{BuildHasher, Hasher};

use arrow::array::{Array, ArrayRef, AsArray, MAX_INLINE_VIEW_LEN};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use mrhost_base::error::Result;
use mrhost_formats::columns::conform;
use mrhost_shuffle::{HUGE_PAGE, Pages, prefetch};

use crate::column::Column;
use crate::floats::comparable;
use crate::frame::Frame;
use crate::refused;
use crate::rows::RowCodec;
use crate::slots::{AHEAD, Slots};

/// What [`Keys::find`] gives for a key that has not come.
pub const ABSENT: u32 = u32::MAX;
/// No float has these bits once it is normalised, and no integer of up to 32 bits.
const NULL: u64 = 0xffff_0000_0000_0001;

pub struct Keys {
    packings: Vec<Packing>,
    /// The words of one key.
    width: usize,
    words: Vec<u64>,
    slots: Slots,
    hasher: RandomState,
    /// For a key of one small word, its number plus one. The system gives pages only as they are touched.
    direct: Pages,
    largest_direct: usize,
    /// The number of null, where the only column needs all of its word for its values.
    null: Option<u32>,
    texts: Texts,
    count: u32,
}

enum Packing {
    /// In one word. With 64 bits of its own, it needs a second for null.
    Integer {
        has_flag: bool,
    },
    Float,
    Decimal,
    Text,
    /// By the number of its row's bytes.
    Other(RowCodec),
}

impl Packing {
    fn new(column: &Column, is_alone: bool) -> Result<Self> {
        Ok(match column.held() {
            DataType::Utf8View | DataType::BinaryView => Self::Text,
            DataType::Decimal128(..) => Self::Decimal,
            DataType::Float32 | DataType::Float64 => Self::Float,
            DataType::Boolean => Self::Integer { has_flag: false },
            of if of.is_integer() && of != DataType::UInt64
                || matches!(of, DataType::Date32 | DataType::Timestamp(..)) =>
            {
                Self::Integer { has_flag: of.primitive_width() == Some(8) && !is_alone }
            }
            _ => Self::Other(RowCodec::new(std::slice::from_ref(column))?),
        })
    }

    fn width(&self) -> usize {
        if matches!(self, Self::Integer { has_flag: true } | Self::Decimal | Self::Text) { 2 } else { 1 }
    }

    /// Writes the words of each row at the start of its key. `number` stands for bytes that do not fit.
    fn pack<'k>(
        &self,
        array: &ArrayRef,
        keys: impl Iterator<Item = &'k mut [u64]>,
        mut number: impl FnMut(&[u8]) -> u64,
    ) -> Result<()> {
        let put = |key: &mut [u64], wide: u128| key[..2].copy_from_slice(&[wide as u64, (wide >> 64) as u64]);
        match self {
            Self::Integer { .. } => {
                keys.zip(&integers(array)?).for_each(|(key, &value)| key[0] = value as u64);
            }
            Self::Float => {
                let numbers = comparable(&conform(array, &DataType::Float64).map_err(refused)?);
                let values = numbers.as_primitive::<Float64Type>().values();
                keys.zip(values).for_each(|(key, value)| key[0] = value.to_bits());
            }
            Self::Decimal => {
                keys.zip(array.as_primitive::<Decimal128Type>().values())
                    .for_each(|(key, &units)| put(key, units as u128));
            }
            Self::Text => {
                let texts = match array.as_string_view_opt() {
                    Some(texts) => texts.clone().to_binary_view(),
                    None => array.as_binary_view().clone(),
                };
                for (row, (key, &view)) in keys.zip(texts.views()).enumerate() {
                    if view as u32 <= MAX_INLINE_VIEW_LEN {
                        put(key, view);
                    } else if texts.is_valid(row) {
                        key[..2].copy_from_slice(&[u64::MAX, number(texts.value(row))]);
                    }
                }
            }
            Self::Other(codec) => {
                let rows = codec.encode_arrays(&[comparable(array)])?;
                keys.enumerate().for_each(|(row, key)| key[0] = number(rows.row(row)));
            }
        }
        Ok(())
    }

    /// Words that no value has.
    fn null(&self) -> &'static [u64] {
        match self {
            Self::Integer { has_flag: true } => &[0, 1],
            Self::Decimal => &[0, 1 << 63],
            Self::Text => &[u64::MAX - 1, 0],
            _ => &[NULL],
        }
    }
}

impl Keys {
    /// It may spend `room` bytes on finding small integers by their place.
    pub fn new(columns: &[Column], room: usize) -> Result<Self> {
        let packings: Vec<Packing> =
            columns.iter().map(|column| Packing::new(column, columns.len() == 1)).collect::<Result<_>>()?;
        let is_direct = is_lone_integer(&packings);
        Ok(Self {
            width: packings.iter().map(Packing::width).sum::<usize>().max(1),
            packings,
            words: Vec::new(),
            slots: Slots::new(),
            hasher: RandomState::default(),
            direct: Pages::scattered(if is_direct { room.min(256 << 20) } else { 0 })?,
            largest_direct: 0,
            null: None,
            texts: Texts::default(),
            count: 0,
        })
    }

    pub fn len(&self) -> usize {
        self.count as usize
    }

    /// All keys, if each is one integer and none is null.
    pub fn as_integers(&self) -> Option<&[i64]> {
        let has_only_integers = is_lone_integer(&self.packings) && self.null.is_none();
        has_only_integers.then(|| bytemuck::cast_slice(&self.words))
    }

    pub fn memory(&self) -> usize {
        let direct = (4 * self.largest_direct).min(HUGE_PAGE * self.len());
        8 * self.words.capacity() + self.slots.memory() + direct + self.texts.memory()
    }

    /// The number of each row's key.
    pub fn insert(&mut self, arrays: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
        if arrays.is_empty() {
            self.count = self.count.max(u32::from(rows > 0));
            return Ok(vec![0; rows]);
        }
        let packed = pack(&self.packings, self.width, arrays, rows, |text| self.texts.insert(text))?;
        let nulls = self.lone_nulls(arrays);
        let (mut numbers, hashes) = self.find_most(&packed, nulls.as_ref());
        for (row, number) in numbers.iter_mut().enumerate().filter(|(_, number)| **number == ABSENT) {
            let key = &packed[row * self.width..][..self.width];
            *number = match &nulls {
                Some(nulls) if nulls.is_null(row) => self.insert_null(),
                _ if self.is_direct(key) => self.insert_direct(key[0]),
                _ => self
                    .insert_hashed(key, hashes.get(row).copied().unwrap_or_else(|| hash(&self.hasher, key))),
            };
        }
        Ok(numbers)
    }

    /// As [`Self::insert`], with [`ABSENT`] for a new key.
    pub fn find(&self, arrays: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
        if arrays.is_empty() {
            return Ok(vec![self.count.wrapping_sub(1); rows]);
        }
        let packed = pack(&self.packings, self.width, arrays, rows, |text| self.texts.find(text))?;
        let nulls = self.lone_nulls(arrays);
        let (mut numbers, hashes) = self.find_most(&packed, nulls.as_ref());
        for (row, &hash) in hashes.iter().enumerate() {
            let key = &packed[row * self.width..][..self.width];
            if numbers[row] == ABSENT && nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                numbers[row] = self.find_hashed(key, hash).unwrap_or(ABSENT);
            }
        }
        Ok(numbers)
    }

    /// The numbers that one look finds, and the hashes, unless no slot could have any of the keys.
    fn find_most(&self, packed: &[u64], nulls: Option<&NullBuffer>) -> (Vec<u32>, Vec<u32>) {
        let (mut numbers, hashes) = match self.width {
            width if self.slots.is_empty() || self.are_all_direct(packed) => {
                (vec![ABSENT; packed.len() / width], Vec::new())
            }
            1 => self.guess(packed, 1),
            2 => self.guess(packed, 2),
            3 => self.guess(packed, 3),
            4 => self.guess(packed, 4),
            width => self.guess(packed, width),
        };
        // A look at a page that has no key would cost a fault.
        if let Some(direct) = self.direct().get(..=self.largest_direct) {
            for (number, &word) in numbers.iter_mut().zip(packed) {
                *number = direct.get(word as usize).map_or(*number, |known| known.wrapping_sub(1));
            }
        }
        if let Some(nulls) = nulls {
            (!nulls.inner()).set_indices().for_each(|row| numbers[row] = self.null.unwrap_or(ABSENT));
        }
        (numbers, hashes)
    }

    #[inline(always)]
    fn guess(&self, packed: &[u64], width: usize) -> (Vec<u32>, Vec<u32>) {
        let mut hashes = vec![0; packed.len() / width];
        for (place, key) in hashes.iter_mut().zip(packed.chunks_exact(width)) {
            *place = hash(&self.hasher, key);
        }
        let mut numbers = self.slots.guess(&hashes);
        for (row, key) in packed.chunks_exact(width).enumerate() {
            if let Some(&later) = numbers.get(row + AHEAD) {
                prefetch(&self.words[later as usize * width]);
            }
            // The null of a lone integer has a number, but its word may be any integer's.
            let is_it = self.has(numbers[row], key) & (Some(numbers[row]) != self.null);
            numbers[row] = if is_it { numbers[row] } else { ABSENT };
        }
        (numbers, hashes)
    }

    /// The nulls of a key that is one integer.
    fn lone_nulls(&self, arrays: &[ArrayRef]) -> Option<NullBuffer> {
        let is_lone = is_lone_integer(&self.packings);
        arrays[0].nulls().filter(|nulls| is_lone && nulls.null_count() > 0).cloned()
    }

    #[inline(always)]
    fn direct(&self) -> &[u32] {
        bytemuck::cast_slice(self.direct.bytes())
    }

    #[inline(always)]
    fn is_direct(&self, key: &[u64]) -> bool {
        key[0] < self.direct().len() as u64
    }

    fn are_all_direct(&self, packed: &[u64]) -> bool {
        packed.iter().all(|&word| self.is_direct(&[word]))
    }

    fn insert_direct(&mut self, word: u64) -> u32 {
        let place = word as usize;
        if self.direct()[place] == 0 {
            let known = self.add(&[word]) + 1;
            bytemuck::cast_slice_mut(self.direct.bytes_mut())[place] = known;
            self.largest_direct = self.largest_direct.max(place);
        }
        self.direct()[place] - 1
    }

    fn insert_null(&mut self) -> u32 {
        let number = self.null.unwrap_or_else(|| self.add(&[NULL]));
        *self.null.insert(number)
    }

    fn insert_hashed(&mut self, key: &[u64], hash: u32) -> u32 {
        self.find_hashed(key, hash).unwrap_or_else(|| {
            let number = self.add(key);
            self.slots.insert(hash, number);
            number
        })
    }

    #[inline(always)]
    fn find_hashed(&self, key: &[u64], hash: u32) -> Option<u32> {
        self.slots.find(hash, |number| self.has(number, key))
    }

    #[inline(always)]
    fn has(&self, number: u32, key: &[u64]) -> bool {
        let known = &self.words[number as usize * key.len()..][..key.len()];
        known.iter().zip(key).fold(0, |differs, (one, other)| differs | (one ^ other)) == 0
    }

    fn add(&mut self, key: &[u64]) -> u32 {
        self.words.extend_from_slice(key);
        self.count += 1;
        self.count - 1
    }
}

/// The rows at which keys came first, given the `numbers` of a frame and how many keys there were `before` it.
pub fn first_rows(frame: &Frame, numbers: &[u32], before: usize) -> Result<Frame> {
    let mut rows = Vec::new();
    for (row, &number) in numbers.iter().enumerate() {
        if number as usize == before + rows.len() {
            rows.push(row as u32);
        }
    }
    if rows.len() == frame.rows { Ok(frame.clone()) } else { frame.take(&rows.into()) }
}

/// The places of `numbers`, which are below `count`, in the order of their values, and where each value starts.
pub fn sort_by_key(numbers: &[u32], count: usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0u32; count + 2];
    numbers.iter().for_each(|&number| starts[number as usize + 2] += 1);
    (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
    let mut places = vec![0; numbers.len()];
    for (place, &number) in numbers.iter().enumerate() {
        let next = &mut starts[number as usize + 1];
        places[*next as usize] = place as u32;
        *next += 1;
    }
    (places, starts)
}

#[inline(always)]
fn hash(state: &RandomState, key: &[u64]) -> u32 {
    let mut hasher = state.build_hasher();
    key.iter().for_each(|&word| hasher.write_u64(word));
    let hash = hasher.finish();
    (hash ^ hash >> 32) as u32
}

fn is_lone_integer(packings: &[Packing]) -> bool {
    matches!(packings, [Packing::Integer { .. }])
}

/// The values of a column that is packed as integers.
pub fn integers(array: &ArrayRef) -> Result<ScalarBuffer<i64>> {
    let numbers = conform(array, &DataType::Int64).map_err(refused)?;
    Ok(numbers.as_primitive::<Int64Type>().values().clone())
}

fn pack(
    packings: &[Packing],
    width: usize,
    arrays: &[ArrayRef],
    rows: usize,
    mut number: impl FnMut(&[u8]) -> u64,
) -> Result<ScalarBuffer<u64>> {
    // The words under its nulls do not matter, as `Keys::lone_nulls` finds those.
    if is_lone_integer(packings) {
        return Ok(integers(&arrays[0])?.into_inner().into());
    }
    let mut packed = vec![0; rows * width];
    let mut start = 0;
    for (packing, array) in packings.iter().zip(arrays) {
        packing.pack(array, packed.chunks_exact_mut(width).map(|key| &mut key[start..]), &mut number)?;
        if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
            for row in (!nulls.inner()).set_indices() {
                packed[row * width + start..][..packing.width()].copy_from_slice(packing.null());
            }
        }
        start += packing.width();
    }
    Ok(packed.into())
}

/// Stands for each long text by where it is kept.
#[derive(Default)]
struct Texts {
    bytes: Vec<u8>,
    table: HashTable<(usize, usize)>,
    hasher: RandomState,
}

impl Texts {
    fn insert(&mut self, text: &[u8]) -> u64 {
        let Self { bytes, table, hasher } = self;
        let rehash = |&(start, end): &(usize, usize)| hasher.hash_one(&bytes[start..end]);
        match table.entry(hasher.hash_one(text), |&(start, end)| bytes[start..end] == *text, rehash) {
            Entry::Occupied(known) => known.get().0 as u64,
            Entry::Vacant(place) => {
                let start = bytes.len();
                bytes.extend_from_slice(text);
                place.insert((start, bytes.len()));
                // So that an empty text has a place of its own.
                bytes.push(0);
                start as u64
            }
        }
    }

    fn find(&self, text: &[u8]) -> u64 {
        let known =
            self.table.find(self.hasher.hash_one(text), |&(start, end)| self.bytes[start..end] == *text);
        known.map_or(u64::MAX, |&(start, _)| start as u64)
    }

    fn memory(&self) -> usize {
        self.bytes.capacity() + self.table.allocation_size()
    }
}

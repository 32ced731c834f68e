//! What can be an input, a key or a value, and how the standard types are.

use std::borrow::Cow;
use std::collections::BTreeMap;

use mrhost_wire::{
    Buffer, Decoded, Decoder, Encoder, KeyDecoder, KeyEncoder, Malformed, ValueDecoder, ValueEncoder,
};

use crate::describe::Type;
use crate::window;

/// A type that can be an input record, a key or a value. `'a` is the life of the text that it borrows.
///
/// These are records: `()`, `bool`, integers up to 64 bits, floats, [`Decimal`](crate::Decimal),
/// [`Date`](crate::Date), [`Timestamp`](crate::Timestamp), `&str`, `String`, `Cow<str>`, `&[u8]`, `Vec<u8>`,
/// [`Rest`](crate::Rest) as a field, and `Option`, `Vec`, `BTreeMap` and tuples of records. [Derive it](derive@crate::Record) for your own
/// structs and enums; it is not meant to be implemented in any other way.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an input, key or value of a job",
    label = "not a record",
    note = "put `#[derive(Record)]` on your own struct or enum",
    note = "use `i64` or `u64` for `usize`, `BTreeMap` for `HashMap`, and `&str` or `String` for `char`"
)]
pub trait Record<'a>: Sized {
    #[doc(hidden)]
    fn describe() -> Type;
    #[doc(hidden)]
    fn encode(&self, out: &mut impl Encoder);
    #[doc(hidden)]
    fn decode(input: &mut impl Decoder<'a>) -> Decoded<Self>;

    /// Text and bytes that are a whole record need no length or terminator: these are their bytes.
    #[doc(hidden)]
    #[inline(always)]
    fn bare(&self) -> Option<&[u8]> {
        None
    }

    /// Whether `bare` has an answer.
    #[doc(hidden)]
    const BARE: bool = false;

    /// Its value encoding, if it is a number that takes one byte.
    #[doc(hidden)]
    #[inline(always)]
    fn as_one_byte(&self) -> Option<u8> {
        None
    }

    /// How much of an encoded key precedes its secondary fields.
    #[doc(hidden)]
    fn group_length(key: &'a mut [u8]) -> Decoded<usize> {
        Ok(key.len())
    }

    /// A `Vec<u8>` is bytes, not a list; these two let `u8` say so.
    #[doc(hidden)]
    #[inline(always)]
    fn as_bytes(_list: &[Self]) -> Option<&[u8]> {
        None
    }

    #[doc(hidden)]
    #[allow(clippy::type_complexity)]
    const FROM_BYTES: Option<fn(&[u8]) -> Vec<Self>> = None;
}

#[inline(always)]
pub(crate) fn write_key<'a>(key: &impl Record<'a>, out: &mut Buffer) {
    match key.bare() {
        Some(bytes) => window::put(bytes, out),
        None => key.encode(&mut KeyEncoder(out)),
    }
}

#[inline(always)]
pub(crate) fn write_value<'a>(value: &impl Record<'a>, out: &mut Buffer) {
    match value.bare() {
        Some(bytes) => window::put(bytes, out),
        None => value.encode(&mut ValueEncoder(out)),
    }
}

#[inline(always)]
pub(crate) fn read_key<'a, T: Record<'a>>(bytes: &'a mut [u8]) -> Decoded<T> {
    if T::BARE { read_value(bytes) } else { whole(KeyDecoder::new(bytes)) }
}

#[inline(always)]
pub(crate) fn read_value<'a, T: Record<'a>>(bytes: &'a [u8]) -> Decoded<T> {
    whole(Whole::<false> { inner: ValueDecoder(bytes), bare: T::BARE })
}

/// Reads a value of `length` bytes at the front of `onward`. That is faster than [`read_value`], as the decoder may
/// load past the value's end and need not keep track of what went wrong.
#[inline(always)]
pub(crate) fn read_front<'a, T: Record<'a>>(onward: &'a [u8], length: usize) -> Option<T> {
    front::<T, false>(onward, length)
}

/// The same for a record of a mapper's input, whose text the host has checked.
#[inline(always)]
pub(crate) fn read_input<'a, T: Record<'a>>(onward: &'a [u8], length: usize) -> Option<T> {
    front::<T, true>(onward, length)
}

#[inline(always)]
fn front<'a, T: Record<'a>, const CHECKED_BY_HOST: bool>(onward: &'a [u8], length: usize) -> Option<T> {
    let bytes = if T::BARE { onward.get(..length)? } else { onward };
    let mut input = Whole::<CHECKED_BY_HOST> { inner: ValueDecoder(bytes), bare: T::BARE };
    let record = T::decode(&mut input).ok()?;
    (bytes.len() - input.remaining() == length).then_some(record)
}

/// Copies text. A short copy in WebAssembly would otherwise be a call into the runtime.
#[inline(always)]
#[allow(unsafe_code)]
fn owned(text: &str) -> String {
    const SHORT: usize = 32;
    if !(1..=SHORT).contains(&text.len()) {
        return text.into();
    }
    let mut bytes = Vec::from([b' '; SHORT]);
    bytes.truncate(text.len());
    mrhost_wire::copy(text.as_bytes(), &mut bytes);
    // SAFETY: these are the bytes of `text`.
    unsafe { String::from_utf8_unchecked(bytes) }
}

#[inline(always)]
fn whole<'a, T: Record<'a>>(mut input: impl Decoder<'a>) -> Decoded<T> {
    let record = T::decode(&mut input)?;
    input.finish()?;
    Ok(record)
}

/// Decodes a whole value, which may be bare.
struct Whole<'a, const CHECKED_BY_HOST: bool> {
    inner: ValueDecoder<'a>,
    bare: bool,
}

macro_rules! forward {
    ($($method:ident($($name:ident: $argument:ty)?) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $method(&mut self $(, $name: $argument)?) -> Decoded<$result> {
            self.inner.$method($($name)?)
        }
    )*};
}

impl<'a, const CHECKED_BY_HOST: bool> Decoder<'a> for Whole<'a, CHECKED_BY_HOST> {
    forward! {
        unsigned(width: usize) -> u64;
        signed(width: usize) -> i64;
        decimal() -> i128;
        f32() -> f32;
        f64() -> f64;
        list() -> u64;
        item(state: &mut u64) -> bool;
    }

    #[inline(always)]
    fn bytes(&mut self) -> Decoded<&'a [u8]> {
        if self.bare { Ok(std::mem::take(&mut self.inner.0)) } else { self.inner.bytes() }
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn text(&mut self) -> Decoded<&'a str> {
        let bytes = self.bytes()?;
        if CHECKED_BY_HOST || !mrhost_wire::any_byte(bytes, |word| word) {
            // SAFETY: ASCII is UTF-8, and the contract has the host check all text that it gives a mapper.
            return Ok(unsafe { std::str::from_utf8_unchecked(bytes) });
        }
        std::str::from_utf8(bytes).map_err(|_| Malformed::TEXT)
    }

    #[inline(always)]
    fn descending<T>(&mut self, field: impl FnOnce(&mut Self) -> T) -> T {
        field(self)
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.inner.remaining()
    }
}

/// Implements `Record` for a type with no parts, from the expressions that write and read it.
macro_rules! scalar {
    ($type:ty, $name:expr, |$this:ident, $out:ident| $encode:expr, |$input:ident| $decode:expr $(, $($more:tt)*)?) => {
        impl<'a> $crate::Record<'a> for $type {
            fn describe() -> $crate::describe::Type {
                $crate::describe::Type::scalar($name)
            }

            #[inline(always)]
            fn encode(&self, $out: &mut impl mrhost_wire::Encoder) {
                let $this = self;
                $encode
            }

            #[inline(always)]
            fn decode($input: &mut impl mrhost_wire::Decoder<'a>) -> mrhost_wire::Decoded<Self> {
                Ok($decode)
            }

            $($($more)*)?
        }
    };
}
pub(crate) use scalar;

macro_rules! integers {
    ($method:ident, $step:literal: $($type:ty),*) => {$(
        scalar!($type, stringify!($type), |number, out| out.$method((*number).into(), size_of::<Self>()),
            |input| input.$method(size_of::<Self>())? as Self,
            #[inline(always)]
            fn as_one_byte(&self) -> Option<u8> {
                (size_of::<Self>() > 1 && (0..=0x7f / $step).contains(self)).then(|| *self as u8 * $step)
            }
        );
    )*};
}

macro_rules! strings {
    ($name:literal, $method:ident, $convert:expr => $($type:ty),*) => {$(
        scalar!($type, $name, |string, out| out.bytes(string[..].as_ref()), |input| $convert(input.$method()?),
            const BARE: bool = true;

            #[inline(always)]
            fn bare(&self) -> Option<&[u8]> {
                Some(self[..].as_ref())
            }
        );
    )*};
}

integers!(signed, 2: i8, i16, i32, i64);
integers!(unsigned, 1: u16, u32, u64);
strings!("text", text, Self::from => &'a str, Cow<'a, str>);
strings!("text", text, owned => String);
strings!("bytes", bytes, Self::from => &'a [u8]);
scalar!((), "unit", |_unit, _out| (), |_input| ());
scalar!(bool, "bool", |flag, out| out.unsigned((*flag).into(), 1), |input| input.flag()?);
scalar!(f32, "f32", |number, out| out.f32(*number), |input| input.f32()?);
scalar!(f64, "f64", |number, out| out.f64(*number), |input| input.f64()?);
scalar! {
    u8, "u8", |number, out| out.unsigned((*number).into(), 1), |input| input.unsigned(1)? as u8,
    const FROM_BYTES: Option<fn(&[u8]) -> Vec<u8>> = Some(<[u8]>::to_vec);

    #[inline(always)]
    fn as_bytes(list: &[u8]) -> Option<&[u8]> {
        Some(list)
    }
}

impl<'a, T: Record<'a>> Record<'a> for Option<T> {
    fn describe() -> Type {
        Type::around("option", T::describe())
    }

    #[inline]
    fn encode(&self, out: &mut impl Encoder) {
        self.is_some().encode(out);
        if let Some(inside) = self {
            inside.encode(out);
        }
    }

    #[inline(always)]
    fn decode(input: &mut impl Decoder<'a>) -> Decoded<Self> {
        if input.flag()? {
            return T::decode(input).map(Some);
        }
        input.absent();
        Ok(None)
    }
}

fn encode_list<E: Encoder, T>(
    items: impl ExactSizeIterator<Item = T>,
    out: &mut E,
    each: impl Fn(T, &mut E),
) {
    out.list(items.len());
    for item in items {
        out.item();
        each(item, out);
    }
    out.end_list();
}

#[inline]
fn decode_list<'a, T: Record<'a>>(input: &mut impl Decoder<'a>) -> Decoded<Vec<T>> {
    let mut state = input.list()?;
    // In a value the state is the length. The bound keeps a broken length from costing memory.
    let mut items = Vec::with_capacity(state.min(4096) as usize);
    while input.item(&mut state)? {
        items.push(T::decode(input)?);
    }
    Ok(items)
}

impl<'a, T: Record<'a>> Record<'a> for Vec<T> {
    const BARE: bool = T::FROM_BYTES.is_some();

    fn describe() -> Type {
        if Self::BARE { Type::scalar("bytes") } else { Type::around("list", T::describe()) }
    }

    fn encode(&self, out: &mut impl Encoder) {
        match self.bare() {
            Some(bytes) => out.bytes(bytes),
            None => encode_list(self.iter(), out, |item, out| item.encode(out)),
        }
    }

    fn decode(input: &mut impl Decoder<'a>) -> Decoded<Self> {
        match T::FROM_BYTES {
            Some(from_bytes) => input.bytes().map(from_bytes),
            None => decode_list(input),
        }
    }

    #[inline(always)]
    fn bare(&self) -> Option<&[u8]> {
        T::as_bytes(self)
    }
}

impl<'a, K: Record<'a> + Ord, V: Record<'a>> Record<'a> for BTreeMap<K, V> {
    fn describe() -> Type {
        Type::of("map", &[K::describe(), V::describe()])
    }

    fn encode(&self, out: &mut impl Encoder) {
        encode_list(self.iter(), out, |(key, value), out| {
            key.encode(out);
            value.encode(out);
        });
    }

    fn decode(input: &mut impl Decoder<'a>) -> Decoded<Self> {
        decode_list::<(K, V)>(input).map(Self::from_iter)
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),+))*) => {$(
        impl<'a, $($item: Record<'a>),+> Record<'a> for ($($item,)+) {
            fn describe() -> Type {
                Type::of("tuple", &[$($item::describe()),+])
            }

            #[inline(always)]
            fn encode(&self, out: &mut impl Encoder) {
                $(self.$index.encode(out);)+
            }

            #[inline(always)]
            fn decode(input: &mut impl Decoder<'a>) -> Decoded<Self> {
                Ok(($($item::decode(input)?,)+))
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

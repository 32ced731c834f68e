//! Record types apart from the lifetime of the text that they borrow.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::{Date, Decimal, Record, Rest, Timestamp};

/// A record type whose lifetime can be changed. It lets `Output<&str, i64>` take text of any lifetime, and lets a
/// pipeline compare types. Only the SDK and its derive macro implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an input, key or value of a job",
    label = "not a record",
    note = "put `#[derive(Record)]` on your own struct or enum"
)]
pub trait Data {
    /// One name for the types that differ only in who owns their text: `&'static str` for `String`.
    type Shape: 'static;
    /// This type, borrowing for `'a`.
    type At<'a>: Record<'a>;
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        impl Data for $type {
            type Shape = Self;
            type At<'a> = Self;
        }
    )*};
}

plain!((), bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, Date, Timestamp, Rest);

impl<const SCALE: u8> Data for Decimal<SCALE> {
    type Shape = Self;
    type At<'a> = Self;
}

impl Data for &str {
    type Shape = &'static str;
    type At<'a> = &'a str;
}

impl Data for String {
    type Shape = &'static str;
    type At<'a> = Self;
}

impl Data for Cow<'_, str> {
    type Shape = &'static str;
    type At<'a> = Cow<'a, str>;
}

impl Data for &[u8] {
    type Shape = Vec<u8>;
    type At<'a> = &'a [u8];
}

impl<T: Data> Data for Option<T> {
    type Shape = Option<T::Shape>;
    type At<'a> = Option<T::At<'a>>;
}

impl<T: Data> Data for Vec<T> {
    type Shape = Vec<T::Shape>;
    type At<'a> = Vec<T::At<'a>>;
}

impl<K: for<'a> Data<At<'a>: Ord>, V: Data> Data for BTreeMap<K, V> {
    type Shape = BTreeMap<K::Shape, V::Shape>;
    type At<'a> = BTreeMap<K::At<'a>, V::At<'a>>;
}

macro_rules! tuples {
    () => {};
    ($first:ident $($item:ident)*) => {
        impl<$first: Data, $($item: Data),*> Data for ($first, $($item),*) {
            type Shape = ($first::Shape, $($item::Shape),*);
            type At<'a> = ($first::At<'a>, $($item::At<'a>),*);
        }

        tuples!($($item)*);
    };
}

tuples!(A B C D E F G H);

/// Declares a name for one of a role's types, which borrows for any lifetime.
macro_rules! role_type {
    ($name:ident, $role:ident, $type:ident) => {
        #[doc(hidden)]
        pub struct $name<R>(std::marker::PhantomData<R>);

        #[diagnostic::do_not_recommend]
        impl<R: $role> $crate::data::Data for $name<R> {
            // No pipeline compares it.
            type Shape = ();
            type At<'a> = R::$type<'a>;
        }
    };
}
pub(crate) use role_type;

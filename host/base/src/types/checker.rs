//! Checks the value encoding of a type, as [`skip`] does, with the type's structure worked out once.

use mrhost_wire::{Decoded, Decoder, Malformed, ValueDecoder};

use super::{Type, skip};

pub struct Checker(Vec<Step>);

enum Step {
    Text,
    Bytes,
    /// An integer of this width.
    Integer(usize),
    F64,
    Option(Checker),
    List(Checker),
    Enum(Vec<Checker>),
    Other(Type),
}

impl Checker {
    pub fn new(of: &Type) -> Self {
        Self::of_all([of])
    }

    /// For values that follow each other.
    fn of_all<'t>(types: impl IntoIterator<Item = &'t Type>) -> Self {
        Self(types.into_iter().flat_map(Type::leaves).map(Step::new).collect())
    }

    /// Reads past a value.
    #[inline(always)]
    pub fn check(&self, input: &mut ValueDecoder) -> Decoded<()> {
        for step in &self.0 {
            match step {
                Step::Text => check_text(input)?,
                Step::Integer(width) => _ = input.unsigned(*width)?,
                Step::F64 => _ = input.f64()?,
                rarer => rarer.check(input)?,
            }
        }
        Ok(())
    }
}

impl Step {
    fn new(of: &Type) -> Self {
        let parts = of.parts().map(|(part, _)| part);
        match of {
            Type::Text => Self::Text,
            Type::Bytes | Type::Rest => Self::Bytes,
            Type::F64 => Self::F64,
            Type::Date => Self::Integer(4),
            Type::Timestamp => Self::Integer(8),
            Type::Option(_) => Self::Option(Checker::of_all(parts)),
            Type::List(_) | Type::Map(_) => Self::List(Checker::of_all(parts)),
            Type::Enum { .. } => Self::Enum(parts.map(Checker::new).collect()),
            _ => of.integer().map_or_else(|| Self::Other(of.clone()), |(_, width)| Self::Integer(width)),
        }
    }

    #[inline(never)]
    fn check(&self, input: &mut ValueDecoder) -> Decoded<()> {
        match self {
            Self::Text => check_text(input),
            Self::Bytes => input.bytes().map(drop),
            Self::Integer(width) => input.unsigned(*width).map(drop),
            Self::F64 => input.f64().map(drop),
            Self::Option(inside) => {
                if input.flag()? {
                    inside.check(input)
                } else {
                    Ok(())
                }
            }
            Self::List(item) => (0..input.list()?).try_for_each(|_| item.check(input)),
            Self::Enum(variants) => {
                let variant = variants.get(input.unsigned(4)? as usize);
                variant.ok_or(Malformed("an enum has no such variant"))?.check(input)
            }
            Self::Other(of) => skip(of, input),
        }
    }
}

#[inline(always)]
fn check_text(input: &mut ValueDecoder) -> Decoded<()> {
    let length = mrhost_wire::take_varint(&mut input.0)?;
    let (text, rest) = input.0.split_at_checked(length as usize).ok_or(Malformed::SHORT)?;
    // Short text is checked in one step, along with what follows it, which is masked.
    let is_ascii = match input.0.first_chunk() {
        Some(chunk) if length < 16 => {
            u128::from_le_bytes(*chunk) & ((1 << (8 * length)) - 1) & (u128::MAX / 0xff * 0x80) == 0
        }
        _ => text.is_ascii(),
    };
    input.0 = rest;
    if is_ascii || simdutf8::basic::from_utf8(text).is_ok() { Ok(()) } else { Err(Malformed::TEXT) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_accepts_what_skip_accepts() {
        let types = r#"["text", {"tuple": ["i8", "i16", "date", "bool"]}, {"list": {"option": "text"}},
            {"map": ["u32", {"decimal": 2}]}, {"tuple": ["timestamp", "f64", "bytes", "f32"]},
            {"enum": {"name": "E", "variants": [{"name": "a", "type": "unit"}, {"name": "b", "type": "text"}]}}]"#;
        let mut random = fastrand::Rng::with_seed(6);
        for of in serde_json::from_str::<Vec<Type>>(types).unwrap() {
            let checker = Checker::new(&of);
            for _ in 0..5000 {
                let mut byte = || random.choice([0, 1, 1, 1, 2, 3, 17, 0x61, 0xc3, 0xa9]).unwrap();
                let bytes: Vec<u8> = (0..20 + byte() % 8).map(|_| byte()).collect();
                let mut checked = ValueDecoder(&bytes);
                let mut skipped = ValueDecoder(&bytes);
                let left = checker.check(&mut checked).ok().map(|()| checked.0);
                assert_eq!(left, skip(&of, &mut skipped).ok().map(|()| skipped.0), "{of} {bytes:?}");
            }
        }
    }
}

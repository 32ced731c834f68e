//! The fields of a struct or variant, with their `#[record]` options.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, LitStr, Member, Result, Token, Type, parse_quote};

pub struct Fields(Vec<Field>);

struct Field {
    member: Member,
    binding: Ident,
    of: Type,
    /// `<Type as Record>`, placed so that a type that is no record is blamed on its field.
    record: TokenStream,
    name: String,
    descending: bool,
    secondary: bool,
    default: Option<Expr>,
}

impl Field {
    fn parse(index: usize, member: Member, field: &syn::Field, record: &TokenStream) -> Result<Self> {
        let of = field.ty.clone();
        let mut parsed = Self {
            member,
            binding: format_ident!("__field{index}"),
            record: quote_spanned!(of.span() => <#of as #record>),
            of,
            name: field.ident.as_ref().map_or_else(|| index.to_string(), |name| name.unraw().to_string()),
            descending: false,
            secondary: false,
            default: None,
        };
        for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("record")) {
            attribute.parse_nested_meta(|option| {
                match option.path.get_ident().map(Ident::to_string).as_deref() {
                    Some("descending") => parsed.descending = true,
                    Some("secondary") => parsed.secondary = true,
                    Some("name") => parsed.name = option.value()?.parse::<LitStr>()?.value(),
                    Some("default") if option.input.peek(Token![=]) => {
                        parsed.default = Some(option.value()?.parse()?)
                    }
                    Some("default") => {
                        parsed.default = Some(parse_quote!(::std::default::Default::default()))
                    }
                    _ => {
                        return Err(option
                            .error("the options of a field are descending, secondary, default and name"));
                    }
                }
                Ok(())
            })?;
        }
        Ok(parsed)
    }

    fn decode(&self) -> TokenStream {
        let record = &self.record;
        if self.descending {
            quote!(__sdk::Decoder::descending(__input, |__input| #record::decode(__input))?)
        } else {
            quote!(#record::decode(__input)?)
        }
    }
}

impl Fields {
    pub fn parse(fields: &syn::Fields, record: &TokenStream) -> Result<Self> {
        let mut parsed: Vec<Field> = Vec::new();
        for (index, (member, field)) in fields.members().zip(fields).enumerate() {
            let next = Field::parse(index, member, field, record)?;
            if parsed.last().map_or(next.secondary, |last| last.secondary && !next.secondary) {
                return Err(Error::new_spanned(
                    field,
                    "secondary fields come last, after the fields that group",
                ));
            }
            parsed.push(next);
        }
        Ok(Self(parsed))
    }

    pub fn describe(&self, name: &str) -> TokenStream {
        let fields = self.0.iter().map(|Field { name, of, record, descending, secondary, default, .. }| {
            let default = match default {
                Some(default) => quote!(::std::option::Option::Some({ let default: #of = #default; __sdk::Field::encode(default) })),
                None => quote!(::std::option::Option::None),
            };
            quote! {
                __sdk::Field { name: #name, of: #record::describe(), descending: #descending, secondary: #secondary, default: #default }
            }
        });
        quote!(__sdk::Type::named("struct", #name, &[#(#fields),*]))
    }

    /// A variant carries nothing, its one unnamed field, or a struct of its fields.
    pub fn describe_variant(&self, name: &str) -> TokenStream {
        match &self.0[..] {
            [] => quote!(<() as ::mrhost_sdk::Record>::describe()),
            [Field { member: Member::Unnamed(_), descending: false, record, .. }] => {
                quote!(#record::describe())
            }
            _ => self.describe(name),
        }
    }

    pub fn pattern(&self) -> TokenStream {
        let fields = self.0.iter().map(|Field { member, binding, .. }| quote!(#member: #binding));
        quote!({ #(#fields),* })
    }

    pub fn encode(&self) -> TokenStream {
        let write = |Field { binding, record, descending, .. }: &Field| match descending {
            true => quote!(__out.descending(|__out| #record::encode(#binding, __out));),
            false => quote!(#record::encode(#binding, __out);),
        };
        self.0.iter().map(write).collect()
    }

    pub fn decode(&self) -> TokenStream {
        let (members, values) = (self.0.iter().map(|field| &field.member), self.0.iter().map(Field::decode));
        quote!({ #(#members: #values),* })
    }

    /// The method that finds where a key's secondary fields start, if it has any.
    pub fn group_length(&self, life: &TokenStream) -> TokenStream {
        if !self.0.iter().any(|field| field.secondary) {
            return TokenStream::new();
        }
        let grouping = self.0.iter().filter(|field| !field.secondary).map(Field::decode);
        quote! {
            fn group_length(key: &#life mut [u8]) -> __sdk::Decoded<usize> {
                let length = key.len();
                let __input = &mut __sdk::KeyDecoder::new(key);
                #(#grouping;)*
                ::std::result::Result::Ok(length - __sdk::Decoder::remaining(__input))
            }
        }
    }
}

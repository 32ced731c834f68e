//! `#[derive(Record)]`. Use it through `mrhost-sdk`, which documents it.

mod fields;

use fields::Fields;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Result, parse_macro_input, parse_quote};

#[proc_macro_derive(Record, attributes(record))]
pub fn derive_record(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

/// The bodies of the trait's methods.
struct Bodies {
    describe: TokenStream,
    encode: TokenStream,
    decode: TokenStream,
    more: TokenStream,
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    refuse_options(&input.attrs)?;
    if let Some(second) = input.generics.lifetimes().nth(1) {
        return Err(Error::new_spanned(
            second,
            "a record has at most one lifetime; use the first for all text",
        ));
    }
    let mut generics = input.generics.clone();
    if generics.lifetimes().next().is_none() {
        generics.params.insert(0, parse_quote!('record));
    }
    let life = generics.lifetimes().next().map(|parameter| parameter.lifetime.clone());
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::mrhost_sdk::Record<#life>));
    }
    let record = quote!(::mrhost_sdk::Record<#life>);

    let Bodies { describe, encode, decode, more } = match &input.data {
        Data::Struct(data) => {
            let fields = Fields::parse(&data.fields, &record)?;
            let (pattern, encode, decode) = (fields.pattern(), fields.encode(), fields.decode());
            Bodies {
                describe: fields.describe(&name.unraw().to_string()),
                encode: quote!(let Self #pattern = self; #encode),
                decode: quote!(::std::result::Result::Ok(Self #decode)),
                more: fields.group_length(&quote!(#life)),
            }
        }
        Data::Enum(data) => enumeration(name, data, &record)?,
        Data::Union(_) => {
            return Err(Error::new_spanned(name, "a record is a struct or an enum, not a union"));
        }
    };

    let (generics, _, bounds) = generics.split_for_impl();
    let (_, arguments, _) = input.generics.split_for_impl();
    Ok(quote! {
        const _: () = {
            use ::mrhost_sdk::__private as __sdk;

            #[automatically_derived]
            #[allow(unused_variables)]
            impl #generics #record for #name #arguments #bounds {
                fn describe() -> __sdk::Type { #describe }
                #[inline]
                fn encode(&self, __out: &mut impl __sdk::Encoder) { #encode }
                #[inline]
                fn decode(__input: &mut impl __sdk::Decoder<#life>) -> __sdk::Decoded<Self> { #decode }
                #more
            }
        };
    })
}

fn refuse_options(attributes: &[syn::Attribute]) -> Result<()> {
    match attributes.iter().find(|attribute| attribute.path().is_ident("record")) {
        Some(found) => Err(Error::new_spanned(found, "#[record] goes on a field, not on a type or variant")),
        None => Ok(()),
    }
}

fn enumeration(name: &syn::Ident, data: &DataEnum, record: &TokenStream) -> Result<Bodies> {
    if data.variants.is_empty() {
        return Err(Error::new_spanned(name, "an enum needs at least one variant to be a record"));
    }
    let (mut variants, mut encode, mut decode) = (Vec::new(), Vec::new(), Vec::new());
    for (index, variant) in (0u64..).zip(&data.variants) {
        refuse_options(&variant.attrs)?;
        let (ident, label) = (&variant.ident, variant.ident.unraw().to_string());
        let fields = Fields::parse(&variant.fields, record)?;
        let (of, pattern, write, read) =
            (fields.describe_variant(&label), fields.pattern(), fields.encode(), fields.decode());
        variants.push(quote! {
            __sdk::Field { name: #label, of: #of, descending: false, secondary: false, default: ::std::option::Option::None }
        });
        encode.push(quote!(Self::#ident #pattern => { __out.unsigned(#index, 4); #write }));
        decode.push(quote!(#index => ::std::result::Result::Ok(Self::#ident #read),));
    }
    let name = name.unraw().to_string();
    Ok(Bodies {
        describe: quote!(__sdk::Type::named("enum", #name, &[#(#variants),*])),
        encode: quote!(match self { #(#encode)* }),
        decode: quote! {
            match __input.unsigned(4)? { #(#decode)* _ => ::std::result::Result::Err(__sdk::Malformed::RANGE) }
        },
        more: TokenStream::new(),
    })
}

//! `#[derive(Event)]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Field, Ident, Member, Result};

use crate::ast::Scale;
use crate::emit::{Runtime, conversion};
use crate::parse;

#[derive(Default)]
struct Marks<'a> {
    time: Option<(Member, Span, Scale)>,
    value: Option<(Member, &'a Field)>,
}

pub fn expand(input: &DeriveInput, runtime: &Runtime) -> TokenStream {
    let mut marks = Marks::default();
    let error = mark(input, &mut marks).err().map(Error::into_compile_error);
    let (name, fuseline) = (&input.ident, runtime.path(Span::call_site()));
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let stamped = match marks.time {
        Some((member, span, scale)) => Some(time(&member, span, &scale)),
        // A stub, so that the mistake is not reported again at each window.
        None => error.is_some().then(|| {
            quote!(
                fn time(&self) -> __fuseline::TimeRead {
                    ::core::unreachable!()
                }
            )
        }),
    };
    let stamped = stamped.map(|methods| quote!(impl #generics __fuseline::Stamped for #name #arguments #bounds { #methods }));
    let valued = match marks.value {
        Some((member, Field { ty, .. })) => {
            Some(quote!(type Value = #ty; #[inline] fn value(&self) -> &#ty { &self.#member }))
        }
        None => error.is_some().then(|| {
            quote!(
                type Value = f64;
                fn value(&self) -> &f64 {
                    ::core::unreachable!()
                }
            )
        }),
    };
    let valued = valued.map(
        |items| quote!(impl #generics __fuseline::Valued for #name #arguments #bounds { #items }),
    );
    quote! {
        #error
        const _: () = {
            use #fuseline::__private as __fuseline;
            #stamped
            #valued
        };
    }
}

fn time(member: &Member, span: Span, scale: &Scale) -> TokenStream {
    let span = Span::mixed_site().located_at(span);
    let mut member = member.clone();
    match &mut member {
        Member::Named(name) => name.set_span(span),
        Member::Unnamed(index) => index.span = span,
    }
    let time = conversion(scale, &quote_spanned!(span=> &self.#member), span);
    let (zone, check) = match scale {
        Scale::Zone(zone) => {
            let name = &zone.tokens;
            let zone = quote_spanned! {span=>
                static ZONE: ::std::sync::OnceLock<__fuseline::Zone> = ::std::sync::OnceLock::new();
                let zone = ZONE.get_or_init(|| __fuseline::Zone::new(#name));
            };
            let check = quote!(fn check() -> ::core::result::Result<(), __fuseline::body::Error> { __fuseline::Zone::new(#name).check() });
            (Some(zone), Some(check))
        }
        _ => (None, None),
    };
    quote_spanned! {span=>
        #[inline]
        fn time(&self) -> __fuseline::TimeRead {
            #zone
            #time
        }

        #check
    }
}

fn mark<'a>(input: &'a DeriveInput, marks: &mut Marks<'a>) -> Result<()> {
    let Data::Struct(data) = &input.data else {
        let message =
            "only a struct can derive `Event`; for other records, write `event_time(|record| …)`";
        return Err(Error::new(input.ident.span(), message));
    };
    if let Some(attribute) = input
        .attrs
        .iter()
        .find(|attribute| attribute.path().is_ident("event"))
    {
        return Err(Error::new(
            attribute.path().span(),
            "`#[event(…)]` goes on a field",
        ));
    }
    for (member, field) in data.fields.members().zip(&data.fields) {
        for attribute in field
            .attrs
            .iter()
            .filter(|attribute| attribute.path().is_ident("event"))
        {
            attribute.parse_args_with(|input: ParseStream| roles(input, &member, field, marks))?;
        }
    }
    Ok(())
}

/// `time in ms`, `value`, or both.
fn roles<'a>(
    input: ParseStream,
    member: &Member,
    field: &'a Field,
    marks: &mut Marks<'a>,
) -> Result<()> {
    loop {
        let role: Ident = parse::one_of(input, "mark", &["time", "value"])?;
        let is_taken = if role == "time" {
            marks
                .time
                .replace((member.clone(), role.span(), parse::scale(input)?))
                .is_some()
        } else {
            marks.value.replace((member.clone(), field)).is_some()
        };
        if is_taken {
            return Err(Error::new(
                role.span(),
                format!("another field is the `{role}` already; mark only one"),
            ));
        }
        if !parse::has_more(input)? {
            return Ok(());
        }
    }
}

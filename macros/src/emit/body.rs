//! A run of stateless stages, as one struct whose `push` is straight-line code.
//!
//! Its closures are bound first, each through the witness of its input. The struct is generic over
//! them and holds none of the user's code, so no mistake is ever reported inside it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;

use super::function::{closure, place, place_behind_reference};
use super::{time, variable};
use crate::ast::Field;
use crate::flow::IMPLIED_TIME;
use crate::plan::{Body, Operation};
use crate::stateless::{Fused, Gives, MAP, Slot};

pub fn fused(body: &Body, span: Span) -> TokenStream {
    let functions = Vec::from_iter(
        body.operations
            .iter()
            .enumerate()
            .map(|(index, (span, operation))| variable(name(operation), index, *span)),
    );
    let bindings = body
        .operations
        .iter()
        .zip(&functions)
        .map(|((span, operation), function)| bind(operation, function, *span));
    let (definition, label) = (definition(body), label(&body.labels, span));
    let stamps = body
        .operations
        .iter()
        .any(|(_, operation)| operation.stamps());
    let event_time = if stamps {
        at!(span=> event_time)
    } else {
        at!(span=> event_time: ::core::option::Option::None)
    };
    let keep = body
        .keeps_bad_rows
        .then(|| at!(span=> let ty = ty.or_bad_row();));
    at! {span=>
        let input = ty;
        #(#bindings)*
        #keep
        let body = { #definition Stages(#(#functions),*) };
        let stage = __fuseline::Fused { body, #event_time, label: #label };
        let (pipeline, ty) = input.with(&stage).pass((__fuseline::Then(pipeline, stage), ty));
    }
}

/// Time that was implied is named only if the types say that it is read.
fn label(labels: &[String], span: Span) -> TokenStream {
    let written = Vec::from_iter(
        labels
            .iter()
            .filter(|label| *label != IMPLIED_TIME)
            .cloned(),
    );
    let (all, written) = (labels.join(" | "), written.join(" | "));
    if all == written {
        at!(span=> #all)
    } else {
        at!(span=> if event_time.is_some() { #all } else { #written })
    }
}

fn name(operation: &Operation) -> &'static str {
    match operation {
        Operation::Unwrap(_) => "rows",
        Operation::Call(stage, _) => stage.name,
        Operation::Project(_) => "project",
        Operation::Stamp { .. } | Operation::ImpliedStamp { .. } => "event_time",
        Operation::Tee => "tee",
        Operation::Divert(_) => "divert",
    }
}

/// Binds `function`, and moves `ty` on.
fn bind(operation: &Operation, function: &Ident, span: Span) -> TokenStream {
    match operation {
        Operation::Unwrap(_) => at!(span=> let (#function, ty) = ty.rows();),
        Operation::Call(stage, user) => {
            let (witness, closure) = (Ident::new(stage.witness, span), closure(user));
            if !stage.rejects {
                return at!(span=> let (#function, ty) = ty.#witness(#closure););
            }
            at! {span=>
                let (#function, ty, cause) = ty.#witness(#closure);
                let (#function, ty) = __fuseline::need::Cause::check(cause).pass((#function, ty));
            }
        }
        Operation::Project(fields) => project(fields, function, span),
        Operation::Stamp {
            time: options,
            is_guarded,
        } => {
            let reader = time::reader(options, span);
            let (max_delay, idle) = (
                time::optional(options.max_delay.as_ref(), span),
                time::optional(options.idle.as_ref(), span),
            );
            let time = if options.max_delay.is_some() {
                at!(span=> MOVING)
            } else {
                at!(span=> STILL)
            };
            at! {span=>
                let (#function, time) = (#reader, __fuseline::TimeOf::#time);
                let event_time = ::core::option::Option::Some(__fuseline::EventTime {
                    max_delay: #max_delay,
                    idle: #idle,
                    is_guarded: #is_guarded,
                    ..::core::default::Default::default()
                });
            }
        }
        Operation::ImpliedStamp { is_required } => {
            let require = is_required.then(
                || at!(span=> let (ty, time) = __fuseline::need::Time::check(ty.with(&time)).pass((ty, time));),
            );
            at!(span=> let (#function, event_time, time) = ty.with(&time).implied_time(); #require)
        }
        Operation::Tee => {
            at!(span=> let (#function, ty) = __fuseline::need::Cloneable::check(ty).pass(ty).tee();)
        }
        Operation::Divert(predicate) => {
            let closure = closure(predicate);
            at!(span=> let (#function, ty) = ty.divert(#closure);)
        }
    }
}

/// Moves the fields out of a record that is owned, and clones them out of a reference. Only the
/// type tells which it is, so both closures are written.
fn project(fields: &[Field], function: &Ident, span: Span) -> TokenStream {
    let moved = fields.iter().enumerate().map(|(index, field)| {
        let overlaps = |later: &Field| later.path.iter().zip(&field.path).all(|(a, b)| a == b);
        let place = place(field);
        match fields[index + 1..].iter().any(overlaps) {
            true => at!(field.span=> ::core::clone::Clone::clone(&#place)),
            false => place,
        }
    });
    let cloned = fields.iter().map(|field| {
        let place = place_behind_reference(field);
        at!(field.span=> projection.field(&#place))
    });
    at! {span=>
        let (#function, ty) = ty.projection().bind(|record| (#(#moved,)*), |projection, record| (#(#cloned,)*));
    }
}

/// The struct `Stages`, and its `Body`.
fn definition(
    Body {
        operations,
        keeps_bad_rows,
        ..
    }: &Body,
) -> TokenStream {
    let mut records = vec![format_ident!("T0")];
    let types = Vec::from_iter(operations.iter().map(|(_, operation)| {
        let input = records.len() - 1;
        if changes_type(operation) {
            records.push(format_ident!("T{}", records.len()));
        }
        (input, records.len() - 1)
    }));
    let last = &records[records.len() - 1];
    let out = match operations.last() {
        Some((_, Operation::Tee | Operation::Divert(_))) => quote!(Result<#last, #last>),
        _ if *keeps_bad_rows => quote!(Result<#last, Reject>),
        _ => quote!(#last),
    };

    let slot = |index: usize, rest| {
        let (input, output) = (&records[types[index].0], &records[types[index].1]);
        Slot {
            function: format_ident!("{}_{index}", name(&operations[index].1)),
            scratch: format_ident!("scratch_{index}"),
            input: quote!(#input),
            output: quote!(#output),
            rest,
        }
    };

    let mut code = quote!(out.record(record, meta)?;);
    let (mut functions, mut bounds, mut scratches, mut scratch_types) =
        (vec![], vec![], vec![], vec![]);
    for (index, (_, operation)) in operations.iter().enumerate().rev() {
        let slot = slot(index, code);
        let (function, scratch) = (slot.function.clone(), slot.scratch.clone());
        let fused = fuse(
            operation,
            slot,
            *keeps_bad_rows && index + 1 == operations.len(),
        );
        code = fused.code;
        functions.insert(0, function);
        bounds.insert(0, fused.bound);
        scratches.extend(fused.scratch.is_some().then_some(scratch));
        scratch_types.extend(fused.scratch);
    }
    // Pairs, as a long tuple is not `Default`.
    let nest = |rest, first| quote!((#first, #rest));
    let scratch = scratches
        .iter()
        .map(|name| quote!(#name))
        .fold(quote!(()), nest);
    let scratch_type = scratch_types.iter().cloned().fold(quote!(()), nest);
    let generics = Vec::from_iter((0..operations.len()).map(|index| format_ident!("F{index}")));
    let check = operations
        .iter()
        .position(|(_, operation)| operation.stamps())
        .map(|index| {
            let index = syn::Index::from(index);
            quote!(fn check(&self) -> Result<(), Error> { self.#index.check() })
        });
    let extend = extend(operations, slot).filter(|_| !keeps_bad_rows);
    quote! {
        use __fuseline::body::*;

        struct Stages<#(#generics),*>(#(#generics),*);

        impl<#(#records,)* #(#generics),*> Body<T0> for Stages<#(#generics),*>
        where
            #(#generics: #bounds + Send + Sync,)*
            #(#scratch_types: Send,)*
        {
            type Out = #out;
            type Scratch = #scratch_type;

            #[inline(always)]
            fn push(
                &self,
                #scratch: &mut Self::Scratch,
                marks: &mut Marks,
                record: T0,
                meta: Meta<'_>,
                out: &mut impl Push<Self::Out>,
            ) -> Flow {
                let Self(#(#functions),*) = self;
                #code
                Ok(())
            }

            #extend
            #check
        }
    }
}

/// A body of filters and one-to-one stages takes runs of small records through one sieve for each
/// filter.
fn extend(
    operations: &[(Span, Operation)],
    slot: impl Fn(usize, TokenStream) -> Slot,
) -> Option<TokenStream> {
    let gives = Vec::from_iter(operations.iter().map(|(_, operation)| match operation {
        Operation::Call(stage, _) => stage.gives,
        Operation::Unwrap(_) | Operation::Project(_) => Gives::One,
        _ => Gives::Any,
    }));
    if gives.contains(&Gives::Any) || !gives.contains(&Gives::OneIfTrue) {
        return None;
    }
    let (mut step, mut rest, mut sieved) = (quote!((record, meta)), None, vec![]);
    let close = |step, rest| match rest {
        None => quote!(out.extend(records.map(|(record, meta)| { #step }))),
        Some(rest) => quote!(sieve(records, |record, meta| { #step }, |records| #rest)),
    };
    for (index, (_, operation)) in operations.iter().enumerate().rev() {
        if gives[index] == Gives::One {
            step = fuse(operation, slot(index, step), false).code;
        } else {
            let Slot {
                function, input, ..
            } = slot(index, TokenStream::new());
            rest = Some(close(step, rest));
            step = quote!(let _ = meta; let passes = #function(&record); Ok((record, passes)));
            sieved.push(input);
        }
    }
    let code = close(step, rest);
    let functions = (0..operations.len()).map(|index| slot(index, TokenStream::new()).function);
    Some(quote! {
        #[inline]
        fn extend<'a>(
            &self,
            scratch: &mut Self::Scratch,
            marks: &mut Marks,
            mut records: impl Iterator<Item = (T0, Meta<'a>)>,
            out: &mut impl Push<Self::Out>,
        ) -> Flow {
            if const { #(fits_sieve::<#sieved>())&&* } {
                let Self(#(#functions),*) = self;
                return #code;
            }
            records.try_for_each(|(record, meta)| self.push(scratch, marks, record, meta, out))
        }
    })
}

fn changes_type(operation: &Operation) -> bool {
    match operation {
        Operation::Call(stage, _) => !stage.keeps_records,
        other => matches!(other, Operation::Unwrap(_) | Operation::Project(_)),
    }
}

fn fuse(operation: &Operation, mut slot: Slot, keeps_bad_rows: bool) -> Fused {
    let raise = |stage: &str| quote!(.map_err(|bad| bad.raise(#stage, meta.origin))?);
    if let Operation::Call(stage, _) = operation
        && stage.rejects
        && !keeps_bad_rows
    {
        let (raise, rest) = (raise(&format!("`{}`", stage.name)), slot.rest);
        slot.rest = quote!(let record = record #raise; #rest);
    }
    let Slot {
        function,
        input,
        output,
        rest,
        ..
    } = &slot;
    let reads_time = quote!(ReadTime<#input>);
    match operation {
        Operation::Call(stage, _) => (stage.fuse)(&slot),
        Operation::Project(_) => (MAP.fuse)(&slot),
        Operation::Unwrap(stage) => {
            let raise = raise(stage);
            Fused::new(
                quote!(Fn(#input) -> Result<#output, Reject>),
                quote!(let record = #function(record) #raise; #rest),
            )
        }
        Operation::Stamp { .. } if keeps_bad_rows => Fused::new(
            reads_time,
            quote! {
                match #function.stamp(&record, meta) {
                    Ok(meta) => {
                        let record = Ok(record);
                        #rest
                        marks.after(meta, out)?;
                    }
                    Err(bad) => out.record(Err(bad), meta)?,
                }
            },
        ),
        Operation::Stamp { .. } | Operation::ImpliedStamp { .. } => {
            let (stamp, raise) = match operation {
                Operation::Stamp { .. } => (quote!(stamp(&record, meta)), raise("`event_time`")),
                _ => (
                    quote!(stamp_unless_timed(&record, meta, marks)),
                    raise("an `event_time` stage"),
                ),
            };
            Fused::new(
                reads_time,
                quote!(let meta = #function.#stamp #raise; #rest marks.after(meta, out)?;),
            )
        }
        Operation::Tee => Fused::new(
            quote!(Fn(&#input) -> #input),
            quote!(out.record(Err(#function(&record)), meta)?; let record = Ok(record); #rest),
        ),
        Operation::Divert(_) => Fused::new(
            quote!(Fn(&#input) -> bool),
            quote!(let record = if #function(&record) { Err(record) } else { Ok(record) }; #rest),
        ),
    }
}

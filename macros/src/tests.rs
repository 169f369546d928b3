use expect_test::expect_file;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;

use crate::emit::Runtime;
use crate::{compile, derive};

fn runtime() -> Runtime {
    Runtime("fuseline".into())
}

/// `UPDATE_EXPECT=1` writes the file anew.
#[test]
fn the_headline_expands_as_the_docs_show() {
    let headline = quote!(source | map | key_by(id) | window(tumbling 5s) | aggregate(Avg));
    let expansion = compile(headline, &runtime());
    let file = syn::parse_quote! {
        //! What `pipeline!(source | map | key_by(id) | window(tumbling 5s) | aggregate(Avg))` expands to.
        fn headline() -> impl TimedPipeline { #expansion }
    };
    expect_file!["../../docs/expansion.rs"].assert_eq(&prettyplease::unparse(&file));
}

/// An editor completes a name only where the expansion has it, as a field of a typed value.
#[test]
fn a_half_typed_pipeline_still_names_its_fields() {
    for (half_typed, expected) in [
        (quote!(source | key_by(user.)), "record . user ."),
        (quote!(source | key_by()), "| record | & record ."),
        (
            quote!(source | key_by(id) | window(tumbling)),
            "record . id",
        ),
        (quote!(source | filter(|r| r.) | key_by), "| r | r ."),
        (quote!(source | event_time(t) | windo), "record . t"),
        (quote!(source | tee(map(|r| r.v))), "| r | r . v"),
        (
            quote!(source | key_by(id) | join(other | key_by(i))),
            "record . i",
        ),
        (quote!(source | union(other | key_by(na))), "record . na"),
    ] {
        let expansion = compile(half_typed, &runtime()).to_string();
        assert!(
            expansion.contains("compile_error") && expansion.contains(expected),
            "{expansion}"
        );
    }
}

/// An editor expands it once more with a name typed in, and looks at the same place in both.
#[test]
fn an_empty_key_expands_as_a_named_one_up_to_the_name() {
    let [empty, named] = [quote!(), quote!(typed_here)].map(|name| {
        let pipeline = quote!(source | key_by(#name) | sum(vc) | write_csv("out.csv"));
        compile(pipeline, &runtime()).to_string()
    });
    let before = named.split_once("record . typed_here").unwrap().0;
    assert!(empty.starts_with(&format!("{before}record .")), "{empty}");
}

fn well_formed() -> Vec<TokenStream> {
    vec![
        quote!(< source | map | key_by(id) | window(tumbling 5s) | aggregate(Avg) >),
        quote! {
            read_csv::<(A, B)>("a") | on_error(map(f) | print)
            | event_time(a.0.1 in "Asia/Tokyo", max_delay 1h30m, max_jump {d}, idle 1.5s) | on_error(skip)
            | key_by(a, 1) | window(sliding 1h every 5m, offset -8h) | on_late(write_jsonl("b"))
            | allowed_lateness(1s) | trigger(every 1s, purge) | evict(older 2s)
            | aggregate(n: Count, q: Quantile(a, 0.5), top: TopN(|r| &r.a, 3), |k, w, v, out| f(v))
            | write_csv("c").verbatim()
        },
        quote! {
            0..9 | try_map(|r| { if r.a { return Err(e.into()); } Ok(r?) }) | flat_map(move |r: u8, out| out.emit(r)) | project(2, 0) | take(n)
            | tee(sort_by_time | on_late(drop) | sink(s)) | divert(|r| true, for_each(g)) | processing_time
            | key_by({f}, ttl 1d) | process(|_, s: &mut S, r, c| (), on_timer |k, s, t, c| ())
            | window_all(count 3, timeout 5s) | aggregate(Stats { a: Sum(a), b: {mine()} })
        },
        quote! {
            a | union(pipeline!(b | filter)) | key_by(id) | join(c | key_by(|r| r.id), between -1m..=5m)
            | key_by(0) | co_group(d | key_by(1), session |r| gap, |k, w, l, r, out| ())
            | key_by(0) | outer_join(tumbling 1mo, zone {zone})
            | key_by(0) | window(count 9 every 3) | max_by(a) | window_all(global) | trigger({t}) | sum(1)
        },
    ]
}

fn flatten(tokens: TokenStream, into: &mut Vec<TokenTree>) {
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            flatten(group.stream(), into);
        }
        into.push(token);
    }
}

/// Drops, doubles or replaces about one token in `odds`.
fn mangle(
    tokens: TokenStream,
    spare: &[TokenTree],
    odds: usize,
    random: &mut fastrand::Rng,
) -> TokenStream {
    let mut mangled = TokenStream::new();
    for mut token in tokens {
        if let TokenTree::Group(group) = &token {
            token = Group::new(
                group.delimiter(),
                mangle(group.stream(), spare, odds, random),
            )
            .into();
        }
        let other = spare[random.usize(..spare.len())].clone();
        mangled.extend(match random.usize(..4 * odds) {
            0 => vec![],
            1 => vec![token.clone(), token],
            2 => vec![other],
            3 => vec![token, other],
            _ => vec![token],
        });
    }
    mangled
}

#[test]
fn mangled_input_never_panics() {
    let odd = quote!(99999999999999999999999999999999999999999d 0.0000000000000000000000000000000000000000001s 1e9 0x1f 1. 0mo 0 r#type _ 'a' 'a b"" é :: #);
    let record = quote!(
        struct R<T> {
            #[event(time in ms, value)]
            a: T,
            #[event(time in "UTC")]
            b: (u8, u8),
        }
    );
    let (pipelines, mut spare) = (well_formed(), Vec::new());
    for pipeline in &pipelines {
        let expansion = compile(pipeline.clone(), &runtime());
        assert!(
            !expansion.to_string().contains("compile_error"),
            "{expansion}"
        );
        syn::parse2::<syn::Expr>(expansion).unwrap();
    }
    flatten(quote!(#(#pipelines)* #odd), &mut spare);
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..2_000 {
        let odds = random.usize(3..80);
        compile(
            mangle(
                pipelines[round % pipelines.len()].clone(),
                &spare,
                odds,
                &mut random,
            ),
            &runtime(),
        );
        if let Ok(record) = syn::parse2(mangle(record.clone(), &spare, 20, &mut random)) {
            derive::expand(&record, &runtime());
        }
    }
}

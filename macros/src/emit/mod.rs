//! From a [`Plan`] to Rust: wiring, and the fused bodies.
//!
//! Each node becomes statements that shadow the same few variables:
//!
//! | variable | holds |
//! | --- | --- |
//! | `pipeline` | the stages so far |
//! | `ty` | a witness of the type of their records, which gives closures their signatures |
//! | `time` | a witness of whether the records have time, and whether it may move |
//! | `keying` | between `key_by` and its keyed stage, the key's selector and its witnesses |

/// As `quote!`, for code that the user's token at `span` is to blame for. Its variables are hidden
/// from the user's code.
macro_rules! at {
    ($span:expr => $($tokens:tt)*) => {{
        let span = proc_macro2::Span::mixed_site().located_at($span);
        quote::quote_spanned!(span=> $($tokens)*)
    }};
}

mod body;
mod function;
mod keyed;
mod reducer;
mod time;
mod window;

pub use time::conversion;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Ident};

use crate::ast::{Count, Merge, Sink};
use crate::plan::{Line, Node, Plan};

/// The name under which the user depends on `fuseline`.
pub struct Runtime(pub String);

impl Runtime {
    pub fn locate() -> Self {
        match crate_name("fuseline") {
            Ok(FoundCrate::Name(name)) => Self(name),
            // The runtime knows itself by its own name, as its doctests do.
            Ok(FoundCrate::Itself) | Err(_) => Self("fuseline".into()),
        }
    }

    pub fn path(&self, span: Span) -> TokenStream {
        let name = hidden(&self.0, span);
        at!(span=> ::#name)
    }
}

/// With `errors`, the value has the type that rustc gives to mistakes, and of which it says no more.
pub fn emit(plan: Option<&Plan>, errors: &[Error], runtime: &Runtime) -> TokenStream {
    let mut emitter = Emitter {
        runtime,
        operands: Vec::new(),
    };
    let statements = plan.map(|plan| emitter.plan(plan));
    let errors = Vec::from_iter(errors.iter().map(Error::to_compile_error));
    let span = Span::call_site();
    let value = match errors.split_last() {
        Some((last, others)) => quote!(#(#others)* (#last)),
        None if plan.is_some_and(|plan| plan.line.sink.is_some()) => at!(span=> pipeline),
        None => at!(span=> time.mark(pipeline)),
    };
    let (names, operands): (Vec<_>, Vec<_>) = emitter.operands.into_iter().unzip();
    let fuseline = runtime.path(span);
    at! {span=>
        match (#(#operands,)*) {
            (#(#names,)*) => {
                use #fuseline::__private as __fuseline;
                #statements
                #value
            }
        }
    }
}

struct Emitter<'a> {
    runtime: &'a Runtime,
    /// The sources and sinks. They are evaluated in a `match`, where their temporaries live until
    /// the end of the user's statement.
    operands: Vec<(Ident, TokenStream)>,
}

/// A name, as `at!` would write it.
fn hidden(name: &str, span: Span) -> Ident {
    Ident::new(name, Span::mixed_site().located_at(span))
}

/// A variable that the user's code cannot see.
fn variable(name: &str, index: usize, span: Span) -> Ident {
    hidden(&format!("{name}_{index}"), span)
}

/// Adds the variable `stage` to the pipeline.
fn append(span: Span) -> TokenStream {
    at!(span=> let (pipeline, ty) = __fuseline::need::Stage::check(ty.with(&stage)).then(pipeline, stage);)
}

/// Refuses records that cannot cross threads.
fn require_send(span: Span) -> TokenStream {
    at!(span=> let ty = __fuseline::need::Sendable::check(ty).pass(ty);)
}

fn count(count: &Count, span: Span) -> TokenStream {
    match count {
        Count::Literal(count) => at!(span=> #count),
        Count::Dynamic(count) => {
            let tokens = &count.tokens;
            at!(count.span=> __fuseline::count(#tokens))
        }
    }
}

impl Emitter<'_> {
    fn operand(&mut self, name: &str, value: TokenStream, span: Span) -> Ident {
        let name = variable(name, self.operands.len(), span);
        self.operands.push((name.clone(), value));
        name
    }

    fn plan(&mut self, Plan { head, line }: &Plan) -> TokenStream {
        let source = self.operand("source", head.tokens.clone(), head.span);
        let line = self.line(line);
        at! {head.span=>
            let (pipeline, ty, time) = __fuseline::Ty::of(&#source).head().open(#source);
            #line
        }
    }

    fn line(&mut self, Line { nodes, sink }: &Line) -> TokenStream {
        let mut statements =
            TokenStream::from_iter(nodes.iter().map(|(span, node)| self.node(*span, node)));
        statements.extend(sink.as_ref().map(|(span, sink)| self.sink(*span, sink)));
        statements
    }

    fn node(&mut self, span: Span, node: &Node) -> TokenStream {
        let (send, append) = (require_send(span), append(span));
        match node {
            Node::Fused(body) => body::fused(body, span),
            Node::KeyBy(selector) => keyed::key_by(selector.as_ref(), span),
            Node::Keyed(keyed) => keyed::keyed(keyed, span),
            Node::Split {
                label,
                has_bad_rows,
                branch,
            } => self.split(span, label, *has_bad_rows, branch.as_ref()),
            Node::Union {
                label,
                merge,
                other,
                is_keyed,
            } => self.union(span, label, *merge, other, *is_keyed),
            Node::AbandonedInput(input) => {
                let input = self.plan(input);
                at!(span=> { #input })
            }
            Node::AbandonedBranch(branch) => {
                let branch = self.line(branch);
                at!(span=> { let pipeline = __fuseline::Inlet; #branch })
            }
            Node::MaxJump(limit) => {
                let limit = time::duration(limit);
                at!(span=> #send let stage = __fuseline::MaxJump(#limit); #append)
            }
            Node::ProcessingTime => at! {span=>
                #send
                let (stage, time) = (__fuseline::ProcessingTime, __fuseline::TimeOf::MOVING);
                #append
            },
            Node::Take(Count::Literal(count)) => {
                at!(span=> #send let stage = __fuseline::take(#count); #append)
            }
            Node::Take(Count::Dynamic(count)) => {
                let tokens = &count.tokens;
                let take = at!(count.span=> __fuseline::take(#tokens));
                at!(span=> #send let stage = #take; #append)
            }
            Node::SortByTime(late, on_late) => {
                let (late, moving) = (
                    keyed::late(*late, span),
                    time::require_moving(on_late.as_ref()),
                );
                at!(span=> #send #moving let stage = __fuseline::SortByTime(#late); #append)
            }
        }
    }

    fn split(
        &mut self,
        span: Span,
        label: &str,
        has_bad_rows: bool,
        branch: Option<&Line>,
    ) -> TokenStream {
        let (sidetrack, inlet) = if has_bad_rows {
            (
                at!(span=> BadRows),
                at!(span=> __fuseline::need::BadRows::check(ty).pass(ty).bad_rows()),
            )
        } else {
            (
                at!(span=> AsIs),
                at!(span=> __fuseline::need::Sendable::check(ty.sidetracked()).pass(ty).sidetracked()),
            )
        };
        let line = match branch {
            Some(branch) => self.line(branch),
            None => at!(span=> let pipeline = ty.discard(pipeline);),
        };
        let append = append(span);
        at! {span=>
            let branch = {
                let (pipeline, ty) = (__fuseline::Inlet, #inlet);
                #line
                pipeline
            };
            let stage = __fuseline::Split { branch, sidetrack: __fuseline::#sidetrack, label: #label };
            #append
        }
    }

    fn union(
        &mut self,
        span: Span,
        label: &str,
        merge: Merge,
        other: &Plan,
        is_keyed: bool,
    ) -> TokenStream {
        let (blame, send) = (other.head.span, require_send(span));
        let (other_send, other) = (require_send(blame), self.plan(other));
        let method = match merge {
            Merge::Union => at!(span=> union),
            Merge::Connect => at!(span=> connect),
        };
        if !is_keyed {
            let same = (merge == Merge::Union).then(
                || at!(blame=> let ty = __fuseline::need::SameRecords::check(ty.and(other_ty)).pass(ty);),
            );
            return at! {span=>
                #send
                let (other, other_ty, other_time) = { #other #other_send (pipeline, ty, time) };
                #same
                let (pipeline, ty) = ty.#method(other_ty, pipeline, other, #label);
                let time = time.merge(other_time);
            };
        }
        let same_keys = at!(blame=> __fuseline::need::SameKey::check(keying.key.and(other_keying.key)).pass(keying));
        let same_records = (merge == Merge::Union).then(|| {
            at!(blame=> let keying = __fuseline::need::SameRecords::check(keying.record.and(other_keying.record)).pass(keying);)
        });
        // The inputs stay apart, as `Either`, until each has been asked for its key.
        at! {span=>
            #send
            let (other, other_ty, other_time, other_keying) = { #other #other_send (pipeline, ty, time, keying) };
            let keying = #same_keys;
            #same_records
            let keying = keying.#method(other_keying);
            let (pipeline, ty) = ty.connect(other_ty, pipeline, other, #label);
            let time = time.merge(other_time);
        }
    }

    fn sink(&mut self, span: Span, sink: &Sink) -> TokenStream {
        let end = match sink {
            Sink::Provided(call, need) => {
                let (fuseline, call) = (self.runtime.path(span), &call.tokens);
                let sink = self.operand("sink", at!(span=> #fuseline::sink::#call), span);
                let need = need.iter().map(|need| hidden(need, span));
                at!(span=> { #(let ty = __fuseline::need::#need::check(ty).pass(ty);)* ty.with(&#sink).end(#sink) })
            }
            Sink::Print => {
                let fuseline = self.runtime.path(span);
                at!(span=> {
                    let show = ty.printer();
                    #fuseline::sink::print(__fuseline::need::Printable::check(ty.with(&show)).pass(show))
                })
            }
            Sink::Custom(value) => {
                let sink = self.operand("sink", value.tokens.clone(), value.span);
                at!(value.span=> __fuseline::ToSink::new(__fuseline::need::Sink::check(ty.with(&#sink)).pass(#sink)))
            }
            Sink::ForEach(each) => {
                let each = function::mutable_closure(each);
                at!(span=> ty.for_each(#each))
            }
        };
        let send = require_send(span);
        at! {span=>
            #send
            let end = #end;
            let pipeline = __fuseline::need::End::check(ty.with(&end)).pass(__fuseline::Runnable::new(pipeline, end));
        }
    }
}

//! What `.explain()` gives.

use std::fmt::{self, Write};

/// How a pipeline will run, and why. It prints as text, and [`mermaid`](Self::mermaid) draws it.
///
/// ```
/// # use fuseline::prelude::*;
/// let plan = pipeline!([("a", 1)] | key_by(0) | aggregate(Sum(1))).explain();
/// assert!(plan.to_string().contains("one accumulator per key"));
/// assert!(plan.mermaid().starts_with("flowchart TD"));
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Plan {
    nodes: Vec<Node>,
}

#[derive(Clone, PartialEq, Eq)]
struct Node {
    title: String,
    inputs: Vec<usize>,
    notes: Vec<String>,
}

/// A step of a [`Plan`].
#[derive(Clone, Copy)]
pub struct Step(usize);

impl Plan {
    pub(crate) fn add(
        &mut self,
        title: impl Into<String>,
        inputs: impl IntoIterator<Item = Step>,
        notes: impl IntoIterator<Item = String>,
    ) -> Step {
        let inputs = inputs.into_iter().map(|Step(index)| index).collect();
        self.nodes.push(Node {
            title: title.into(),
            inputs,
            notes: notes.into_iter().collect(),
        });
        Step(self.nodes.len() - 1)
    }

    /// The plan as a Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        let mut chart = String::from("flowchart TD\n");
        for (index, node) in self.nodes.iter().enumerate() {
            let notes: String = node
                .notes
                .iter()
                .map(|note| format!("<br>{}", Escaped(note)))
                .collect();
            let _ = writeln!(
                chart,
                "    s{index}[\"<b>{}</b>{notes}\"]",
                Escaped(&node.title)
            );
            for input in &node.inputs {
                let _ = writeln!(chart, "    s{input} --> s{index}");
            }
        }
        chart
    }
}

/// Text that Mermaid cannot take for markup.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            _ if c.is_alphanumeric() || " ,.()/".contains(c) => f.write_char(c),
            _ => write!(f, "#{};", u32::from(c)),
        })
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, node) in self.nodes.iter().enumerate() {
            write!(f, "{}. {}", index + 1, node.title)?;
            if node.inputs.iter().any(|input| input + 1 != index) {
                let inputs: Vec<_> = node
                    .inputs
                    .iter()
                    .map(|input| (input + 1).to_string())
                    .collect();
                write!(f, "  (after {})", inputs.join(" and "))?;
            }
            writeln!(f)?;
            node.notes
                .iter()
                .try_for_each(|note| writeln!(f, "     - {note}"))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

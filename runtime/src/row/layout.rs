//! Which column each part of a record goes to.
//!
//! Serde shows only values, so the columns are learnt from records. Structs and tuples are spread
//! to any depth, and so is a map or list that is the whole record. What has no fixed columns (a
//! list, a map or an enum with data) is one cell of JSON.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use serde::Serialize;
use serde::ser::Error as _;

use super::Cell;
use super::open::{Group, Name, Stop, Visit, open};
use crate::{Error, ErrorKind};

/// The columns of a type of record.
#[derive(Clone, Default)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Layout {
    root: Node,
    /// How many nodes there are besides the root.
    nodes: usize,
}

#[derive(Clone, Default)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
struct Node {
    /// Empty for a member of a tuple.
    name: Cow<'static, str>,
    id: usize,
    shape: Shape,
    members: Vec<Node>,
    columns: Range<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
enum Shape {
    /// It has only been `None`.
    #[default]
    Unknown,
    Cell,
    Group(Group),
}

impl Layout {
    /// Adds the columns that `record` shows. That can renumber the others.
    pub(crate) fn learn(&mut self, record: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        Learn::node(&mut self.root, true, &mut self.nodes, record).map_err(unwritable)?;
        self.root.number(0);
        Ok(())
    }

    /// Whether no later record can have other columns.
    pub(crate) fn is_certain(&self) -> bool {
        self.root.is_certain()
    }

    /// The largest id, and how many columns there are. One of them changes whenever the ids do.
    #[cfg(feature = "parquet")]
    pub(crate) fn size(&self) -> (usize, usize) {
        (self.nodes, self.root.columns.end)
    }

    /// For each column, a number that stays the same while others are learnt.
    pub(crate) fn ids(&self) -> Vec<usize> {
        self.leaves().iter().map(|leaf| leaf.id).collect()
    }

    /// `outer_inner` for a nested field, and `f0`, `f1` for a tuple. A struct in a tuple goes by
    /// its fields' own names, unless two columns would then be called the same.
    pub(crate) fn names(&self) -> Vec<String> {
        let leaves = self.leaves();
        let is_clear = leaves
            .iter()
            .map(|leaf| &leaf.short)
            .collect::<HashSet<_>>()
            .len()
            == leaves.len();
        let names = leaves
            .into_iter()
            .map(|leaf| if is_clear { leaf.short } else { leaf.long });
        names
            .map(|name| {
                if name.is_empty() {
                    "value".into()
                } else {
                    name
                }
            })
            .collect()
    }

    fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.root
            .add_leaves(String::new(), String::new(), &mut leaves);
        leaves
    }

    /// Gives `put` the cells of `record` with their columns. They come in order and without gaps,
    /// unless the record is a map or list.
    #[inline]
    pub(crate) fn flatten(
        &self,
        record: &(impl Serialize + ?Sized),
        put: &mut impl Put,
    ) -> Result<(), Error> {
        Flatten::node(&self.root, put, record).map_err(unwritable)
    }
}

/// Takes the cells of a row. It is inlined where a cell's type is known, which a closure is not.
pub(crate) trait Put {
    fn put(&mut self, column: usize, cell: Cell<'_>);
}

#[cold]
fn unwritable(cause: Stop) -> Error {
    Error::new(
        ErrorKind::Io,
        format_args!("cannot write a result as a row: {cause}"),
    )
}

struct Leaf {
    id: usize,
    short: String,
    long: String,
}

impl Node {
    /// Numbers its columns from `first`, and returns the next.
    fn number(&mut self, first: usize) -> usize {
        if self.shape == Shape::Group(Group::Map) {
            // A hash map's order differs from run to run.
            self.members.sort_by(|a, b| a.name.cmp(&b.name));
        }
        let end = match self.shape {
            Shape::Group(_) => self
                .members
                .iter_mut()
                .fold(first, |next, member| member.number(next)),
            _ => first + 1,
        };
        self.columns = first..end;
        end
    }

    fn is_certain(&self) -> bool {
        match self.shape {
            Shape::Cell => true,
            Shape::Group(Group::Tuple | Group::Struct) => self.members.iter().all(Self::is_certain),
            _ => false,
        }
    }

    fn add_leaves(&self, short: String, long: String, leaves: &mut Vec<Leaf>) {
        let Shape::Group(group) = self.shape else {
            return leaves.push(Leaf {
                id: self.id,
                short,
                long,
            });
        };
        let is_numbered = matches!(group, Group::Tuple | Group::List);
        for (index, member) in self.members.iter().enumerate() {
            let join = |outer: &str| match (outer, is_numbered) {
                ("", true) => format!("f{index}"),
                ("", false) => member.name.to_string(),
                (_, true) => format!("{outer}_{index}"),
                (_, false) => format!("{outer}_{}", member.name),
            };
            let goes_unnamed = is_numbered && member.shape == Shape::Group(Group::Struct);
            member.add_leaves(
                if goes_unnamed {
                    short.clone()
                } else {
                    join(&short)
                },
                join(&long),
                leaves,
            );
        }
    }

    /// The index of the member called `name`, which is most likely `next`.
    #[inline(always)]
    fn find(&self, name: Name<'_>, next: usize) -> Option<usize> {
        let name = match name {
            Name::Index(index) => return (index < self.members.len()).then_some(index),
            Name::Field(name) | Name::Key(name) => name,
        };
        match self.members.get(next) {
            Some(member) if member.name == name => Some(next),
            _ => self.search(name),
        }
    }

    #[inline(never)]
    fn search(&self, name: &str) -> Option<usize> {
        self.members.iter().position(|member| member.name == name)
    }
}

struct Learn<'a> {
    node: &'a mut Node,
    is_root: bool,
    nodes: &'a mut usize,
    next: usize,
}

impl Learn<'_> {
    /// The index of the member called `name`, which may be new.
    fn place_of(&mut self, name: Name<'_>) -> usize {
        let index = self.node.find(name, self.next).unwrap_or_else(|| {
            let name = match name {
                Name::Field(name) => Cow::Borrowed(name),
                Name::Key(name) => Cow::Owned(name.into()),
                Name::Index(_) => Cow::default(),
            };
            *self.nodes += 1;
            self.node.members.push(Node {
                name,
                id: *self.nodes,
                ..Node::default()
            });
            self.node.members.len() - 1
        });
        self.next = index + 1;
        index
    }

    fn node(
        node: &mut Node,
        is_root: bool,
        nodes: &mut usize,
        value: &(impl Serialize + ?Sized),
    ) -> Result<(), Stop> {
        let mut learn = Learn {
            node,
            is_root,
            nodes,
            next: 0,
        };
        match open(value, &mut learn) {
            Err(Stop::Opaque) => learn.cell(Cell::Text("")),
            outcome => outcome,
        }
    }
}

impl Visit for Learn<'_> {
    fn cell(&mut self, cell: Cell<'_>) -> Result<(), Stop> {
        if cell != Cell::Null && self.node.members.is_empty() {
            self.node.shape = Shape::Cell;
        }
        Ok(())
    }

    fn enter(&mut self, group: Group) -> bool {
        match (group, self.node.shape) {
            (Group::Option, _) => return true,
            (Group::Map | Group::List, _) if !self.is_root => return false,
            (_, Shape::Unknown) => self.node.shape = Shape::Group(group),
            _ => {}
        }
        self.node.shape == Shape::Group(group)
    }

    fn member<T: Serialize + ?Sized>(
        &mut self,
        name: Name<'_>,
        value: Option<&T>,
    ) -> Result<(), Stop> {
        let index = self.place_of(name);
        value.map_or(Ok(()), |value| {
            Self::node(&mut self.node.members[index], false, self.nodes, value)
        })
    }
}

struct Flatten<'a, P> {
    node: &'a Node,
    put: &'a mut P,
    next: usize,
}

impl<P: Put> Flatten<'_, P> {
    #[inline(always)]
    fn node(node: &Node, put: &mut P, value: &(impl Serialize + ?Sized)) -> Result<(), Stop> {
        let mut flatten = Flatten { node, put, next: 0 };
        match open(value, &mut flatten) {
            Err(Stop::Opaque) => flatten.json(to_json(value)),
            outcome => outcome,
        }
    }

    #[inline(never)]
    fn cell_for_group(&mut self, is_null: bool) -> Result<(), Stop> {
        if !is_null {
            return Err(misfit(Name::Key(&self.node.name)));
        }
        for column in self.node.columns.clone() {
            self.put.put(column, Cell::Null);
        }
        Ok(())
    }

    #[inline(never)]
    fn json(&mut self, json: serde_json::Result<String>) -> Result<(), Stop> {
        let json = json.map_err(Stop::custom)?;
        self.cell(if json == "null" {
            Cell::Null
        } else {
            Cell::Text(&json)
        })
    }
}

#[cold]
#[inline(never)]
fn to_json(value: &(impl Serialize + ?Sized)) -> serde_json::Result<String> {
    serde_json::to_string(value)
}

impl<P: Put> Visit for Flatten<'_, P> {
    #[inline(always)]
    fn cell(&mut self, cell: Cell<'_>) -> Result<(), Stop> {
        match self.node.shape {
            Shape::Group(_) => return self.cell_for_group(cell == Cell::Null),
            _ => self.put.put(self.node.columns.start, cell),
        }
        Ok(())
    }

    #[inline]
    fn enter(&mut self, group: Group) -> bool {
        group == Group::Option || self.node.shape == Shape::Group(group)
    }

    #[inline(always)]
    fn member<T: Serialize + ?Sized>(
        &mut self,
        name: Name<'_>,
        value: Option<&T>,
    ) -> Result<(), Stop> {
        let index = self
            .node
            .find(name, self.next)
            .ok_or_else(|| misfit(name))?;
        self.next = index + 1;
        let node = &self.node.members[index];
        match value {
            Some(value) => Self::node(node, self.put, value),
            None => Self::node(node, self.put, &None::<()>),
        }
    }
}

#[cold]
fn misfit(name: Name<'_>) -> Stop {
    let name = match name {
        Name::Field(name) | Name::Key(name) => name.into(),
        Name::Index(index) => index.to_string(),
    };
    Stop::custom(format_args!(
        "`{name}` does not fit the columns of the first results; map them all to one struct, or use `write_jsonl`"
    ))
}

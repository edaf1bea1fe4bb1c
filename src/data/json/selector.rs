//! Checks JSON texts and finds the values at a set of paths, in one pass over each.

use bumpalo::Bump;

use super::grammar::{self, Checked, Key};
use super::keys::Keys;
use super::path::{Path, Segment};
use super::{scalar_text, unescape};

/// How many values of array items one selection may hold.
const MOST_ITEM_VALUES: usize = 1 << 17;

/// A value in a text. The default stands for `null`, and for no value.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Found<'t> {
    json: &'t str,
    kind: Kind,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Null,
    /// A string with no escapes.
    Plain,
    /// A number or a boolean.
    Bare,
    Other,
}

impl<'t> Found<'t> {
    /// The value as it is written.
    #[inline]
    pub fn json(self) -> Option<&'t str> {
        (self.kind != Kind::Null).then_some(self.json)
    }

    /// What [`scalar_text`] gives for the value.
    #[inline]
    pub fn scalar_text(self, arena: &'t Bump) -> Result<Option<&'t str>, String> {
        match self.kind {
            Kind::Null => Ok(None),
            Kind::Plain => Ok(Some(&self.json[1..self.json.len() - 1])),
            Kind::Bare => Ok(Some(self.json)),
            Kind::Other => scalar_text(self.json, arena),
        }
    }
}

/// A trie of paths. Each path has a slot: its position in a row of [`Found`] values.
#[derive(Debug, Clone)]
pub(crate) struct Selector {
    root: Node,
    slots: usize,
    /// The slots of each item, if [`add_items`](Self::add_items) was called.
    item_slots: usize,
}

#[derive(Debug, Clone, Default)]
struct Node {
    slot: Option<usize>,
    keys: Keys<Node>,
    /// Ascending.
    indexes: Vec<(usize, Node)>,
    /// What is selected from every item of an array here.
    items: Option<Box<Node>>,
    /// The slots further down, which a repeat of this node's key empties.
    slots_below: Vec<usize>,
    /// Whether `items` is set here or further down.
    leads_to_items: bool,
}

impl Node {
    fn child(&mut self, segment: &Segment) -> &mut Self {
        match segment {
            Segment::Key(key) => self.keys.get_or_insert(key.as_bytes()),
            Segment::Index(index) => {
                let found = self.indexes.binary_search_by_key(index, |(known, _)| *known);
                if let Err(position) = found {
                    self.indexes.insert(position, (*index, Self::default()));
                }
                let (Ok(position) | Err(position)) = found;
                &mut self.indexes[position].1
            }
        }
    }

    /// The node at `path`. `pass` sees each one on the way there.
    fn descend(&mut self, path: &Path, pass: impl Fn(&mut Self)) -> &mut Self {
        path.0.iter().fold(self, |node, segment| {
            pass(node);
            node.child(segment)
        })
    }
}

impl Default for Selector {
    fn default() -> Self {
        Self { root: Node { slot: Some(Self::WHOLE), ..Node::default() }, slots: 1, item_slots: 0 }
    }
}

impl Selector {
    /// The slot of `$`, which every selector has.
    pub const WHOLE: usize = 0;

    /// Selects the value at `path`, and returns its slot.
    pub fn add(&mut self, path: &Path) -> usize {
        let slot = *self.root.descend(path, |_| {}).slot.get_or_insert(self.slots);
        if slot == self.slots {
            self.slots += 1;
            self.root.descend(path, |node| node.slots_below.push(slot));
        }
        slot
    }

    /// Applies `items` to each item of the array at `path`, and returns the array's slot. A
    /// selector can do this for one array.
    pub fn add_items(&mut self, path: &Path, items: Self) -> usize {
        let array = self.root.descend(path, |node| node.leads_to_items = true);
        array.leads_to_items = true;
        array.items = Some(Box::new(items.root));
        self.item_slots = items.slots;
        self.add(path)
    }

    /// A row for each text. One that is blank has no values; nor has one that is not JSON, whose
    /// row and reason go to `refuse`.
    pub fn select<'t>(
        &self,
        texts: &[&'t str],
        mut refuse: impl FnMut(usize, String),
    ) -> Selection<'t> {
        let values = vec![Found::default(); texts.len() * self.slots];
        let mut item_bounds = Vec::with_capacity(texts.len() + 1);
        item_bounds.push(values.len());
        let mut walk = Walk {
            text: "",
            first_item: values.len(),
            most_values: values.len() + MOST_ITEM_VALUES,
            values,
            item_slots: self.item_slots,
            overflowed: false,
            keys: Bump::new(),
        };
        for (row, text) in texts.iter().enumerate() {
            let base = row * self.slots;
            (walk.text, walk.first_item) = (text, walk.values.len());
            let root = |first, at| walk.value(&self.root, base, first, at, 0);
            if let Err(fault) = grammar::document(text.as_bytes(), root)
                && !text.trim_ascii().is_empty()
            {
                walk.values[base..][..self.slots].fill(Found::default());
                walk.values.truncate(walk.first_item);
                refuse(row, fault.explain(text));
            }
            item_bounds.push(walk.values.len());
        }
        let Walk { values, item_slots, overflowed, .. } = walk;
        Selection { values, slots: self.slots, item_slots, item_bounds, overflowed }
    }
}

/// What a [`Selector`] found in a batch of texts.
pub(crate) struct Selection<'t> {
    /// The rows of the texts, then those of their items.
    values: Vec<Found<'t>>,
    slots: usize,
    item_slots: usize,
    /// Where in `values` each text's items start, then where the last one's end.
    item_bounds: Vec<usize>,
    overflowed: bool,
}

impl<'t> Selection<'t> {
    pub fn rows(&self) -> std::slice::ChunksExact<'_, Found<'t>> {
        self.values[..self.item_bounds[0]].chunks_exact(self.slots)
    }

    /// Whether all items are here. Too many are left out, to bound the memory they take.
    pub fn has_all_items(&self) -> bool {
        !self.overflowed
    }

    /// A row for each item of one text's array.
    pub fn items(&self, row: usize) -> std::slice::ChunksExact<'_, Found<'t>> {
        self.values[self.item_bounds[row]..self.item_bounds[row + 1]].chunks_exact(self.item_slots)
    }
}

/// Follows the trie down one text at a time. `base` is where the current row starts in `values`.
struct Walk<'t> {
    text: &'t str,
    values: Vec<Found<'t>>,
    /// Where this text's items start in `values`.
    first_item: usize,
    item_slots: usize,
    most_values: usize,
    overflowed: bool,
    /// Holds a key while it is looked up, if it has escapes.
    keys: Bump,
}

impl Walk<'_> {
    #[inline(always)]
    fn value(&mut self, node: &Node, base: usize, first: u8, at: usize, depth: usize) -> Checked {
        let text = self.text.as_bytes();
        // Of repeated keys the last wins, even if it lacks what an earlier one had.
        for slot in &node.slots_below {
            self.values[base + slot].kind = Kind::Null;
        }
        if node.leads_to_items {
            self.values.truncate(self.first_item);
        }
        let (end, kind) = match first {
            b'"' => match grammar::string(text, at)? {
                (end, false) => (end, Kind::Plain),
                (end, true) => (end, Kind::Other),
            },
            b'{' if !node.keys.is_empty() => (self.object(node, base, at, depth)?, Kind::Other),
            b'[' if node.items.is_some() || !node.indexes.is_empty() => {
                (self.array(node, base, at, depth)?, Kind::Other)
            }
            b'{' | b'[' => (grammar::skip(text, first, at, depth)?, Kind::Other),
            b'n' => (grammar::skip(text, first, at, depth)?, Kind::Null),
            _ => (grammar::skip(text, first, at, depth)?, Kind::Bare),
        };
        if let Some(slot) = node.slot {
            self.values[base + slot] = Found { json: &self.text[at..end], kind };
        }
        Ok(end)
    }

    #[inline(never)]
    fn object(&mut self, node: &Node, base: usize, open: usize, depth: usize) -> Checked {
        let text = self.text.as_bytes();
        grammar::object(
            text,
            open,
            depth,
            #[inline(always)]
            |key, first, at| {
                let child = match key.escaped {
                    false => node.keys.get(&text[key.start..key.end]),
                    true => self.child_by_escaped_key(node, key),
                };
                match child {
                    Some(child) => self.value(child, base, first, at, depth + 1),
                    None => grammar::skip(text, first, at, depth + 1),
                }
            },
        )
    }

    #[inline(never)]
    fn child_by_escaped_key<'n>(&mut self, node: &'n Node, key: Key) -> Option<&'n Node> {
        self.keys.reset();
        node.keys.get(unescape(&self.text[key.start..key.end], &self.keys).ok()?.as_bytes())
    }

    #[inline(never)]
    fn array(&mut self, node: &Node, base: usize, open: usize, depth: usize) -> Checked {
        let text = self.text.as_bytes();
        let (mut indexes, mut index) = (node.indexes.iter().peekable(), 0);
        grammar::array(text, open, depth, |first, at| {
            let indexed = indexes.next_if(|(wanted, _)| *wanted == index);
            let indexed = indexed.map(|(_, child)| (child, base));
            let item = node.items.as_deref().and_then(|child| Some((child, self.new_item()?)));
            index += 1;
            if let (Some((child, base)), Some(_)) = (indexed, item) {
                self.value(child, base, first, at, depth + 1)?;
            }
            match item.or(indexed) {
                Some((child, base)) => self.value(child, base, first, at, depth + 1),
                None => grammar::skip(text, first, at, depth + 1),
            }
        })
    }

    /// Adds a row for an item if there is room, and returns where it starts.
    #[inline(always)]
    fn new_item(&mut self) -> Option<usize> {
        let base = self.values.len();
        if base >= self.most_values {
            self.overflowed = true;
            return None;
        }
        self.values.resize(base + self.item_slots, Found::default());
        Some(base)
    }
}

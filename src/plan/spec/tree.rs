//! A job file and its imports as a tree of nodes, with aliases expanded and every scalar as it was typed.

use std::ops::Range;

use crate::bind::Place;

/// A [`Place`] is an index into it. The job's root is first, and each import has a root of its own. The
/// values of a map have ascending places.
#[derive(Debug, Default)]
pub(crate) struct YamlTree {
    nodes: Vec<YamlNode>,
    /// Whether the first file is a library too, as all the others are.
    pub(super) is_library: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct YamlNode {
    pub content: Content,
    /// A root is its own parent.
    pub parent: Place,
    /// The key whose value it is.
    pub key: Option<Place>,
    /// Its byte range in the source. An alias has its anchor's range.
    pub span: Range<usize>,
    /// The index of the file in which it is written. The job's own is 0.
    pub file: usize,
    /// The name after each `use` that brought it here, innermost first. Its children do not repeat them.
    pub used_at: Vec<Place>,
    /// How many bytes at the start of its text are not in the source: the folder of an imported path.
    pub prefix_bytes: usize,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    /// Nothing was written where a value belongs.
    Empty,
    Scalar {
        text: String,
        /// Whether it has neither quotes nor a block indicator.
        plain: bool,
    },
    List(Vec<Place>),
    Map(Vec<(Place, Place)>),
    /// A node whose error has already been reported.
    Invalid,
}

impl Content {
    /// A list's items, or a map's keys and values.
    fn children_mut(&mut self) -> Vec<&mut Place> {
        match self {
            Self::List(items) => items.iter_mut().collect(),
            Self::Map(entries) => {
                entries.iter_mut().flat_map(|(key, value)| [key, value]).collect()
            }
            Self::Empty | Self::Scalar { .. } | Self::Invalid => Vec::new(),
        }
    }
}

impl YamlTree {
    pub const ROOT: Place = Place(0);

    pub(super) fn push(&mut self, content: Content, parent: Place, key: Option<Place>) -> Place {
        let (span, used_at) = (0..0, Vec::new());
        self.push_node(YamlNode { content, parent, key, span, file: 0, used_at, prefix_bytes: 0 })
    }

    pub(super) fn push_node(&mut self, node: YamlNode) -> Place {
        self.nodes.push(node);
        Place(self.nodes.len() as u32 - 1)
    }

    /// Adds the tree of another file, and returns its root. Each of its places grows by that much.
    pub(super) fn append(&mut self, other: Self, file: usize) -> Place {
        let root = Place(self.nodes.len() as u32);
        for mut node in other.nodes {
            let places = node.content.children_mut().into_iter();
            places.chain([&mut node.parent]).chain(&mut node.key).for_each(|it| it.0 += root.0);
            self.nodes.push(YamlNode { file, ..node });
        }
        root
    }

    /// Gives a node the highest place, and returns it. The caller puts that into the node's parent.
    pub(super) fn move_to_end(&mut self, place: Place) -> Place {
        let mut node = self.node(place).clone();
        self.node_mut(place).content = Content::Invalid;
        let moved = Place(self.nodes.len() as u32);
        for child in node.content.children_mut() {
            self.node_mut(*child).parent = moved;
        }
        self.push_node(node)
    }

    pub(super) fn node_mut(&mut self, place: Place) -> &mut YamlNode {
        &mut self.nodes[place.0 as usize]
    }

    pub fn node(&self, place: Place) -> &YamlNode {
        &self.nodes[place.0 as usize]
    }

    pub fn content(&self, place: Place) -> &Content {
        &self.node(place).content
    }

    pub fn places(&self) -> impl DoubleEndedIterator<Item = Place> + use<> {
        (0..self.nodes.len() as u32).map(Place)
    }

    pub fn text(&self, place: Place) -> Option<&str> {
        match self.content(place) {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// A map's keys and values; none for any other node.
    pub fn entries(&self, place: Place) -> &[(Place, Place)] {
        match self.content(place) {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items; none for any other node.
    pub fn items(&self, place: Place) -> &[Place] {
        match self.content(place) {
            Content::List(items) => items,
            _ => &[],
        }
    }

    /// The items of a list, or else the node itself, as a `List` reads it.
    pub fn one_or_more(&self, place: Place) -> Vec<Place> {
        match self.content(place) {
            Content::List(items) => items.clone(),
            _ => vec![place],
        }
    }

    /// The value of a map's key.
    pub fn get(&self, map: Place, name: &str) -> Option<Place> {
        let entry = self.entries(map).iter().find(|(key, _)| self.text(*key) == Some(name));
        entry.map(|(_, value)| *value)
    }

    pub fn is_root(&self, place: Place) -> bool {
        self.node(place).parent == place
    }

    /// Whether the node is the value of an entry of `define`.
    pub fn is_definition(&self, place: Place) -> bool {
        let section = self.node(place).parent;
        self.node(place).key.is_some()
            && self.key_name(section) == Some("define")
            && self.is_root(self.node(section).parent)
    }

    /// The node itself, its parent, and so on up to the root.
    pub fn ancestors(&self, place: Place) -> impl Iterator<Item = Place> {
        let parent = |&place: &Place| (!self.is_root(place)).then(|| self.node(place).parent);
        std::iter::successors(Some(place), parent)
    }

    /// The name of the key whose value the node is.
    pub fn key_name(&self, place: Place) -> Option<&str> {
        self.text(self.node(place).key?)
    }

    /// How a message refers to the node: "`into`", "an item of `map`", "the job" or "the library".
    pub fn describe(&self, place: Place) -> String {
        let owner = self.ancestors(place).find_map(|place| self.key_name(place));
        match (self.key_name(place), owner) {
            (Some(name), _) => format!("`{name}`"),
            (None, Some(owner)) => format!("an item of `{owner}`"),
            (None, None) if self.is_library || self.node(place).file > 0 => {
                "the library".to_owned()
            }
            (None, None) => "the job".to_owned(),
        }
    }
}

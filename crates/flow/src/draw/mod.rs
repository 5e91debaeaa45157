//! Pictures of any graph, as DOT or as SVG. The SVG is laid out here, so it needs no Graphviz.
//!
//! ```
//! use passwright_flow::draw::Diagram;
//! use passwright_flow::{Cycles, Graph};
//! # struct Cfg(Vec<Vec<usize>>);
//! # impl Graph for Cfg {
//! #     type Node = usize;
//! #     fn node_bound(&self) -> usize { self.0.len() }
//! #     fn entry(&self) -> usize { 0 }
//! #     fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
//! #         self.0[node].iter().copied()
//! #     }
//! # }
//!
//! let cfg = Cfg(vec![vec![1], vec![1, 2], vec![]]);
//! let mut diagram = Diagram::new(&cfg, "count", |node| format!("block {node}"));
//! for cycle in Cycles::new(&cfg).iter() {
//!     diagram.add_group("loop", cycle.depth(), cycle.own_nodes());
//! }
//! diagram.note(1, "i += 1");
//! assert!(diagram.dot().to_string().contains("b1 -> b1"));
//! assert!(diagram.svg()?.to_string().contains(">i += 1</text>"));
//! # Ok::<(), passwright_flow::draw::TooLarge>(())
//! ```

mod dot;
mod layout;
mod svg;

use alloc::string::String;
use alloc::{vec, vec::Vec};
use core::fmt::{self, Display};
use core::marker::PhantomData;

use crate::graph::edges_from;
use crate::{Dominators, Graph, Node};
pub use svg::{Svg, TooLarge};

/// Longer lines are cut in the middle, where mangled names are most alike.
const LONGEST_LINE: usize = 60;

/// The fill and the outline of a box, by depth.
const GROUP_COLOURS: [(&str, &str); 4] = [
    ("#e8f1fb", "#4a7fb5"),
    ("#e9f6e7", "#55934b"),
    ("#fdf3df", "#b98a24"),
    ("#f4eaf7", "#9261a3"),
];

/// What to draw: nodes with lines of text, edges, and nested boxes around nodes.
///
/// All text is escaped, a control character is replaced, and a line of over 60 characters is cut.
#[derive(Clone, Debug)]
pub struct Diagram<N> {
    scene: Scene,
    node: PhantomData<N>,
}

/// A diagram whose nodes are indices.
#[derive(Clone, Debug)]
struct Scene {
    title: String,
    /// By block: its name, then any notes. One that is not drawn has none.
    lines: Vec<Vec<String>>,
    /// The blocks to draw. An edge to an earlier one goes up.
    order: Vec<usize>,
    edges: Vec<(usize, usize)>,
    /// In preorder. The first is the whole picture, and has no box.
    groups: Vec<Group>,
    /// By block: the innermost group.
    group_of: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
struct Group {
    title: String,
    depth: usize,
    parent: usize,
}

impl Group {
    fn colours(&self) -> (&'static str, &'static str) {
        GROUP_COLOURS[(self.depth - 1) % GROUP_COLOURS.len()]
    }
}

impl<N: Node> Diagram<N> {
    /// All nodes and edges of `graph`. Control flows down, and only back edges go up.
    pub fn new<L: Display>(
        graph: &impl Graph<Node = N>,
        title: &str,
        name: impl FnMut(N) -> L,
    ) -> Self {
        let mut order: Vec<_> = graph.nodes().collect();
        if !order.is_empty() {
            let dominators = Dominators::new(graph);
            order.retain(|&node| !dominators.is_reachable(node));
            order.extend(dominators.reverse_postorder());
        }
        Self::from_edges(order, edges_from(graph, graph.nodes()), title, name)
    }

    /// These `nodes`, and those of the `edges` that join two of them, such as a dominator tree's.
    /// An edge to an earlier node goes up.
    pub fn from_edges<L: Display>(
        nodes: impl IntoIterator<Item = N>,
        edges: impl IntoIterator<Item = (N, N)>,
        title: &str,
        mut name: impl FnMut(N) -> L,
    ) -> Self {
        let (mut lines, mut order) = (Vec::<Vec<String>>::new(), Vec::new());
        for node in nodes {
            lines.resize(lines.len().max(node.index() + 1), Vec::new());
            if lines[node.index()].is_empty() {
                lines[node.index()].push(one_line(&alloc::format!("{}", name(node))));
                order.push(node.index());
            }
        }
        let is_drawn = |block: usize| lines.get(block).is_some_and(|own| !own.is_empty());
        let edges = edges.into_iter().map(|(from, to)| (from.index(), to.index()));
        let mut edges: Vec<_> =
            edges.filter(|&(from, to)| is_drawn(from) && is_drawn(to)).collect();
        edges.sort_unstable();
        edges.dedup();
        let (title, groups, group_of) =
            (one_line(title), vec![Group::default()], vec![0; lines.len()]);
        Self { scene: Scene { title, lines, order, edges, groups, group_of }, node: PhantomData }
    }

    /// Adds a line under the name of `node`, if that is drawn.
    pub fn note(&mut self, node: N, line: &str) {
        if let Some(lines) = self.scene.lines.get_mut(node.index()).filter(|it| !it.is_empty()) {
            lines.push(one_line(line));
        }
    }

    /// Adds a box around `nodes`, and around the deeper boxes that are added next. So boxes come
    /// in preorder, as loops and regions do.
    ///
    /// # Panics
    ///
    /// Unless `depth` is at least 1, and at most one more than that of the box before.
    pub fn add_group(&mut self, title: &str, depth: usize, nodes: &[N]) {
        let Scene { groups, group_of, .. } = &mut self.scene;
        let mut parent = groups.len() - 1;
        assert!((1..=groups[parent].depth + 1).contains(&depth), "boxes must come in preorder");
        while groups[parent].depth >= depth {
            parent = groups[parent].parent;
        }
        for node in nodes {
            if let Some(group) = group_of.get_mut(node.index()) {
                *group = groups.len();
            }
        }
        groups.push(Group { title: one_line(title), depth, parent });
    }

    /// The diagram in Graphviz's language.
    pub fn dot(&self) -> impl Display + '_ {
        fmt::from_fn(|out| self.scene.write_dot(out))
    }

    /// The diagram, laid out.
    pub fn svg(&self) -> Result<Svg, TooLarge> {
        Svg::new(&self.scene)
    }
}

/// `text` without control characters, and no longer than [`LONGEST_LINE`].
fn one_line(text: &str) -> String {
    let safe = |letter: char| match letter {
        '\t' => ' ',
        _ if letter.is_control() => char::REPLACEMENT_CHARACTER,
        _ => letter,
    };
    let mut chars: Vec<char> = text.chars().map(safe).collect();
    if chars.len() > LONGEST_LINE {
        let end = LONGEST_LINE / 3;
        chars.splice(LONGEST_LINE - end - 1..chars.len() - end, ['…']);
    }
    chars.into_iter().collect()
}

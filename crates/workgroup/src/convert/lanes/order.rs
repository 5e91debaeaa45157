//! The order in which a vector of work-items runs the blocks of a body.
//!
//! It is topological, so that lanes which have parted meet again in the first block that they share.
//! It is also the preorder of a tree: the dominator tree, in which a block after a loop hangs from
//! the loop's preheader. So a loop is one subtree, and if no lane enters a block, its whole subtree
//! can be skipped. Moll and Hack call such an order dominance-compact and loop-compact.

use cranelift_entity::SecondaryMap;
use passwright_ir::{Block, Function};

use super::Refusal;

/// The most conditions and loops around one block. Emitting recurses through those.
const DEEPEST: u32 = 100;

#[derive(Clone, Default)]
pub(super) struct Node {
    pub position: usize,
    /// The position after its subtree.
    pub end: usize,
    pub parent: Option<Block>,
    pub children: Vec<Block>,
    /// Whether lanes come to it only straight from its parent, or round its loop.
    pub is_direct: bool,
    pub is_header: bool,
    /// Whether an edge from its parent, or from a block in between, leads past it.
    pub may_be_passed: bool,
    /// The position at which all lanes that run it are together again, whichever way they go.
    pub reconverges: usize,
    /// The instructions in its subtree.
    pub size: usize,
}

pub(super) struct Order {
    pub blocks: Vec<Block>,
    nodes: SecondaryMap<Block, Node>,
}

impl std::ops::Index<Block> for Order {
    type Output = Node;

    fn index(&self, block: Block) -> &Node {
        &self.nodes[block]
    }
}

impl Order {
    /// Each loop of `function` has a preheader, one latch, and a block on each edge out of it.
    pub fn new(function: &Function) -> Result<Self, Refusal> {
        let mut order = Self { blocks: Vec::new(), nodes: SecondaryMap::new() };
        order.plant_tree(function);
        let mut pending = vec![function.entry()];
        while let Some(block) = pending.pop() {
            order.nodes[block].position = order.blocks.len();
            order.blocks.push(block);
            pending.extend(order[block].children.iter().rev());
        }
        order.measure(function)?;
        let (mut farthest, mut depths) = (Farthest::default(), SecondaryMap::<Block, u32>::new());
        for &block in &order.blocks {
            let Node { position, parent, is_header, is_direct, end, .. } = order.nodes[block];
            let may_be_passed = farthest.enter(block, parent) > position;
            function.successors(block).for_each(|it| farthest.note(order.nodes[it].position));
            order.nodes[block].may_be_passed = may_be_passed;
            if let Some(parent) = parent {
                let is_arm = is_direct && function.successors(parent).count() > 1;
                let is_nested =
                    is_header || is_arm || may_be_passed || end < order.nodes[parent].end;
                depths[block] = depths[parent] + u32::from(is_nested);
            }
            if depths[block] > DEEPEST {
                return Err(Refusal::TooDeep);
            }
        }
        Ok(order)
    }

    fn plant_tree(&mut self, function: &Function) {
        let (dominators, loops) = (function.dominators(), function.loops());
        loops.iter().for_each(|it| self.nodes[it.header()].is_header = true);
        for &block in dominators.reverse_postorder() {
            let Some(mut parent) = dominators.immediate_dominator(block) else { continue };
            while let Some(left) = loops.innermost(parent).filter(|it| !it.contains(block)) {
                parent = left.preheader().expect("each loop was given a preheader");
            }
            let node = &mut self.nodes[block];
            node.is_direct = node.is_header || function.only_predecessor(block) == Some(parent);
            node.parent = Some(parent);
            // The arms of a branch come before the blocks where they join.
            let at = if node.is_direct { 0 } else { self[parent].children.len() };
            self.nodes[parent].children.insert(at, block);
        }
    }

    /// Finds the post-dominators within one turn of each loop, by the method of Cooper, Harvey and
    /// Kennedy. Lanes that go round a loop meet those that have left it only at its exits.
    fn measure(&mut self, function: &Function) -> Result<(), Refusal> {
        for position in (0..self.blocks.len()).rev() {
            let block = self.blocks[position];
            let mut targets: Vec<Block> = function.successors(block).collect();
            if targets.iter().any(|&it| self[it].position <= position) {
                targets =
                    function.loops().innermost(block).map(|it| it.exits()).unwrap_or_default();
            }
            let meet = |mut a: usize, mut b: usize| {
                while a != b {
                    (a, b) = (self[self.blocks[a.min(b)]].reconverges, a.max(b));
                }
                a
            };
            let is_last =
                position + 1 == self.blocks.len() && function.successors(block).count() == 0;
            let reconverges = targets.iter().map(|&it| self[it].position).reduce(meet);
            let reconverges =
                reconverges.or(is_last.then_some(position)).ok_or(Refusal::Endless)?;
            let children = &self[block].children;
            let end = children.last().map_or(position + 1, |&last| self[last].end);
            let size = function.insts(block).count()
                + children.iter().map(|&it| self[it].size).sum::<usize>();
            let node = &mut self.nodes[block];
            (node.reconverges, node.end, node.size) = (reconverges, end, size);
        }
        Ok(())
    }

    /// `block` and all below it.
    pub fn subtree(&self, block: Block) -> &[Block] {
        &self.blocks[self[block].position..self[block].end]
    }
}

/// While blocks are visited in order, the greatest position that was noted since each one's parent.
#[derive(Default)]
pub(super) struct Farthest(Vec<(Block, usize)>);

impl Farthest {
    /// Goes on to `block`, and gives what was noted from its `parent` on.
    pub fn enter(&mut self, block: Block, parent: Option<Block>) -> usize {
        while let Some((_, noted)) = self.0.pop_if(|top| Some(top.0) != parent) {
            self.note(noted);
        }
        let noted = self.0.last().map_or(0, |top| top.1);
        self.0.push((block, 0));
        noted
    }

    pub fn note(&mut self, position: usize) {
        if let Some((_, noted)) = self.0.last_mut() {
            *noted = position.max(*noted);
        }
    }
}

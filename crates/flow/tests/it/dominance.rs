use passwright_flow::{Dominators, Frontiers, Graph, PostDominators};

use crate::cfg::{Cfg, Set, distinct, for_all_graphs};

/// For each node, the nodes that it dominates or post-dominates.
pub struct Relation(Vec<Set>);

impl Relation {
    pub fn dominance(cfg: &Cfg) -> Self {
        let all = cfg.reachable();
        let below = |a| &all - &cfg.reach(cfg.entry(), |node| node != a);
        Self((0..cfg.node_bound()).map(below).collect())
    }

    pub fn post_dominance(cfg: &Cfg, exits: &[usize]) -> Self {
        let avoids = |a, b| (cfg.reach(b, |n| n != a).iter()).any(|n| exits.contains(n));
        let below = |a| cfg.nodes().filter(|&b| !avoids(a, b)).collect();
        Self((0..cfg.node_bound()).map(below).collect())
    }

    pub fn holds(&self, a: usize, b: usize) -> bool {
        self.0[a].contains(&b)
    }

    pub fn strictly(&self, a: usize, b: usize) -> bool {
        a != b && self.holds(a, b)
    }

    fn deepest(&self, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let candidates = (0..self.0.len()).filter(|&a| wanted(a));
        candidates.min_by_key(|&a| self.0[a].len())
    }

    pub fn parent(&self, b: usize) -> Option<usize> {
        self.deepest(|a| self.strictly(a, b))
    }

    fn common(&self, a: usize, b: usize) -> Option<usize> {
        self.deepest(|c| self.holds(c, a) && self.holds(c, b))
    }

    fn children(&self, cfg: &Cfg, a: Option<usize>) -> Set {
        cfg.nodes().filter(|&b| self.parent(b) == a).collect()
    }

    fn frontier(&self, edges: &[(usize, usize)], a: usize) -> Set {
        let leaves = |&&(from, to): &&_| self.holds(a, from) && !self.strictly(a, to);
        edges.iter().filter(leaves).map(|&(_, to)| to).collect()
    }
}

#[test]
fn dominators_match_their_definition() {
    for_all_graphs(|cfg| {
        let (tree, naive) = (Dominators::new(cfg), Relation::dominance(cfg));
        let reachable = cfg.reachable();
        for a in cfg.nodes() {
            assert_eq!(tree.is_reachable(a), reachable.contains(&a));
            assert_eq!(tree.immediate_dominator(a), naive.parent(a));
            assert_eq!(distinct(tree.children(a)), naive.children(cfg, Some(a)));
            assert_eq!(distinct(tree.subtree(a).to_vec()), naive.0[a]);
            let above = cfg.nodes().filter(|&b| naive.strictly(b, a)).count();
            assert_eq!(tree.depth(a), reachable.contains(&a).then_some(above));
            let position = tree.preorder().iter().position(|&node| node == a);
            assert_eq!(tree.preorder_index(a), position);
            for b in cfg.nodes() {
                let expected = naive.holds(a, b) || !reachable.contains(&b);
                assert_eq!(tree.dominates(a, b), expected);
                assert_eq!(tree.strictly_dominates(a, b), expected && a != b);
                assert_eq!(tree.common_dominator(a, b), naive.common(a, b));
            }
        }
        let mut postorder = search(cfg).1;
        postorder.reverse();
        assert_eq!(tree.reverse_postorder(), postorder);
    });
}

/// The preorder and the postorder of the reachable nodes.
pub fn search(cfg: &Cfg) -> (Vec<usize>, Vec<usize>) {
    fn visit(cfg: &Cfg, node: usize, orders: &mut (Vec<usize>, Vec<usize>)) {
        if !orders.0.contains(&node) {
            orders.0.push(node);
            cfg.successors(node).for_each(|to| visit(cfg, to, orders));
            orders.1.push(node);
        }
    }
    let mut orders = Default::default();
    visit(cfg, cfg.entry(), &mut orders);
    orders
}

#[test]
fn post_dominators_match_their_definition() {
    for_all_graphs(|cfg| {
        let tree = PostDominators::new(cfg);
        let naive = Relation::post_dominance(cfg, tree.exits());
        assert_eq!(distinct(tree.preorder().to_vec()), distinct(cfg.nodes()));
        assert_eq!(distinct(tree.roots()), naive.children(cfg, None));
        for a in cfg.nodes() {
            // Every node reaches an exit, and an exit only what leads back to it.
            let ahead = cfg.reach(a, |_| true);
            let exits = tree.exits().iter().filter(|n| ahead.contains(n)).count();
            assert!(exits > 0);
            if tree.exits().contains(&a) {
                assert_eq!(exits, 1);
                assert!(ahead.iter().all(|&b| cfg.reach(b, |_| true).contains(&a)));
            }
            assert_eq!(tree.immediate_post_dominator(a), naive.parent(a));
            assert_eq!(distinct(tree.children(a)), naive.children(cfg, Some(a)));
            for b in cfg.nodes() {
                assert_eq!(tree.post_dominates(a, b), naive.holds(a, b));
                assert_eq!(tree.strictly_post_dominates(a, b), naive.strictly(a, b));
                assert_eq!(tree.common_post_dominator(a, b), naive.common(a, b));
            }
        }
    });
}

#[test]
fn an_infinite_loop_ends_at_its_latch() {
    let cfg = Cfg::new(vec![vec![1, 4], vec![2], vec![3], vec![1], vec![]]);
    assert_eq!(PostDominators::new(&cfg).exits(), [4, 3]);
}

#[test]
fn a_node_added_later_is_unreachable() {
    let tree = Dominators::new(&Cfg::new(vec![vec![]]));
    assert!(!tree.is_reachable(7) && tree.dominates(0, 7) && !tree.dominates(7, 0));
}

fn check_frontiers(cfg: &Cfg, frontiers: &Frontiers<usize>, naive: impl Fn(usize) -> Set) {
    let mut search = frontiers.search();
    let mut met = Set::new();
    for node in cfg.nodes() {
        assert_eq!(distinct(frontiers.of(node)), naive(node));
        assert_eq!(distinct(search.add(node).to_vec()), &naive(node) - &met);
        met.extend(naive(node));
    }
    for (nodes, modulus) in cfg.layout.windows(2).zip([100, 3].into_iter().cycle()) {
        let keep = |node: usize| node % modulus != modulus - 1;
        let mut expected = Set::new();
        for _ in cfg.nodes() {
            let sources = nodes.iter().chain(&expected);
            let reached = sources.flat_map(|&node| naive(node));
            expected = reached.filter(|&node| keep(node)).collect();
        }
        let found = search.iterated_where(nodes.iter().copied(), keep);
        assert_eq!(distinct(found.to_vec()), expected);
        if modulus == 100 {
            assert_eq!(distinct(search.iterated(nodes.to_vec()).to_vec()), expected);
        }
    }
}

#[test]
fn frontiers_match_their_definition() {
    for_all_graphs(|cfg| {
        let (naive, edges) = (Relation::dominance(cfg), Vec::from_iter(cfg.live_edges()));
        let all: Vec<Set> = (0..cfg.node_bound()).map(|n| naive.frontier(&edges, n)).collect();
        let frontiers = Frontiers::new(cfg, &Dominators::new(cfg));
        check_frontiers(cfg, &frontiers, |node| all[node].clone());
    });
}

#[test]
fn control_dependence_matches_its_definition() {
    for_all_graphs(|cfg| {
        let tree = PostDominators::new(cfg);
        let naive = Relation::post_dominance(cfg, tree.exits());
        let reversed = |from| cfg.successors(from).map(move |to| (to, from));
        let edges: Vec<_> = cfg.nodes().flat_map(reversed).collect();
        let all: Vec<Set> = (0..cfg.node_bound()).map(|n| naive.frontier(&edges, n)).collect();
        let dependence = Frontiers::control_dependence(cfg, &tree);
        check_frontiers(cfg, &dependence, |node| all[node].clone());
    });
}

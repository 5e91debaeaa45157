//! What libstdc++'s lists, trees and hash tables don't do in their headers.

use super::super::NULL;
use super::{Answer, Arguments, Member, Process, boolean, done, identifier};
use crate::choices::{hash_bytes, mix};
use crate::stop::Step;
use crate::word::Word;

pub(super) const REHASH_POLICY: &str = "St8__detail20_Prime_rehash_policy";

/// The links of a list's node.
const NEXT: u64 = 0;
const PREVIOUS: u64 = 8;

/// The links of a tree's node, after its colour. The header's are the root, the least node and the
/// greatest node, and the root's parent is the header.
const PARENT: u64 = 8;
const LEFT: u64 = 16;
const RIGHT: u64 = 24;

fn other(side: u64) -> u64 {
    LEFT + RIGHT - side
}

impl Process<'_> {
    pub(super) fn call_containers(&mut self, name: &str, a: &Arguments) -> Answer {
        if let Some(member) = Member::of(name, "St8__detail15_List_node_base") {
            return self.call_list(member.name, a);
        }
        if let Some(Member { name: "_M_next_bkt", .. }) = Member::of(name, REHASH_POLICY) {
            return self.next_bucket_count(a[0], a[1].bits).map(Some);
        }
        match name.strip_prefix("_ZSt").and_then(identifier).map_or("", |(name, _)| name) {
            "_Rb_tree_increment" => self.neighbour(a[0], RIGHT).map(Some),
            "_Rb_tree_decrement" if self.is_header(a[0])? => self.link(a[0], RIGHT).map(Some),
            "_Rb_tree_decrement" => self.neighbour(a[0], LEFT).map(Some),
            "_Rb_tree_insert_and_rebalance" => {
                done(self.insert_node(if a[0] == NULL { RIGHT } else { LEFT }, a[1], a[2], a[3]))
            }
            "_Rb_tree_rebalance_for_erase" => self.erase_node(a[0], a[1]).map(|()| Some(a[0])),
            "_Hash_bytes" => {
                Ok(Some(Word::new(mix(hash_bytes(&self.bytes(a[0], a[1].bits)?), a[2].bits))))
            }
            _ => Ok(None),
        }
    }

    fn link(&mut self, node: Word, which: u64) -> Step<Word> {
        self.pointer_at(node.offset(which))
    }

    fn set_link(&mut self, node: Word, which: u64, to: Word) -> Step {
        self.set_fields(node.offset(which), &[to])
    }

    fn call_list(&mut self, name: &str, &[this, a, b, ..]: &Arguments) -> Answer {
        done(match name {
            "_M_hook" => self.hook(this, this, a),
            "_M_unhook" => self.unhook(this, this),
            "_M_transfer" if this == b => Ok(()),
            "_M_transfer" => {
                let last = self.link(b, PREVIOUS)?;
                self.unhook(a, last)?;
                self.hook(a, last, this)
            }
            "_M_reverse" => {
                let mut node = this;
                loop {
                    let links = [self.link(node, PREVIOUS)?, self.link(node, NEXT)?];
                    self.set_fields(node, &links)?;
                    node = links[1];
                    if node == this {
                        break Ok(());
                    }
                }
            }
            "swap" => {
                let mut ends = |head| Ok((self.link(head, NEXT)?, self.link(head, PREVIOUS)?));
                let lists: Step<_> =
                    ends(this).and_then(|first| Ok([(this, first, a), (a, ends(a)?, this)]));
                lists?.into_iter().try_for_each(|(old, (first, last), new)| {
                    self.join(new, new)?;
                    if first == old { Ok(()) } else { self.hook(first, last, new) }
                })
            }
            _ => return Ok(None),
        })
    }

    fn join(&mut self, first: Word, second: Word) -> Step {
        self.set_link(first, NEXT, second)?;
        self.set_link(second, PREVIOUS, first)
    }

    /// Puts the nodes from `first` to `last` before `position`.
    fn hook(&mut self, first: Word, last: Word, position: Word) -> Step {
        let before = self.link(position, PREVIOUS)?;
        self.join(before, first)?;
        self.join(last, position)
    }

    fn unhook(&mut self, first: Word, last: Word) -> Step {
        let (before, after) = (self.link(first, PREVIOUS)?, self.link(last, NEXT)?);
        self.join(before, after)
    }

    fn is_red(&mut self, node: Word) -> Step<bool> {
        Ok(node != NULL && self.number_at(node, 4)? == 0)
    }

    fn paint(&mut self, node: Word, is_red: bool) -> Step {
        self.store_scalar(node, 4, boolean(!is_red))
    }

    /// The header and the root are each other's parents, and only the header is red.
    fn is_header(&mut self, node: Word) -> Step<bool> {
        let parent = self.link(node, PARENT)?;
        Ok(parent == NULL || self.is_red(node)? && self.link(parent, PARENT)? == node)
    }

    fn side_of(&mut self, node: Word, parent: Word) -> Step<u64> {
        Ok(if self.link(parent, LEFT)? == node { LEFT } else { RIGHT })
    }

    /// The nearest node on `side`, or else the header.
    fn neighbour(&mut self, mut node: Word, side: u64) -> Step<Word> {
        let mut below = self.link(node, side)?;
        if below != NULL {
            while below != NULL {
                (node, below) = (below, self.link(below, other(side))?);
            }
            return Ok(node);
        }
        loop {
            let parent = self.link(node, PARENT)?;
            if self.is_header(parent)? || self.link(parent, side)? != node {
                return Ok(parent);
            }
            node = parent;
        }
    }

    /// Makes `child`, which may be null, the link `which` of `parent`.
    fn adopt(&mut self, parent: Word, which: u64, child: Word) -> Step {
        self.set_link(parent, which, child)?;
        if child == NULL { Ok(()) } else { self.set_link(child, PARENT, parent) }
    }

    /// Hangs `new` where `old` hangs.
    fn transplant(&mut self, old: Word, new: Word, header: Word) -> Step {
        let parent = self.link(old, PARENT)?;
        let which = if parent == header { PARENT } else { self.side_of(old, parent)? };
        self.adopt(parent, which, new)
    }

    /// Moves `node` down to `side`.
    fn rotate(&mut self, node: Word, side: u64, header: Word) -> Step {
        let rising = self.link(node, other(side))?;
        let inner = self.link(rising, side)?;
        self.transplant(node, rising, header)?;
        self.adopt(node, other(side), inner)?;
        self.adopt(rising, side, node)
    }

    fn insert_node(&mut self, side: u64, mut node: Word, parent: Word, header: Word) -> Step {
        self.set_fields(node.offset(PARENT), &[parent, NULL, NULL])?;
        self.paint(node, true)?;
        if parent == header {
            self.set_fields(header.offset(PARENT), &[node; 3])?;
        } else {
            self.set_link(parent, side, node)?;
            if self.link(header, side)? == parent {
                self.set_link(header, side, node)?;
            }
        }
        loop {
            let mut parent = self.link(node, PARENT)?;
            if parent == header {
                return self.paint(node, false);
            } else if !self.is_red(parent)? {
                return Ok(());
            }
            let grandparent = self.link(parent, PARENT)?;
            let side = self.side_of(parent, grandparent)?;
            let uncle = self.link(grandparent, other(side))?;
            self.paint(grandparent, true)?;
            if !self.is_red(uncle)? {
                if self.side_of(node, parent)? != side {
                    self.rotate(parent, side, header)?;
                    parent = node;
                }
                self.paint(parent, false)?;
                return self.rotate(grandparent, other(side), header);
            }
            self.paint(parent, false)?;
            self.paint(uncle, false)?;
            node = grandparent;
        }
    }

    fn erase_node(&mut self, node: Word, header: Word) -> Step {
        for side in [LEFT, RIGHT] {
            if self.link(header, side)? == node {
                let next = self.neighbour(node, other(side))?;
                self.set_link(header, side, next)?;
            }
        }
        // A node with two children is replaced by its successor, which has at most one.
        let has_two = self.link(node, LEFT)? != NULL && self.link(node, RIGHT)? != NULL;
        let removed = if has_two { self.neighbour(node, RIGHT)? } else { node };
        let child = match self.link(removed, LEFT)? {
            NULL => self.link(removed, RIGHT)?,
            child => child,
        };
        let (mut parent, was_red) = (self.link(removed, PARENT)?, self.is_red(removed)?);
        self.transplant(removed, child, header)?;
        if has_two {
            self.transplant(node, removed, header)?;
            for side in [LEFT, RIGHT] {
                let below = self.link(node, side)?;
                self.adopt(removed, side, below)?;
            }
            self.copy(removed, node, 4)?;
            parent = if parent == node { removed } else { parent };
        }
        if was_red { Ok(()) } else { self.add_black(child, parent, header) }
    }

    /// Rebalances a tree in which the paths through `node`, which may be null, lack a black node.
    fn add_black(&mut self, mut node: Word, mut parent: Word, header: Word) -> Step {
        while parent != header && !self.is_red(node)? {
            let side = self.side_of(node, parent)?;
            let sibling = self.link(parent, other(side))?;
            let (near, far) = (self.link(sibling, side)?, self.link(sibling, other(side))?);
            if self.is_red(sibling)? {
                self.paint(sibling, false)?;
                self.paint(parent, true)?;
                self.rotate(parent, side, header)?;
            } else if self.is_red(far)? {
                self.copy(sibling, parent, 4)?;
                self.paint(parent, false)?;
                self.paint(far, false)?;
                return self.rotate(parent, side, header);
            } else if self.is_red(near)? {
                self.paint(near, false)?;
                self.paint(sibling, true)?;
                self.rotate(sibling, other(side), header)?;
            } else {
                self.paint(sibling, true)?;
                (node, parent) = (parent, self.link(parent, PARENT)?);
            }
        }
        if node == NULL { Ok(()) } else { self.paint(node, false) }
    }

    /// A policy is the greatest load factor, and then the most elements before the table grows.
    fn load_factor(&mut self, policy: Word) -> Step<f64> {
        Ok(f32::from_bits(self.number_at(policy, 4)? as u32).into())
    }

    fn next_bucket_count(&mut self, policy: Word, least: u64) -> Step<Word> {
        if least == 0 {
            return Ok(Word::new(1));
        }
        let is_prime = |&n: &u64| (2..=n.isqrt()).all(|divisor| n % divisor != 0);
        let count = (least.clamp(2, 1 << 32)..).find(is_prime).unwrap_or(least).max(least);
        self.spend(count.isqrt().min(1 << 16))?;
        let most = (count as f64 * self.load_factor(policy)?) as u64;
        self.set_fields(policy.offset(8), &[Word::new(most)]).map(|()| Word::new(count))
    }

    /// Whether a table must grow before an insertion, and to how many buckets.
    pub(super) fn need_rehash(
        &mut self,
        &[policy, buckets, held, added, ..]: &Arguments,
    ) -> Step<[Word; 2]> {
        let wanted =
            (held.bits.saturating_add(added.bits) as f64 / self.load_factor(policy)?).ceil() as u64;
        if wanted <= buckets.bits && buckets.bits > 1 {
            return Ok([NULL; 2]);
        }
        let least = wanted.max(buckets.bits.saturating_mul(2)).max(12);
        Ok([boolean(true), self.next_bucket_count(policy, least)?])
    }
}

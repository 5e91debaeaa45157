//! Lays out one level of a diagram in layers, after Sugiyama, Tagawa and Toda, "Methods for Visual
//! Understanding of Hierarchical System Structures" (1981).
//!
//! An inner box is laid out first, and is then one item here, with ports where wires cross its
//! border. A wire always leaves the bottom of an item and enters the top of one. All wires to the
//! same block share their lanes, which keeps large functions narrow.

use alloc::collections::BTreeMap;
use alloc::{vec, vec::Vec};

const ITEM_GAP: f64 = 22.0;
const LANE_GAP: f64 = 11.0;
const LAYER_GAP: f64 = 30.0;
const ORDERING_SWEEPS: usize = 7;
const SETTLING_SWEEPS: usize = 24;

#[derive(Clone, Copy, Default)]
pub struct Item {
    pub width: f64,
    pub height: f64,
    pub layer: usize,
    /// Of the centre.
    pub x: f64,
    /// Of the top.
    pub y: f64,
}

/// A point on the top or the bottom of an item.
#[derive(Clone, Copy)]
pub struct Port {
    pub item: usize,
    /// From the item's centre.
    pub dx: f64,
}

/// A piece of a wire in the gap between two layers.
pub struct Link {
    pub from: Port,
    pub to: Port,
    /// Whether the wire goes up at each of the two ends.
    pub rises: [bool; 2],
    /// The block that the wire leads to.
    pub target: usize,
}

#[derive(Default)]
pub struct Layout {
    /// The caller's items, then one of no width for each lane in each layer.
    pub items: Vec<Item>,
    pub links: Vec<Link>,
    /// By target, layer and whether it rises.
    lanes: BTreeMap<(usize, usize, bool), usize>,
    /// The top and the bottom of each layer.
    pub bands: Vec<(f64, f64)>,
    pub width: f64,
}

impl Layout {
    pub fn add(&mut self, item: Item) -> usize {
        self.items.push(item);
        self.items.len() - 1
    }

    /// Adds a wire, which joins the first lane to `target` that it meets. Layers must be final.
    pub fn connect(&mut self, mut from: Port, to: Port, target: usize) {
        let (start, end) = (self.items[from.item].layer, self.items[to.item].layer);
        let rises = end <= start;
        let steps = if rises { start + 1 - end } else { end - start - 1 };
        for step in 0..steps {
            let layer = if rises { start - step } else { start + 1 + step };
            let fresh = self.items.len();
            let lane =
                Port { item: *self.lanes.entry((target, layer, rises)).or_insert(fresh), dx: 0.0 };
            self.links.push(Link { from, to: lane, rises: [rises && step > 0, rises], target });
            if lane.item != fresh {
                return;
            }
            self.add(Item { layer, ..Item::default() });
            from = lane;
        }
        self.links.push(Link { from, to, rises: [rises, false], target });
    }

    /// Gives each item its place, with the leftmost at 0.
    pub fn place(&mut self) {
        let count = self.items.iter().map(|item| item.layer + 1).max().unwrap_or(0);
        let mut layers = vec![Vec::new(); count];
        (0..self.items.len()).for_each(|item| layers[self.items[item].layer].push(item));
        let mut ties = vec![Vec::new(); self.items.len()];
        for link in &self.links {
            ties[link.from.item].push((link.from.dx, link.to));
            ties[link.to.item].push((link.to.dx, link.from));
        }
        for sweep in 0..ORDERING_SWEEPS + SETTLING_SWEEPS {
            let downwards = sweep % 2 == 0;
            for step in 0..count {
                let layer = if downwards { step } else { count - 1 - step };
                let looks_at = |other| sweep >= ORDERING_SWEEPS || (other < layer) == downwards;
                let wish = |&item: &usize| (item, self.wish(item, &ties[item], looks_at));
                let mut wishes: Vec<_> = layers[layer].iter().map(wish).collect();
                if sweep < ORDERING_SWEEPS {
                    wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
                    layers[layer] = wishes.iter().map(|&(item, _)| item).collect();
                }
                self.spread(&wishes);
            }
        }
        let left = self.items.iter().map(|item| item.x - item.width / 2.0).fold(f64::MAX, f64::min);
        self.items.iter_mut().for_each(|item| item.x -= left);
        self.width = self.items.iter().map(|item| item.x + item.width / 2.0).fold(0.0, f64::max);
        self.stack(&layers);
    }

    /// Where `item` would make its wires straightest.
    fn wish(&self, item: usize, ties: &[(f64, Port)], looks_at: impl Fn(usize) -> bool) -> f64 {
        let this = self.items[item];
        let (mut sum, mut total, mut beside) = (0.0, 0.0, None);
        for &(dx, port) in ties {
            let other = self.items[port.item];
            if other.layer == this.layer {
                // A rising lane turns round next to its item, on the right.
                beside = beside
                    .or((this.width == 0.0).then_some(other.x + other.width / 2.0 + LANE_GAP));
            } else if looks_at(other.layer) {
                let weight = if this.width == 0.0 && other.width == 0.0 { 4.0 } else { 1.0 };
                sum += weight * (other.x + port.dx - dx);
                total += weight;
            }
        }
        if total > 0.0 { sum / total } else { beside.unwrap_or(this.x) }
    }

    /// Puts the items of a layer as near their wishes as their order allows, by pooling each run
    /// of them that would collide.
    fn spread(&mut self, wishes: &[(usize, f64)]) {
        let mut offsets = Vec::with_capacity(wishes.len());
        // The number of items in each run, and the sum of their wishes less their offsets.
        let mut runs: Vec<(f64, f64)> = Vec::new();
        let (mut offset, mut previous) = (0.0, 0.0);
        for &(item, wish) in wishes {
            let width = self.items[item].width;
            offset +=
                (previous + width) / 2.0 + if previous * width > 0.0 { ITEM_GAP } else { LANE_GAP };
            previous = width;
            offsets.push(offset);
            let mut run = (1.0, wish - offset);
            while let Some(last) = runs.pop_if(|last| last.1 / last.0 > run.1 / run.0) {
                run = (run.0 + last.0, run.1 + last.1);
            }
            runs.push(run);
        }
        let shifts =
            runs.iter().flat_map(|&(count, sum)| core::iter::repeat_n(sum / count, count as usize));
        for ((&(item, _), offset), shift) in wishes.iter().zip(offsets).zip(shifts) {
            self.items[item].x = offset + shift;
        }
    }

    /// Gives the layers their heights. A gap grows with the slant of the wires in it.
    fn stack(&mut self, layers: &[Vec<usize>]) {
        let mut slants = vec![0.0f64; layers.len()];
        for link in &self.links {
            let (from, to) = (self.items[link.from.item], self.items[link.to.item]);
            let gap = from.layer - usize::from(link.rises[0]);
            slants[gap] = slants[gap].max((from.x + link.from.dx - to.x - link.to.dx).abs());
        }
        let mut top = 0.0;
        for (index, layer) in layers.iter().enumerate() {
            let height = layer.iter().map(|&item| self.items[item].height).fold(0.0, f64::max);
            layer.iter().for_each(|&item| self.items[item].y = top);
            self.bands.push((top, top + height));
            top += height + LAYER_GAP + (slants[index] / 12.0).min(3.0 * LAYER_GAP);
        }
    }
}

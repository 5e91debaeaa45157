//! The statements that rely on a GPU's scheduler: lanes that run in step, and waiting by spinning.

use super::writer::{Reach, Writer};

/// An element for each work-item, which only its warp touches, and then a flag.
pub(super) const LANES: &str = "@lanes = internal addrspace(3) global [65 x i32] undef, align 4\n";

impl Writer<'_> {
    fn lane(&mut self, index: &str) -> String {
        let address =
            self.value(&format!("getelementptr i32, ptr addrspace(3) @lanes, i32 {index}"));
        self.local_pointer(&address)
    }

    pub fn write_lane(&mut self, kind: &str, value: &str) {
        let own = self.lane("%local");
        self.line(&format!("store {kind} i32 {value}, {own}"));
    }

    /// The linear id of a lane of this warp, which is this one's own if there is no such lane.
    pub fn neighbour(&mut self, distance: &str) -> String {
        let distance = self.value(&format!("xor i32 {distance}, 1"));
        let distance = self.value(&format!("and i32 {distance}, {}", self.warp_size - 1));
        let other = self.value(&format!("xor i32 %local, {distance}"));
        let exists = self.value(&format!("icmp ult i32 {other}, %local.count"));
        self.value(&format!("select i1 {exists}, i32 {other}, i32 %local"))
    }

    /// Reads the element of such a lane.
    fn read_lane(&mut self, kind: &str) -> String {
        let distance = self.expression(Reach::Item, 0);
        let index = self.neighbour(&distance);
        let address = self.lane(&index);
        let (value, column) =
            (self.value(&format!("load {kind} i32, {address}")), self.dice.below(4));
        self.write_out(column, &value);
        value
    }

    /// Lanes exchange values with no barrier. One read may be a plain one.
    pub fn volatile_warp(&mut self) {
        self.exchanges(2);
        if self.dice.chance(50) {
            self.read_lane("");
        }
        let (value, slot) = (self.read_lane("volatile"), self.variable('v'));
        self.store(&value, &slot);
    }

    /// There is no `else`, as a GPU may run the two arms of a branch in either order. Each join
    /// has a volatile read, since the race detector orders only lanes that make an access together.
    fn exchanges(&mut self, depth: u32) {
        for _ in 0..self.dice.between(1..=2) {
            match self.dice.below(if depth > 0 { 4 } else { 1 }) {
                0 | 1 => {
                    let (other, own) =
                        (self.read_lane("volatile"), self.expression(Reach::Item, 0));
                    let scaled = self.value(&format!("mul i32 {other}, 3"));
                    let sum = self.value(&format!("add i32 {scaled}, {own}"));
                    self.write_lane("volatile", &sum);
                }
                2 => {
                    let ([then, join], condition) =
                        ([(); 2].map(|()| self.label()), self.condition(Reach::Item));
                    self.branch(&condition, &then, &join);
                    self.exchanges(depth - 1);
                    self.jump(&join, &join);
                    self.read_lane("volatile");
                }
                _ => {
                    let reach = self.dice.pick(&[Reach::Group, Reach::Item]);
                    self.repeat(reach, |it| it.exchanges(depth - 1));
                    self.read_lane("volatile");
                }
            }
        }
    }

    /// One work-item spins until another, whose code comes later, has set the flag.
    pub fn spin(&mut self) {
        let flag = self.lane("64");
        self.line(&format!("store atomic i32 0, {flag} monotonic, align 4"));
        self.barrier();
        let [waiter, setter] = [(); 2].map(|()| {
            let number = self.expression(Reach::Group, 0);
            let number = self.value(&format!("urem i32 {number}, %local.count"));
            self.value(&format!("icmp eq i32 %local, {number}"))
        });
        let [poll, seen, waited, set, done] = [(); 5].map(|()| self.label());
        let waits = self.value(&format!("icmp ugt i1 {waiter}, {setter}"));
        self.branch(&waits, &poll, &waited);
        let read = match self.dice.below(2) {
            0 => format!("load atomic i32, {flag} monotonic, align 4"),
            _ => format!("atomicrmw add {flag}, i32 0 monotonic"),
        };
        let value = self.value(&read);
        let is_set = self.value(&format!("icmp ne i32 {value}, 0"));
        self.branch(&is_set, &seen, &poll);
        self.write_out(2, &value);
        self.jump(&waited, &waited);
        self.branch(&setter, &set, &done);
        let message = self.expression(Reach::Item, 0);
        let message = self.value(&format!("or i32 {message}, 1"));
        self.line(&format!("store atomic i32 {message}, {flag} monotonic, align 4"));
        self.jump(&done, &done);
        self.barrier();
    }
}

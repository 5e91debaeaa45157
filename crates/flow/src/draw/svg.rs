//! Draws a diagram as SVG, with its groups as nested boxes.

use alloc::borrow::ToOwned;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::{format, vec, vec::Vec};
use core::fmt;

use super::Scene;
use super::layout::{Item, Layout, Link, Port};

/// A picture with more blocks, lanes and ports than this, or deeper boxes, is of no use to anyone.
const MOST_ITEMS: usize = 500_000;
const DEEPEST_GROUP: usize = 200;
const CHAR_WIDTH: f64 = 7.3;
const LINE_HEIGHT: f64 = 15.0;
const PADDING: f64 = 12.0;
/// How far from a block's centre the wires that go round a loop are attached.
const LOOP_PORT: f64 = 10.0;

const STYLE: &str = "\
text{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;white-space:pre}\
.name{font-weight:bold}\
.block{fill:#fff;stroke:#333}\
path{fill:none;stroke:#555;stroke-width:1.2}\
path.back{stroke:#c4432b}";

/// Diagrams that are laid out. It displays as an SVG document. Collect several to get one document
/// with them under each other.
#[derive(Clone, Debug, Default)]
pub struct Svg(Vec<Picture>);

/// A diagram needs over 500,000 nodes and pieces of edges, or has boxes over 200 deep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TooLarge;

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the graph is too large to draw")
    }
}

impl core::error::Error for TooLarge {}

impl Svg {
    pub(super) fn new(scene: &Scene) -> Result<Self, TooLarge> {
        Ok(Self(vec![Picture::new(scene).ok_or(TooLarge)?]))
    }
}

impl FromIterator<Self> for Svg {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        Self(all.into_iter().flat_map(|svg| svg.0).collect())
    }
}

impl fmt::Display for Svg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_document(&self.0, f)
    }
}

/// One diagram, drawn with its top left corner at the origin.
#[derive(Clone, Debug)]
struct Picture {
    title: String,
    level: Drawn,
}

/// A finished group, or a block.
#[derive(Clone, Debug, Default)]
struct Drawn {
    width: f64,
    height: f64,
    markup: String,
    /// By the block that a wire leads to: where it crosses the top or the bottom, from the centre.
    entries: BTreeMap<usize, f64>,
    exits: BTreeMap<usize, f64>,
}

/// What a group directly holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Block(usize),
    Group(usize),
}

/// The wires in one group: from a part or the top border, to a part or the bottom border, on the
/// way to a block.
type Wires = BTreeSet<(Option<Part>, Option<Part>, usize)>;

impl Picture {
    /// `None` if the diagram is too large.
    fn new(diagram: &Scene) -> Option<Self> {
        if diagram.groups.iter().any(|group| group.depth > DEEPEST_GROUP) {
            return None;
        }
        let mut budget = MOST_ITEMS.checked_sub(diagram.order.len())?;
        let wires = split_edges(diagram, &mut budget)?;
        // A group stands where its first block does.
        let mut parts = vec![Vec::new(); diagram.groups.len()];
        for &block in &diagram.order {
            let (mut group, mut part) = (diagram.group_of[block], Part::Block(block));
            loop {
                parts[group].push(part);
                if group == 0 || parts[group].len() > 1 {
                    break;
                }
                (group, part) = (diagram.groups[group].parent, Part::Group(group));
            }
        }
        let mut finished = BTreeMap::new();
        for group in (0..diagram.groups.len()).rev().filter(|&group| !parts[group].is_empty()) {
            let draw = |part: &Part| match *part {
                Part::Block(block) => draw_block(&diagram.lines[block]),
                Part::Group(inner) => finished.remove(&inner).unwrap_or_default(),
            };
            let drawn: Vec<Drawn> = parts[group].iter().map(draw).collect();
            let level = Level::new(&parts[group], &drawn, &wires[group], &mut budget)?;
            finished.insert(group, level.draw(diagram, group, &parts[group], drawn));
        }
        Some(Self { title: diagram.title.clone(), level: finished.remove(&0).unwrap_or_default() })
    }
}

/// Cuts each edge at the borders that it crosses.
fn split_edges(diagram: &Scene, budget: &mut usize) -> Option<Vec<Wires>> {
    let mut wires = vec![Wires::new(); diagram.groups.len()];
    let up = |(group, _): (usize, _)| (diagram.groups[group].parent, Some(Part::Group(group)));
    for &(from, target) in &diagram.edges {
        let [mut source, mut sink] =
            [from, target].map(|block| (diagram.group_of[block], Some(Part::Block(block))));
        while source.0 != sink.0 {
            *budget = budget.checked_sub(1)?;
            if diagram.groups[source.0].depth >= diagram.groups[sink.0].depth {
                wires[source.0].insert((source.1, None, target));
                source = up(source);
            } else {
                wires[sink.0].insert((None, sink.1, target));
                sink = up(sink);
            }
        }
        wires[source.0].insert((source.1, sink.1, target));
    }
    Some(wires)
}

/// The parts of one group, placed. Item `i` of the layout is part `i`.
struct Level {
    layout: Layout,
    /// By the block that a wire leads to: its item on the top border, and on the bottom one.
    borders: [BTreeMap<usize, usize>; 2],
}

impl Level {
    fn new(parts: &[Part], drawn: &[Drawn], wires: &Wires, budget: &mut usize) -> Option<Self> {
        let index: BTreeMap<Part, usize> = parts.iter().copied().zip(0..).collect();
        let mut wires: Vec<_> = wires
            .iter()
            .map(|&(from, to, target)| {
                (from.map(|part| index[&part]), to.map(|part| index[&part]), target)
            })
            .collect();
        wires.sort_unstable();
        let mut layout = Layout::default();
        for part in drawn {
            layout.add(Item {
                width: part.width,
                height: part.height,
                layer: 1,
                ..Item::default()
            });
        }
        for &(from, to, _) in &wires {
            if let Some((from, to)) = from.zip(to).filter(|(from, to)| from < to) {
                layout.items[to].layer = layout.items[to].layer.max(layout.items[from].layer + 1);
            }
        }
        let bottom = layout.items.iter().map(|item| item.layer + 1).max()?;
        // The bottom layer must exist even if no wire leaves.
        let anchor = layout.add(Item { layer: bottom, ..Item::default() });
        let mut borders = [BTreeMap::new(), BTreeMap::new()];
        for (from, to, target) in wires {
            let rises = from
                .zip(to)
                .is_some_and(|(from, to)| layout.items[to].layer <= layout.items[from].layer);
            let mut port = |end: Option<usize>, side: usize| match end {
                Some(item) => {
                    let crossing =
                        [&drawn[item].entries, &drawn[item].exits][1 - side].get(&target);
                    Port {
                        item,
                        dx: crossing.copied().unwrap_or(if rises { LOOP_PORT } else { 0.0 }),
                    }
                }
                None => {
                    let is_first_exit = side == 1 && borders[1].is_empty();
                    let add = || {
                        if is_first_exit {
                            anchor
                        } else {
                            layout.add(Item { layer: side * bottom, ..Item::default() })
                        }
                    };
                    Port { item: *borders[side].entry(target).or_insert_with(add), dx: 0.0 }
                }
            };
            let (from, to) = (port(from, 0), port(to, 1));
            layout.connect(from, to, target);
            budget.checked_sub(layout.items.len())?;
        }
        *budget = budget.checked_sub(layout.items.len())?;
        layout.place();
        Some(Self { layout, borders })
    }

    fn draw(mut self, diagram: &Scene, index: usize, parts: &[Part], drawn: Vec<Drawn>) -> Drawn {
        let group = &diagram.groups[index];
        // The title stands to the left of the first wire that comes in.
        let first_entry = self.borders[0]
            .values()
            .map(|&item| self.layout.items[item].x)
            .fold(f64::MAX, f64::min);
        let title_end = text_width(&group.title) * 0.85 + PADDING;
        let left = PADDING.max(title_end - first_entry);
        self.layout.items.iter_mut().for_each(|item| item.x += left);
        let width = (left + self.layout.width + PADDING).max(title_end);
        let height = self.layout.bands.last().map_or(0.0, |band| band.1);
        let mut markup = String::new();
        if index > 0 {
            let ((fill, outline), title) = (group.colours(), escape(&group.title));
            markup += &format!(
                "<rect width='{width:.1}' height='{height:.1}' rx='6' fill='{fill}' stroke='{outline}'/>\
                 <text x='5' y='13' fill='{outline}' style='font-size:10px'>{title}</text>\n"
            );
        }
        for link in &self.layout.links {
            markup +=
                &self.draw_link(link, parts.get(link.to.item) == Some(&Part::Block(link.target)));
        }
        for (item, part) in self.layout.items.iter().zip(drawn) {
            let (x, y) = (item.x - item.width / 2.0, item.y);
            markup += &format!("<g transform='translate({x:.1} {y:.1})'>{}</g>\n", part.markup);
        }
        let [entries, exits] = self.borders.map(|border| {
            border
                .into_iter()
                .map(|(target, item)| (target, self.layout.items[item].x - width / 2.0))
                .collect()
        });
        Drawn { width, height, markup, entries, exits }
    }

    /// Draws the link, and the way from it through the layer of its first item.
    fn draw_link(&self, link: &Link, has_arrow: bool) -> String {
        let Layout { items, bands, .. } = &self.layout;
        let (from, to) = (items[link.from.item], items[link.to.item]);
        let (x1, x2) = (from.x + link.from.dx, to.x + link.to.dx);
        let (top, bottom) = bands[from.layer];
        let (start, y1) =
            if link.rises[0] { (bottom, top) } else { (from.y + from.height, bottom) };
        let arrow = if has_arrow { 7.0 } else { 0.0 };
        let y2 = if link.rises[1] { bands[to.layer].1 } else { to.y - arrow };
        let bend = if link.rises[0] == link.rises[1] { (y2 - y1).abs() / 2.0 } else { 20.0 };
        let [leave, arrive] = link.rises.map(|rises| if rises { -bend } else { bend });
        let is_back = link.rises.contains(&true);
        let (class, colour) = if is_back { (" class='back'", "#c4432b") } else { ("", "#555") };
        let (c1, c2) = (y1 + leave, y2 - arrive);
        let mut markup = format!(
            "<path{class} d='M{x1:.1} {start:.1}V{y1:.1}C{x1:.1} {c1:.1} {x2:.1} {c2:.1} {x2:.1} {y2:.1}'/>\n"
        );
        if has_arrow {
            let (left, right, tip) = (x2 - 3.5, x2 + 3.5, to.y);
            markup += &format!(
                "<polygon fill='{colour}' points='{left:.1},{y2:.1} {right:.1},{y2:.1} {x2:.1},{tip:.1}'/>\n"
            );
        }
        markup
    }
}

fn draw_block(lines: &[String]) -> Drawn {
    let width = lines.iter().map(|line| text_width(line)).fold(20.0, f64::max) + 16.0;
    let height = lines.len() as f64 * LINE_HEIGHT + 9.0;
    let mut markup = format!("<rect class='block' width='{width:.1}' height='{height}' rx='3'/>");
    for (row, line) in lines.iter().enumerate() {
        let y = (row + 1) as f64 * LINE_HEIGHT + 1.0;
        let place = match row {
            0 => format!("class='name' text-anchor='middle' x='{:.1}'", width / 2.0),
            _ => "xml:space='preserve' x='8'".to_owned(),
        };
        markup += &format!("<text {place} y='{y}'>{}</text>", escape(line));
    }
    Drawn { width, height, markup, ..Drawn::default() }
}

fn text_width(text: &str) -> f64 {
    text.chars().count() as f64 * CHAR_WIDTH
}

fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Writes one document, with the pictures under each other.
fn write_document(pictures: &[Picture], out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let widths = pictures
        .iter()
        .map(|picture| picture.level.width.max(text_width(&picture.title) + 2.0 * PADDING));
    let heights = pictures.iter().map(|picture| picture.level.height + PADDING);
    let [width, height] =
        [widths.fold(0.0, f64::max), heights.sum::<f64>() + 1.0].map(|size| size as u64 + 1);
    writeln!(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}'>"
    )?;
    writeln!(out, "<style>{STYLE}</style><rect width='100%' height='100%' fill='#fff'/>")?;
    let mut top = PADDING;
    for Picture { title, level } in pictures {
        write!(
            out,
            "<g transform='translate(0 {top:.1})'><text class='name' x='{PADDING}' y='8'>{}</text>",
            escape(title)
        )?;
        writeln!(out, "\n{}</g>", level.markup)?;
        top += level.height + PADDING;
    }
    writeln!(out, "</svg>")
}

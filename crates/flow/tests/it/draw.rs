//! Pictures of graphs of any shape.

use passwright_flow::draw::{Diagram, Svg};
use passwright_flow::{Cycles, Graph};

use crate::cfg::for_all_graphs;

#[test]
fn every_node_and_cycle_has_a_box() {
    for_all_graphs(|cfg| {
        let (mut diagram, cycles) = (Diagram::new(cfg, "f", |node| node), Cycles::new(cfg));
        cycles.iter().for_each(|it| diagram.add_group("cycle", it.depth(), it.own_nodes()));
        let (svg, dot) = (diagram.svg().unwrap().to_string(), diagram.dot().to_string());
        let expected = [cfg.nodes().count(), cycles.iter().len()];
        assert_eq!(["class='block'", "rx='6'"].map(|it| svg.matches(it).count()), expected);
        assert_eq!(["[label=", "subgraph"].map(|it| dot.matches(it).count()), expected);
        assert_eq!(dot.matches('{').count(), dot.matches('}').count());
        for (from, to) in
            cfg.nodes().flat_map(|from| cfg.successors(from).map(move |to| (from, to)))
        {
            assert_eq!(dot.matches(&format!("  b{from} -> b{to}\n")).count(), 1);
        }
        assert!(!svg.contains("NaN") && !svg.contains("inf"));
    });
}

#[test]
fn text_stays_text() {
    let name = "<a href=\"x\">&\\\u{1b}\n";
    let mut diagram = Diagram::from_edges([0_usize], [], name, |_| name);
    diagram.add_group(name, 1, &[0]);
    diagram.note(0, &"é".repeat(100));
    let (svg, dot) = (diagram.svg().unwrap().to_string(), diagram.dot().to_string());
    assert_eq!(svg.matches("&lt;a href=\"x\"&gt;&amp;\\\u{fffd}\u{fffd}<").count(), 3);
    assert_eq!(dot.matches("\"<a href=\\\"x\\\">&amp;\\\\\u{fffd}\u{fffd}").count(), 4);
    assert_eq!((svg.matches('é').count(), svg.matches('…').count()), (59, 1));
}

#[test]
fn what_is_not_drawn_is_left_out() {
    let mut diagram = Diagram::from_edges([5_usize, 2, 5], [(5, 2), (2, 3), (9, 5)], "f", |it| it);
    diagram.add_group("empty", 1, &[3, 9]);
    diagram.note(3, "lost");
    let nothing = Diagram::<usize>::from_edges([], [], "g", |it| it);
    let svg = Svg::from_iter([diagram, nothing].map(|it| it.svg().unwrap())).to_string();
    let counts = ["<svg", "class='block'", "<polygon", "empty", "lost", ">g<"];
    assert_eq!(counts.map(|it| svg.matches(it).count()), [1, 2, 1, 0, 0, 1]);
}

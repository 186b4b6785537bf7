use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use std::sync::mpsc;

pub fn visit(edges: &[(u32, u32)], start: u32) -> BTreeSet<u32> {
    let (mut seen, mut queue) = (BTreeSet::new(), VecDeque::from([start]));
    while let Some(node) = queue.pop_front() {
        if seen.insert(node) {
            queue.extend(edges.iter().filter(|edge| edge.0 == node).map(|edge| edge.1));
        }
    }
    seen
}

pub fn drain(receiver: mpsc::Receiver<(i64, String)>) -> Vec<(i64, String)> {
    receiver.iter().collect::<BinaryHeap<_>>().into_sorted_vec()
}

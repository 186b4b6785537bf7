// Choosing the part of a graph that is worth drawing.

// The entry, the pinned block and the hottest others, with their edges.
function subgraph(detail, limit, pinned) {
  const count = item => item.inferred ?? 0;
  const byHeat = [...detail.blocks.keys()].sort((a, b) => count(detail.blocks[b]) - count(detail.blocks[a]));
  const drawn = new Set([0, pinned ?? 0]);
  for (const block of byHeat) if (drawn.size < limit) drawn.add(block);

  const edges = mergeParallel(detail.edges).sort((a, b) => count(b) - count(a));
  const inside = edges.filter(e => drawn.has(e.from) && drawn.has(e.to));
  const kept = inside.slice(0, 3 * limit); // an interpreter's dispatch has an edge for nearly every pair
  const blocks = [...drawn].sort((a, b) => a - b);
  return {blocks, edges: [...kept, ...bridges(blocks, kept, edges)], edgesLeftOut: inside.length - kept.length};
}

// Many cases of a jump table may share a target.
function mergeParallel(edges) {
  const sum = (a, b) => a === undefined ? b : a + (b ?? 0);
  const merged = new Map();
  for (const edge of edges) {
    const key = `${edge.from} ${edge.to}`, earlier = merged.get(key);
    merged.set(key, {...edge, measured: sum(earlier?.measured, edge.measured), inferred: sum(earlier?.inferred, edge.inferred)});
  }
  return [...merged.values()];
}

// Joins each part that no drawn edge leads to, from the nearest drawn block before it.
function bridges(blocks, kept, edges) {
  const into = Map.groupBy(edges, e => e.to), outOf = Map.groupBy(kept, e => e.from), drawn = new Set(blocks);
  const reached = new Set(), found = [];
  for (const start of blocks) {
    if (reached.has(start)) continue;
    const before = new Set([start]);
    for (const block of start ? before : []) {
      if (drawn.has(block) && block !== start && !outOf.get(block)?.some(e => e.to === start)) {
        found.push({from: block, to: start, bridge: true});
        break;
      }
      for (const e of into.get(block) ?? []) before.add(e.from);
    }
    const after = new Set([start]);
    for (const block of after) {
      reached.add(block);
      for (const e of outOf.get(block) ?? []) if (!reached.has(e.to)) after.add(e.to);
    }
  }
  return found;
}

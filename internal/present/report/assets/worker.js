// Lays out a graph away from the page's thread, where a large one can neither freeze the page nor outlive its use.
onmessage = ({data: {nodes, edges}}) => {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({nodesep: 18, edgesep: 10, ranksep: 26, marginx: 14, marginy: 14});
  for (const {id, width, height} of nodes) graph.setNode(String(id), {width, height});
  for (const {from, to, width, height, weight} of edges) {
    graph.setEdge(String(from), String(to), {width, height, weight, labelpos: 'c'});
  }
  dagre.layout(graph);
  postMessage({
    width: graph.graph().width,
    height: graph.graph().height,
    nodes: nodes.map(({id}) => graph.node(String(id))),
    edges: edges.map(({from, to}) => graph.edge(String(from), String(to))),
  });
};

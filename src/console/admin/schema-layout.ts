import { Graph, layout } from '@dagrejs/dagre'
import type { TypeDescription } from '../../wire/workspace.ts'

interface Point {
  x: number
  y: number
}

export interface Layout {
  width: number
  height: number
  /** `x` and `y` are the centre of the box. */
  boxes: (Point & { type: TypeDescription; width: number; height: number })[]
  arrows: (Point & { key: string; label: string; path: string })[]
  /** The types that are neither the source nor the target of a link. */
  unlinkedTypes: TypeDescription[]
}

// Pixel sizes, which must match .type-box in admin.css.
const BOX_WIDTH = 208
const HEADER_HEIGHT = 46
const FIELD_HEIGHT = 22
const CHARACTER_WIDTH = 7

/** Returns an SVG path that is vertical at each point, so it never crosses a box. */
const buildCurvePath = (points: Point[]): string =>
  points
    .map(({ x, y }, index) => {
      const previous = points[index - 1]
      if (!previous) return `M${x},${y}`
      const middleY = (previous.y + y) / 2
      return `C${previous.x},${middleY} ${x},${middleY} ${x},${y}`
    })
    .join(' ')

/**
 * Returns the point on the top or bottom edge of `box` where an edge from `neighbor` ends. Its
 * horizontal offset grows with that of `neighbor`.
 */
function getAnchorPoint(box: Point & { height: number }, neighbor: Point): Point {
  const offsetX = Math.tanh((neighbor.x - box.x) / BOX_WIDTH) * BOX_WIDTH * 0.42
  return { x: box.x + offsetX, y: box.y + (Math.sign(neighbor.y - box.y) * box.height) / 2 }
}

export function computeSchemaLayout(types: TypeDescription[]): Layout {
  const links = types.flatMap(({ name, links }) =>
    links.filter(({ reverse }) => !reverse).map((link) => ({ ...link, source: name })),
  )
  const linkedNames = new Set(links.flatMap(({ source, target }) => [source, target]))
  const linkedTypes = types.filter(({ name }) => linkedNames.has(name))
  const graph = new Graph({ multigraph: true }).setGraph({
    nodesep: 36,
    ranksep: 120,
    marginx: 8,
    marginy: 8,
  })
  for (const { name, fields } of linkedTypes)
    graph.setNode(name, { width: BOX_WIDTH, height: HEADER_HEIGHT + fields.length * FIELD_HEIGHT })
  for (const { source, target, name } of links)
    graph.setEdge(
      source,
      target,
      { width: (name.length + 2) * CHARACTER_WIDTH, height: 16, labelpos: 'c' },
      name,
    )
  if (links.length) layout(graph)
  const { width = 0, height = 0 } = graph.graph()
  return {
    width,
    height,
    boxes: linkedTypes.map((type) => ({ type, ...graph.node(type.name) })),
    arrows: links.map(({ source, target, name, many }) => {
      const { x, y, points } = graph.edge(source, target, name)
      const from = graph.node(source)
      const to = graph.node(target)
      const waypoints = points.slice(1, -1)
      const rightX = from.x + BOX_WIDTH / 2
      const path =
        source === target
          ? `M${rightX},${y - 18} C${x + 14},${y - 36} ${x + 14},${y + 36} ${rightX},${y + 18}`
          : buildCurvePath([
              getAnchorPoint(from, waypoints[0]),
              ...waypoints,
              getAnchorPoint(to, waypoints.at(-1)),
            ])
      return { key: `${source}.${name}`, label: many ? `${name}[]` : name, x, y, path }
    }),
    unlinkedTypes: types.filter(({ name }) => !linkedNames.has(name)),
  }
}

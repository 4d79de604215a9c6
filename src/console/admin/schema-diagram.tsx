import { Lock } from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import type { TypeDescription } from '../../wire/workspace.ts'
import { buildHref } from '../state/route.ts'
import type { Layout } from './schema-layout.ts'

const TypeBox = ({
  type: { name, hasReader, fields },
}: {
  type: TypeDescription
}): ComponentChildren => (
  <a class="type-box" data-reader={hasReader} href={buildHref(['nodes'], { type: name })}>
    <span class="type-name">
      <strong class="truncate grow">{name}</strong>
      {!hasReader && <span class="badge">no reader</span>}
    </span>
    {fields.map(({ name, kind, required, team }) => (
      <span key={name} class="type-field" data-restricted={team !== undefined}>
        <span class="truncate grow">
          {name}
          {!required && '?'}
        </span>
        {team && <Lock aria-label="Only for the team" aria-hidden={false} role="img" />}
        <small>{team ?? kind}</small>
      </span>
    ))}
  </a>
)

export const SchemaDiagram = ({ layout }: { layout: Layout }): ComponentChildren => (
  <figure class="card schema-diagram">
    <div class="schema-scroll">
      <div
        class="schema-canvas"
        style={{ width: `${layout.width}px`, height: `${layout.height}px` }}
      >
        <svg
          width={layout.width}
          height={layout.height}
          role="img"
          aria-label="The links between types"
        >
          <marker
            id="arrow"
            viewBox="0 0 8 8"
            refX="8"
            refY="4"
            markerWidth="7"
            markerHeight="7"
            orient="auto"
          >
            <polygon points="0,0 8,4 0,8" />
          </marker>
          {layout.arrows.map(({ key, path }) => (
            <path key={key} d={path} marker-end="url(#arrow)" />
          ))}
          {layout.arrows.map(({ key, label, x, y }) => (
            <text key={key} x={x} y={y}>
              {label}
            </text>
          ))}
        </svg>
        {layout.boxes.map(({ type, x, y, width, height }) => (
          <div key={type.name} style={{ left: `${x - width / 2}px`, top: `${y - height / 2}px` }}>
            <TypeBox type={type} />
          </div>
        ))}
      </div>
    </div>
    <div class="schema-unlinked">
      {layout.unlinkedTypes.map((type) => (
        <TypeBox key={type.name} type={type} />
      ))}
    </div>
    <figcaption class="row wrap muted">
      <span>
        <Lock /> only that team sees the field
      </span>
      <span>
        <span class="badge">no reader</span> can be attached, but not consulted
      </span>
      <span>? optional</span>
      <span>[] links to many</span>
    </figcaption>
  </figure>
)

import type { ComponentChildren } from 'preact'
import type { SheetRows } from '../../wire/items.ts'

/** Scrolls only vertically, so that the first columns stay in view. */
const scrollToRow = (element: Element | null): void =>
  element?.scrollIntoView({ block: 'center', inline: 'start' })

/** Displays consecutive parts of a sheet as one table, with the cited rows highlighted. */
export function SheetTable({
  parts,
  scrollsToCitation = false,
}: {
  parts: SheetRows[]
  scrollsToCitation?: boolean
}): ComponentChildren {
  const columns = parts[0]?.columns ?? []
  const rows = parts.flatMap((part) => part.rows)
  const columnCount = rows.reduce(
    (count, { cells }) => Math.max(count, cells.length),
    columns.length,
  )
  const padCells = (cells: string[]): string[] =>
    Array.from({ length: columnCount }, (_, index) => cells[index] ?? '')
  const scrollIndex = scrollsToCitation ? rows.findIndex(({ isCited }) => isCited) : -1
  return (
    <>
      {parts
        .flatMap((part) => part.notes)
        .map(({ text, isCited }, index) =>
          isCited ? <mark key={index}>{text}</mark> : <p key={index}>{text}</p>,
        )}
      {columnCount > 0 && (
        <div class="table sheet">
          <table>
            <thead>
              <tr>
                {padCells(columns).map((name, index) => (
                  <th key={index} scope="col">
                    {name}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map(({ cells, isCited }, rowIndex) => (
                <tr
                  key={rowIndex}
                  ref={rowIndex === scrollIndex ? scrollToRow : undefined}
                  aria-current={isCited || undefined}
                >
                  {padCells(cells).map((cell, index) => (
                    <td key={index}>{cell}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </>
  )
}

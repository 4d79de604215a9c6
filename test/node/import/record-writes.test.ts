import { buffer } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test } from 'vitest'
import { startHttpServer } from '../../support/http-server.ts'
import {
  createErrorResponse,
  createImportFixture,
  createLines,
  createProductsCsv,
  expectImport,
} from '../support/import-fixture.ts'
import { realFetch } from '../support/test-worker.ts'

const { url, importRecords, findNode, consultNode, expectCommand } = await createImportFixture()

describe('a file with invalid rows', () => {
  async function importInvalidRows() {
    const options = { type: 'SupportCase', source: 'desk', prune: true, force: true }
    const header = 'key,summary,number,status,body,refund,viewers\r\n'
    await expectImport(importRecords(`${header}old,S,1,open,B,,everyone\r\n`, options))
    const rows = [
      'a,S,1,open,"B\r\nB",,everyone',
      'b,S,1,pending,B,,everyone',
      'c,S,1,open,B,lots,ana',
      ',S,1,open,B,,everyone',
      'd,S,1,open,B, and C,,everyone',
      'e,S,1,open,B,,everyone',
      'e,S,1,open,B,,user:ana',
      'f,,1,open,B,,everyone',
      'g,S,1,open',
      'a,S,1,open,"B\r\nB",,everyone',
    ]
    return importRecords(header + rows.join('\r\n'), { ...options, json: false })
  }

  test('fails with the line and column of each error', async () => {
    const { exitCode, stderr } = await importInvalidRows()
    expect(exitCode).toBe(1)
    expect(stderr.match(/(?<=^records.csv, )[^:]+/gm).sort()).toEqual(
      [
        "line 4, column 'status'",
        "line 5, column 'refund'",
        "line 5, column 'viewers'",
        "line 6, column 'key'",
        'line 7',
        "line 8, column 'key'",
        "line 9, column 'key'",
        "line 10, column 'summary'",
        'line 11',
      ].sort(),
    )
  })

  test('imports only the valid rows', async () => {
    await importInvalidRows()
    expect(await findNode('SupportCase', 'a')).toBeDefined()
    expect(await findNode('SupportCase', 'b')).toBeUndefined()
    expect(await findNode('SupportCase', 'e')).toBeUndefined()
  })

  test('prunes nothing', async () => {
    await importInvalidRows()
    expect(await findNode('SupportCase', 'old')).toBeDefined()
  })

  test('leaves the last successful run in the status', async () => {
    await importInvalidRows()
    const { imports } = JSON.parse((await expectCommand('status', '--json')).stdout)
    expect(imports).toMatchObject([{ source: 'desk', type: 'SupportCase', created: 1 }])
  })
})

describe('updates', () => {
  const importGroups = (content, options?) => importRecords(content, { type: 'Group', ...options })
  async function createGroup() {
    await expectImport(
      importGroups(
        'key,name,active,meeting day,administrator,viewers,editors,parent,attributes.room\n' +
          'g,Choir,Y,Monday,"Doe, J",user:ana,user:ben,Note:n,Hall\n',
      ),
    )
    return findNode('Group', 'g')
  }
  const WITHOUT_GRANTS = 'key,meetingDay\ng,\nnew,Friday\n'

  test('imports links, a parent, attributes and grants from columns', async () => {
    expect(await createGroup()).toMatchObject({
      links: { administrator: ['Doe, J'] },
      parent: { type: 'Note', key: 'n' },
      attributes: { room: 'Hall' },
    })
    expect((await consultNode('ana', 'Group', 'g')).name).toBe('Choir')
  })

  test('clears blank cells and omitted grants, and keeps omitted fields', async () => {
    const original = await createGroup()
    await expectImport(importGroups('key,administrator,editors\ng,,user:ben\n'))
    const expected = { ...original, links: {}, viewers: [], parent: null }
    expect(await findNode('Group', 'g')).toEqual(expected)
    expect((await consultNode('ana', 'Group', 'g')).code).toBe('not_found')
  })

  test('keeps the fields that a JSON record omits, and clears the grants', async () => {
    const importPeople = (...people) =>
      importRecords(people.map((person) => JSON.stringify(person)).join('\n'), {
        type: 'Person',
        fileName: 'people.jsonl',
      })
    await expectImport(
      importPeople({ id: 1, name: 'A', email: 'a@example.com', viewers: ['user:ana'] }),
    )
    await expectImport(
      importPeople(
        { id: 1, name: 'B' },
        { id: 2, name: 'C', email: 'c@example.com', viewers: ['everyone'] },
      ),
    )
    expect(await findNode('Person', '1')).toMatchObject({
      fields: { name: 'B', email: 'a@example.com' },
      viewers: [],
    })
  })

  test('rejects a file without grants', async () => {
    await createGroup()
    expect((await importGroups(WITHOUT_GRANTS)).stderr).toContain('gives no grants')
  })

  test('--keep-grants rejects a new record', async () => {
    await createGroup()
    const { stderr } = await importGroups(WITHOUT_GRANTS, { keepGrants: true })
    expect(stderr).toContain("line 3: 'new' is new")
  })

  test('--keep-grants updates the fields and keeps the grants', async () => {
    await createGroup()
    await importGroups(WITHOUT_GRANTS, { keepGrants: true })
    const { editors, fields } = await findNode('Group', 'g')
    expect(editors).toEqual(['user:ben'])
    expect(fields).toEqual({ name: 'Choir', active: true })
  })
})

describe('requests', () => {
  const importNotes = (count, textLength) => {
    const rows = createLines(count, (index) => `n${index},Large,${'.'.repeat(textLength)}`)
    const options = { type: 'Note', viewers: 'everyone', json: false }
    return importRecords(`key,title,text\n${rows}`, options)
  }

  test('splits rows whose total size exceeds the request limit', async () => {
    expect((await importNotes(10, 1_100_000)).stdout).toContain('10 created')
  })

  test('rejects a row that exceeds the node size limit', async () => {
    expect((await importNotes(1, 1_600_000)).stderr).toMatch(/line 2: .*limit of 1.5 MB/)
  })

  test('splits a batch after status 413 until only the oversized row fails', async () => {
    const isTooLarge = ({ body }) => {
      const items = body?.nodes ?? body?.rows ?? []
      return items.length > 2 || body?.nodes?.some(({ key }) => key === 'p3')
    }
    const { report } = await importRecords(createProductsCsv(7), {}, (request, forward) =>
      isTooLarge(request) ? createErrorResponse(413) : forward(),
    )
    expect(report.counts.created).toBe(6)
    expect(report.errors.first).toEqual([expect.stringContaining('line 5')])
  })

  test('retries a write after status 503 and after a lost response', async () => {
    let writeCount = 0
    const proxy = await startHttpServer(async (request, response) => {
      const { method, headers } = request
      const attempt = request.url.endsWith('/nodes') ? ++writeCount : 0
      if (attempt === 1) return response.writeHead(503).end()
      const upstream = await realFetch(url + request.url, {
        method,
        body: method === 'GET' ? undefined : await buffer(request),
        headers: { authorization: headers.authorization },
      })
      if (attempt === 2) return response.destroy()
      response.writeHead(upstream.status, { 'content-type': 'application/json' })
      response.end(await upstream.text())
    })
    onTestFinished(proxy.stop)
    await expectImport(importRecords(createProductsCsv(1), { url: proxy.url }))
    expect(writeCount).toBe(3)
    expect(await findNode('Product', 'p0')).toMatchObject({ key: 'p0' })
  })
})

test("the summary names a record in which a user's edit is overwritten", async () => {
  const csv = 'key,name,active,editors\nchess,Chess,true,user:ana\ngo,Go,true,user:ana\n'
  await expectImport(importRecords(csv, { type: 'Group' }))
  const { id } = await findNode('Group', 'chess')
  const args = JSON.stringify({ id, name: 'Blitz' })
  await expectCommand('call', 'add_or_update_group', args, '--as', 'ana')
  const { stdout } = await importRecords(csv, { type: 'Group', json: false })
  expect(stdout).toMatch(/a user's edit is overwritten:\n {2}'chess': name\n$/)
})

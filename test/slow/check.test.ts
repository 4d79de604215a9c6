import { expect, test } from 'vitest'
import { createScratchProject } from '../node/support/project.ts'

const IMPORTS = "import { reader } from './schema.ts'\n"

async function readCheckErrors(project) {
  const { failed, output } = await project.runCommand('npm', 'run', '--silent', 'check')
  expect(failed, output).toBe(true)
  return output.trim().split('\n')
}

test('reports every error in readers and tools with its source location', async () => {
  const project = createScratchProject()
  project.writeFile(
    'readers/extra.ts',
    `${IMPORTS}export const unknown = reader('Prodct', { read: () => ({}) })\n` +
      "export const second = reader('Note', { read: () => ({}) })\n",
  )
  project.writeFile(
    'readers/unlisted.ts',
    `${IMPORTS}\nexport const unlisted = reader('GroupType', { read: () => ({}) })\n`,
  )
  project.replaceText(
    'readers/index.ts',
    'import { group }',
    "import { second, unknown } from './extra.ts'\nimport { group }",
  )
  project.replaceText('readers/index.ts', 'product, group]', 'product, group, unknown, second]')
  project.replaceText('readers/product.ts', 'read:', 'raed:')
  project.replaceText('readers/person.ts', 'cases: { take', 'case: { take')
  project.replaceText('readers/tools/invoices.ts', "'currency'", "'curency'")
  expect(await readCheckErrors(project)).toEqual([
    "readers/person.ts:4: reader for Person: 'case' is not a link of Person. Did you mean 'cases'?",
    'readers/product.ts:3: reader for Product: ' +
      "'read' must be a function. 'raed' is not known. Did you mean 'read'?",
    "readers/extra.ts:2: reader for Prodct: 'Prodct' is not a type. Did you mean 'Product'?",
    'readers/extra.ts:3: reader for Note: ' +
      'Note has two readers, and a type can have one. The other is at readers/note.ts:3.',
    'readers/tools/invoices.ts:6: list of Invoice: ' +
      "'curency' is not a field or link of Invoice. Did you mean 'currency'?",
    'readers/unlisted.ts:3: reader for GroupType: ' +
      "It was written but never registered. Add it to 'readers' in workspace({ … }).",
  ])
})

test('reports a misspelled title, option or link in the schema', async () => {
  const project = createScratchProject()
  project.replaceText('readers/schema.ts', "title: 'summary'", "title: 'sumary'")
  project.replaceText('readers/schema.ts', 'attributes: true', 'atributes: true')
  project.replaceText(
    'readers/schema.ts',
    "reverse('SupportCase', 'customer')",
    "reverse('Invoice', 'costumer'), likes: ['Prodcut']",
  )
  expect(await readCheckErrors(project)).toEqual([
    'readers/schema.ts:4: schema: type SupportCase: ' +
      "'sumary' is not a field, so it cannot be the title. Did you mean 'summary'?",
    "readers/schema.ts:4: schema: type Group: 'atributes' is not known. Did you mean 'attributes'?",
    'readers/schema.ts:4: schema: type Person, link cases: ' +
      "'costumer' is not a link from Invoice to Person. Did you mean 'customer'?",
    'readers/schema.ts:4: schema: ' +
      "type Person, link likes: 'Prodcut' is not a type. Did you mean 'Product'?",
  ])
})

test('reports type errors inside readers', async () => {
  const project = createScratchProject()
  project.replaceText('readers/support-case.ts', 'ticket.summary', 'ticket.sumary')
  project.replaceText('readers/support-case.ts', 'ticket.refund', 'ticket.refund.toFixed(2)')
  project.replaceText(
    'readers/product.ts',
    '({ name, description, active }),',
    '[name, description, active],',
  )
  project.replaceText(
    'readers/note.ts',
    '({ title, text: scope.cite(text) })',
    "({ title, text, n: scope.all('Person').where({ salary: 1 }).count() })",
  )
  const lines = (await readCheckErrors(project)).filter((line) => line.startsWith('readers/'))
  expect(lines).toEqual([
    expect.stringMatching(/^readers\/note.ts:4: reader for Note: .*'salary' does not exist/),
    expect.stringMatching(/^readers\/product.ts:4: reader for Product: .*not assignable/),
    expect.stringMatching(
      /^readers\/support-case.ts:9: reader for SupportCase: .*'sumary'.*Did you mean 'summary'/,
    ),
    expect.stringMatching(
      /^readers\/support-case.ts:12: reader for SupportCase: .*possibly 'undefined'/,
    ),
  ])
})

test('fails wrangler deploy on a type error', async () => {
  const project = createScratchProject()
  project.replaceText('readers/support-case.ts', 'ticket.summary', 'ticket.sumary')
  const [errorLine] = (await readCheckErrors(project)).filter((line) => line.startsWith('readers/'))
  expect(await project.runCommand('npx', 'wrangler', 'deploy', '--dry-run')).toEqual({
    failed: true,
    output: expect.stringContaining(errorLine),
  })
})

test('prints the lines that a wrangler.toml without the queue lacks', async () => {
  const project = createScratchProject()
  const config = project.readFile('wrangler.toml')
  const [queueLines] = /^\[\[queues.producers.*^max_concurrency = 1$/ms.exec(config)
  project.replaceText('wrangler.toml', queueLines, '')
  expect(await project.runCommand('npm', 'run', '--silent', 'check')).toEqual({
    failed: false,
    output: expect.stringContaining(queueLines),
  })
})

test('reports type errors in writes through scope', async () => {
  const project = createScratchProject()
  project.replaceText('readers/index.ts', 'search, workspace', 'search, tool, workspace')
  const tools = [
    "writes: true, run: (_, scope) => scope.create('Group', { name: 'A', attributes: { a: 1 } })",
    "writes: true, run: (_, scope) => scope.create('Group', { nmae: 'A' })",
    "writes: true, run: (_, scope) => scope.create('Group', { viewers: ['everyone'] })",
    "run: (_, scope) => scope.delete({ type: 'Group', id: 'a' })",
  ].map((options, index) => `tool({ name: 't${index}', description: 'T.', ${options} }),\n`)
  project.replaceText('readers/index.ts', 'tools: [', `tools: [\n${tools.join('')}`)
  expect(await readCheckErrors(project)).toEqual([
    expect.stringMatching(/tool t1: .*'nmae' does not exist/),
    expect.stringMatching(/tool t2: .*'viewers' does not exist/),
    expect.stringMatching(/tool t3: .*'delete' does not exist/),
  ])
})

// A workspace with each kind of write tool. `run_handler` runs a function that the test supplies.
import { defineGraph, visibleTo, z } from 'consult-worker'
import { createUniqueName, deployWorkspace, expectOk, sendAsAdmin, writeNodes } from './api.ts'

let handler

export function setHandler(newHandler) {
  handler = newHandler
}

/** Runs `toolHandler(scope)` as a tool with `writes: true`, and returns its result. */
export function runHandler(member, toolHandler) {
  setHandler(toolHandler)
  return member.getResult('run_handler')
}

/** `options` are added to those of `workspace`. */
export function deployWritesWorkspace(options = {}) {
  const { reader, addOrUpdate, remove, tool, workspace } = defineGraph({
    Employee: { title: 'name', fields: { name: z.string(), email: z.string().optional() } },
    Project: {
      title: 'name',
      fields: { name: z.string(), cost: visibleTo('finance', z.number().optional()) },
      links: { owner: 'Employee', dependencies: ['Project'] },
      attributes: true,
    },
  })
  const project = reader('Project', { read: ({ name, attributes }) => ({ name, attributes }) })
  const employee = reader('Employee', { read: (_node, scope) => handler(scope) })
  const run = (_args, scope) => handler(scope)
  const tools = [
    addOrUpdate(project, {
      description: 'Saves.',
      edit: ['name', 'owner', 'dependencies', 'attributes'],
      create: { by: ['everyone'], editors: ['creator'] },
    }),
    addOrUpdate(project, { name: 'rename_project', description: 'Renames.', edit: ['name'] }),
    addOrUpdate(employee, { description: 'Saves.', edit: ['name'] }),
    remove('Project', { description: 'Deletes.', unlessLinked: true }),
    remove('Employee', { description: 'Deletes.' }),
    remove('FileEntry', { name: 'delete_file', description: 'Deletes.' }),
    tool({ name: 'run_read_handler', description: 'Reads.', run }),
    tool({
      name: 'run_handler',
      description: 'Writes.',
      writes: true,
      create: { Employee: { by: ['team:hr'], viewers: ['everyone'], editors: ['team:hr'] } },
      run,
    }),
  ]
  const readers = [project, employee]
  return deployWorkspace(workspace({ instructions: 'Be brief.', readers, tools, ...options }))
}

/** Writes a node whose name is its key, and returns `{id, type, key}`. */
export async function writeNode(type, { key = createUniqueName('node'), fields, ...properties }) {
  const [id] = await writeNodes({ type, key, fields: { name: key, ...fields }, ...properties })
  return { id, type, key }
}

export const isNodeStored = async ({ id }) =>
  (await sendAsAdmin('GET', `/nodes/${id}`)).status === 200

export const listAuditEntries = async (member) =>
  (await expectOk(sendAsAdmin('GET', `/conversations/${member.id}/audit`))).entries.filter(
    ({ tool }) => tool,
  )

export const defineProjectAttribute = (name, definition = {}) =>
  expectOk(sendAsAdmin('PUT', `/attributes/Project/${name}`, definition))

export const callWithKey = (member, tool, args) =>
  member.request('POST', `/tools/${tool}`, args, { 'idempotency-key': 'key-1' })

/** A D1 interceptor whose write commits, and whose caller gets an error that is not retried. */
export async function failAfterCommit(send) {
  await send()
  throw new Error('D1 timed out')
}

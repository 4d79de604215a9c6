import { expect } from 'vitest'
import { createPrivateConversation } from './api.ts'

/** Uploads a file to a new conversation, and returns functions that query it. */
export async function uploadTable(content, name = 'table.csv') {
  const { member } = await createPrivateConversation()
  const { id } = await member.upload(name, content)
  const query = (sql, args = {}) => member.consult(id, { sql, ...args })
  async function getRows(sql) {
    const result = await query(sql)
    expect(result.ok, result.error).toBe(true)
    return result.rows
  }
  return { member, id, query, getRows, consult: (args = {}) => member.consult(id, args) }
}

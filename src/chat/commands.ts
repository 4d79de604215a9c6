import { resolveApproval } from '../assistant/turn.ts'
import { isId } from '../common/ids.ts'
import { truncateText } from '../common/text/strings.ts'
import { attachItem, detachItem, listAttachments } from '../conversation/attachments.ts'
import { defineMemberOperation, type Session } from '../conversation/session.ts'
import type { ConversationState } from '../conversation/state.ts'
import { addPage } from '../conversation/uploads/uploader.ts'
import { loadSearchPage } from '../tools/kinds/search.ts'
import type { Button, ChatAdapter } from './adapters/adapter.ts'
import { type ButtonAction, type Command, createButton } from './command-syntax.ts'
import type { Reply } from './outbox.ts'
import type { Author, ChatThread } from './thread.ts'

const MAX_BUTTON_COUNT = 20
const MAX_EXCERPT_LENGTH = 160

export const formatHelp = ({ commandPrefix: prefix }: ChatAdapter): string =>
  `Ask me a question, or send me a file and ask about it.
${prefix}search WORDS finds records and files, with a button to attach each.
${prefix}attach LINK attaches a web page.
${prefix}list shows what is attached, with a button to detach each.
${prefix}new starts afresh, with no history and nothing attached.`

export async function runCommand(
  thread: ChatThread,
  author: Author,
  { name, argument }: Command,
): Promise<Reply> {
  const { state } = thread
  const { user, sender } = author
  if (name === 'list') return listItems(state, { user })
  if (name === 'new') return resetConversation(thread, author)
  if (name === 'attach' && isId(argument)) return attachRecord(state, user, argument)
  if (name === 'attach' && /^https?:\/\/\S+$/i.test(argument)) {
    const { title } = await addPage(thread.createUploadTarget(author, { id: argument }), argument)
    return { text: `Attached '${title}'.` }
  }
  if ((name === 'attach' || name === 'search') && argument)
    return searchItems(state, { user }, argument)
  return { text: formatHelp(thread.getAdapter(sender)) }
}

export async function runButtonAction(
  thread: ChatThread,
  { user, sender }: Author,
  { action, id }: ButtonAction,
): Promise<Reply | undefined> {
  const { state } = thread
  if (action === 'attach') return attachRecord(state, user, id)
  if (action === 'detach') {
    await detachItem(state, { user }, id)
    await thread.revokeDetachedFiles(sender)
    return { text: 'Detached.' }
  }
  await resolveApproval(state, { user }, id, action === 'approve')
}

async function resetConversation(thread: ChatThread, { user, sender }: Author): Promise<Reply> {
  const { state } = thread
  for (const { id } of state.getAttachments()) state.removeAttachment(id)
  await thread.revokeDetachedFiles(sender)
  const startsAfter = state.log.appendEvent(user, { action: 'new', outcome: 'ok' })
  state.metadata = { ...state.requireMetadata(), startsAfter }
  return { text: 'Started afresh. Earlier messages and attachments are left out from here on.' }
}

function createItemButtons(
  { state }: Session,
  action: 'attach' | 'detach',
  items: { id: string; title: string }[],
): Button[] {
  const verb = action === 'attach' ? 'Attach' : 'Detach'
  return items
    .map(({ id, title }, index) =>
      createButton(`${verb} ${index + 1}: ${title}`, { action, conversation: state.id, id }),
    )
    .slice(-MAX_BUTTON_COUNT)
}

const searchItems = defineMemberOperation(async (session, query: string): Promise<Reply> => {
  const { graph } = session
  const { hits, next } = await loadSearchPage(graph, [...graph.schema.types.keys()], { query })
  if (!hits.length) return { text: 'No item has these words. Try others.' }
  const lines = hits.map(({ title, type, excerpt }, index) =>
    `${index + 1}. ${title} (${type})\n${truncateText(excerpt, MAX_EXCERPT_LENGTH)}`.trim(),
  )
  if (next) lines.push('There are more. Add a word to narrow them down.')
  const buttons = createItemButtons(session, 'attach', hits)
  return { text: lines.join('\n\n'), buttons, fromSequence: session.commit() }
})

const listItems = defineMemberOperation(async (session): Promise<Reply> => {
  const items = await listAttachments(session)
  if (!items.length) return { text: 'Nothing is attached.' }
  const text = items.map(({ title, type }, index) => `${index + 1}. ${title} (${type})`).join('\n')
  return {
    text,
    buttons: createItemButtons(session, 'detach', items),
    fromSequence: session.commit(),
  }
})

async function attachRecord(state: ConversationState, user: string, id: string): Promise<Reply> {
  const { title } = await attachItem(state, { user }, id)
  const fromSequence = state.log.getLastSeq()
  if (state.requireMetadata().chat?.direct) return { text: `Attached '${title}'.`, fromSequence }
  const text =
    `Attached '${title}', in the group and here. ` +
    'If some in the group may not see it, ask me about it here.'
  return { text, fromSequence, forward: {} }
}

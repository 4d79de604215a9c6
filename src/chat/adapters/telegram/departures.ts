import { z } from 'zod'
import { ALL_MEMBERS } from '../../../ingest/nodes/chat-grants.ts'
import { type Departure, toEpochMilliseconds } from '../adapter.ts'

const idHolderSchema = z.object({ id: z.int() })
const chatEventSchema = z.object({ chat: idHolderSchema, date: z.int().optional() })

const memberUpdateSchema = chatEventSchema.extend({
  new_chat_member: z.object({
    user: idHolderSchema,
    status: z.string(),
    is_member: z.boolean().optional(),
  }),
})

const updateSchema = z.object({
  message: chatEventSchema
    .extend({ left_chat_member: idHolderSchema.optional(), migrate_to_chat_id: z.int().optional() })
    .optional(),
  chat_member: memberUpdateSchema.optional(),
  my_chat_member: memberUpdateSchema.optional(),
})

// A restricted user can be in or out of the group.
export const hasLeft = ({ status, is_member }: { status: string; is_member?: boolean }): boolean =>
  status === 'left' || status === 'kicked' || is_member === false

const createDeparture = (
  { chat, date }: z.output<typeof chatEventSchema>,
  userId?: number,
): Departure => ({
  chat: String(chat.id),
  member: String(userId ?? ALL_MEMBERS),
  accounts: userId ? [`telegram:${userId}`] : [],
  leftAt: toEpochMilliseconds(date),
})

/** Returns the departure that an update reports, if any. */
export function parseTelegramDeparture(input: unknown): Departure | undefined {
  const {
    message,
    chat_member: member,
    my_chat_member: bot,
  } = updateSchema.safeParse(input).data ?? {}
  if (message?.left_chat_member) return createDeparture(message, message.left_chat_member.id)
  if (member && hasLeft(member.new_chat_member))
    return createDeparture(member, member.new_chat_member.user.id)
  // After either of these, no departure is reported for this chat id.
  if (bot && hasLeft(bot.new_chat_member)) return createDeparture(bot)
  if (message?.migrate_to_chat_id) return createDeparture(message)
}

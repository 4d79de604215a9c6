import { effect, signal } from '@preact/signals'
import { Connection, ConsultAdmin, ConsultClient } from '../../client/index.ts'
import { encodeName, parseNameInput } from '../../common/subject-syntax.ts'
import type { CallerDescription, IssuedToken, SignInCode } from '../../wire/tokens.ts'

export interface Session {
  /** A user token or an admin session token. The admin key is never stored. */
  token: string
  isAdmin: boolean
  /** The token's user, or the user that the admin views as. */
  user?: string
  /** The conversation that the token is bound to. */
  conversation?: string
}

const STORAGE_KEY = 'consult-session'
const TOKEN_CACHE_TTL_MS = 30 * 60_000
const url = location.origin

const readStoredSession = (): Session | null =>
  JSON.parse(localStorage.getItem(STORAGE_KEY) ?? 'null')

export const session = signal(readStoredSession())
/** The error that ended the session or prevented sign-in. */
export const signOutReason = signal<string>()

effect(() => {
  if (session.value) localStorage.setItem(STORAGE_KEY, JSON.stringify(session.value))
  else localStorage.removeItem(STORAGE_KEY)
})

const tokenCache = new Map<string, { token: Promise<string>; mintedAt: number }>()

// Tabs share the token, but each keeps its own viewed user.
addEventListener('storage', () => {
  if (readStoredSession()?.token === session.value?.token) return
  tokenCache.clear()
  session.value = readStoredSession()
})

export const admin = new ConsultAdmin({ url, key: () => session.value?.token ?? '' })

function getUserToken(user: string): string | Promise<string> {
  if (!session.value?.isAdmin) return session.value?.token ?? ''
  const cached = tokenCache.get(user)
  if (cached && Date.now() - cached.mintedAt < TOKEN_CACHE_TTL_MS) return cached.token
  const token = admin.mintToken(encodeName('user', user)).then(({ token }) => token)
  tokenCache.set(user, { token, mintedAt: Date.now() })
  token.catch(() => tokenCache.delete(user))
  return token
}

/**
 * An admin session calls with a token minted for `user`, so it gets exactly that user's results.
 */
export const createUserClient = (
  user: string,
  fetch?: (url: string, init: RequestInit) => Promise<Response>,
): ConsultClient => new ConsultClient({ url, fetch, token: () => getUserToken(user) })

export function setViewedUser(user: string): void {
  if (session.value) session.value = { ...session.value, user }
}

export function signOut(reason?: string): void {
  tokenCache.clear()
  signOutReason.value = reason
  session.value = null
}

/** Returns a member of the newest conversation. The creator can be a chat platform, not a user. */
async function findDefaultUser(key: string): Promise<string | undefined> {
  const { conversations } = await new ConsultAdmin({ url, key }).listConversations()
  return conversations.flatMap(({ members }) => members)[0]
}

export async function signInWithCode(code: string, user?: string): Promise<void> {
  const connection = new Connection({ url })
  const { token } = await connection.json<IssuedToken>('POST', '/v1/admin-sessions', {
    body: { code },
  })
  tokenCache.clear()
  session.value = {
    token,
    isAdmin: true,
    user: user ? parseNameInput('user', user) : await findDefaultUser(token),
  }
}

/** `secret` is a user token, which is always a JWT, or else the admin key. */
export async function signIn(secret: string): Promise<void> {
  const connection = new Connection({ url }, secret)
  if (/^eyJ[\w-]*\./.test(secret)) {
    const { user, conversation } = await connection.json<CallerDescription>('GET', '/v1/caller')
    session.value = { token: secret, isAdmin: false, user, conversation }
  } else {
    const { code } = await connection.json<SignInCode>('POST', '/v1/admin/sign-in-codes')
    await signInWithCode(code)
  }
}

import { beforeAll, describe, expect, test } from 'vitest'
import {
  buildPerson,
  buildSupportCase,
  createPrivateConversation,
  createUniqueName,
  deployWorkspace,
  writeNodes,
} from '../../support/api.ts'
import { buildPdf } from '../../support/pdf-file.ts'
import { createRange } from '../../support/results.ts'
import testWorkspace from '../../workspace/index.ts'
import { search, workspace } from '../../workspace/schema.ts'

beforeAll(() => {
  const { options } = testWorkspace
  const thesaurus = search({ name: 'thesaurus', synonyms: [['PTO', 'annual leave', 'holiday']] })
  return deployWorkspace(workspace({ ...options, tools: [...options.tools, thesaurus] }))
})

/** Stores `[title, text]` pairs as the notes of a new user, oldest first. */
async function createLibrary(...notes) {
  const { member, viewers } = await createPrivateConversation()
  const nodes = notes.map(([title, text]) => ({
    type: 'Note',
    key: createUniqueName('note'),
    viewers,
    fields: { title, text },
  }))
  for (let start = 0; start < nodes.length; start += 1000)
    await writeNodes(...nodes.slice(start, start + 1000))
  const getResult = (query, tool = 'search') => member.getResult(tool, { query })
  const listTitles = async (query, tool?) =>
    (await getResult(query, tool)).results.map(({ title }) => title)
  return { member, viewers, getResult, listTitles }
}

describe('matching', () => {
  let library

  beforeAll(async () => {
    library = await createLibrary(
      ['Grouped', 'The total is 12,500.00 euros.'],
      ['Plain', 'We paid 98000 in 2018.'],
      ['Policy', 'This policy covers reimbursement.'],
      ['Alfreds Futterkiste', 'A customer in Berlin.'],
      ['Russian', 'Мы подписали договор с поставщиком.'],
      ['German', 'Die Rechnung liegt in der Straße.'],
      ['Korean', '청구서를 확인하세요'],
      ['Polish', 'Magazyn w Łodzi'],
      ['Control', 'Quality control'],
      ['Price', 'It costs 1,234.50 at 2026-04-02T09:30:00Z, with a 27 inch monitor.'],
      ['Arabic', 'الإجازة للموظف ٧٧٥٠٠'],
      ['Thai', 'พนักงานประจำ ลาพักร้อนได้ 10 วัน'],
      ['Account', 'Номер счета'],
      ['Leave', 'Ask for annual leave early.'],
      ['Reversed', 'Leave the annual report here.'],
    )
  })

  test.each([
    ['12500', 'Grouped'],
    ['98,000', 'Plain'],
    ['FY2018', 'Plain'],
    ['policies', 'Policy'],
    ['reimburse', 'Policy'],
    ['Futerkiste', 'Alfreds Futterkiste'],
    ['Futterkste', 'Alfreds Futterkiste'],
    ['договора поставщика', 'Russian'],
    ['Rechnungen strasse', 'German'],
    ['청구서는', 'Korean'],
    ['lodzi', 'Polish'],
    ['1234.5', 'Price'],
    ['2026-04-02', 'Price'],
    ['27" monitor with 24" arm', 'Price'],
    ['إجازة', 'Arabic'],
    ['77500', 'Arabic'],
    ['ประจำเดือน', 'Thai'],
    ['ลาพักร้อน10วัน', 'Thai'],
    ['счет', 'Account'],
    ['„annual leave“', 'Leave'],
    ['what is the unheard-of policy', 'Policy'],
    ['"annual leave" report', 'Leave'],
    ['“annual leave”', 'Leave'],
  ])('%s finds only %s', async (query, title) => {
    expect(await library.listTitles(query)).toEqual([title])
  })

  test('a word does not match another that only begins like it', async () => {
    expect(await library.listTitles('contract')).toEqual([])
  })

  test('a quoted word is not corrected', async () => {
    expect(await library.listTitles('"Futerkiste"')).toEqual([])
  })

  test("a workspace's synonyms match, as phrases", async () => {
    expect(await library.listTitles('pto', 'thesaurus')).toEqual(['Leave'])
    expect(await library.listTitles('pto')).toEqual([])
  })

  test('the notice names the terms that nothing contains', async () => {
    const { notice } = await library.getResult('Berlin zeppelin contract')
    expect(notice).toBe("No item contains 'zeppelin', 'contract'.")
  })

  test('the notice names a term that was corrected', async () => {
    const { notice } = await library.getResult('Alfreds Futerkiste')
    expect(notice).toBe("These results have only words that resemble 'Futerkiste'.")
  })

  test('the notice says that a query has too many terms', async () => {
    const query = createRange(40).map((index) => `term${index}`)
    expect((await library.getResult(query.join(' '))).notice).toContain('too long')
  })
})

describe('ranking', () => {
  test.each([
    ['a rare term over a common one', 'pump impeller', 'The impeller broke.', 'The pump broke.'],
    ['a phrase over distant words', 'pump seal', 'A pump seal is here.', 'A seal is a pump.'],
    ['the typed form over a related one', 'Rechnung', 'Eine Rechnung', 'Zwei Rechnungen'],
  ])('prefers %s', async (_name, query, best, other) => {
    const { listTitles } = await createLibrary(['Best', best], ['Other', other], ['Third', other])
    expect((await listTitles(query))[0]).toBe('Best')
  })

  test('puts the record of the named type first, for a number that others mention', async () => {
    const { viewers, listTitles } = await createLibrary(['10643', 'Invoice 10643, invoice 10643'])
    const fields = { number: '10643', total: 5, currency: 'EUR', due: '2026-01-01' }
    await writeNodes({ type: 'Invoice', key: 'i', viewers, fields: { ...fields, number: '10644' } })
    await writeNodes(buildSupportCase('c', viewers, { body: 'Invoice 10644 is invoice 10644.' }))
    expect((await listTitles('invoice 10644'))[0]).toBe('10644')
  })

  test('puts an exact name before longer names that contain it', async () => {
    const { viewers, listTitles } = await createLibrary(['About Ana Lima', 'Ana Lima, Ana Lima.'])
    await writeNodes(buildPerson('lima', viewers, { name: 'Ana Lima' }))
    expect(await listTitles('ana lima')).toEqual(['Ana Lima', 'About Ana Lima'])
  })
})

test.each([
  ['Anna Williams', 'Anna William'],
  ['C++', 'C#'],
])('the exact title %s comes before the newer %s', async (title, other) => {
  const { listTitles } = await createLibrary([title, 'Text'], [other, 'Text'])
  expect(await listTitles(title)).toEqual([title, other])
})

test('a question finds the record that it names among newer mentions', async () => {
  const { viewers, listTitles } = await createLibrary()
  const fields = { number: '10643', total: 5, currency: 'EUR', due: '2026-01-01' }
  await writeNodes({ type: 'Invoice', key: 'named', viewers, fields })
  const mention = { summary: 'Invoice 10643 follow-up', body: 'The status of invoice 10643.' }
  await writeNodes(
    ...createRange(300).map((index) => buildSupportCase(`m${index}`, viewers, mention)),
  )
  expect((await listTitles('What is the status of invoice 10643?'))[0]).toBe('10643')
})

test('other forms of common words find the old note that has them together', async () => {
  const others = createRange(600).map((index) => [
    'Other',
    index % 2 ? 'Rechnungen' : 'Lieferanten',
  ])
  const { listTitles } = await createLibrary(['Both', 'Rechnungen der Lieferanten'], ...others)
  expect((await listTitles('Rechnung Lieferant'))[0]).toBe('Both')
})

test('a related form is found behind newer words with the same root', async () => {
  const others = createRange(60).map(() => ['Other', 'Rechner'])
  const { listTitles } = await createLibrary(['Old', 'Rechnungen'], ...others)
  expect(await listTitles('Rechnung')).toEqual(['Old'])
})

test('a page of hits full of escaped characters fits in a result', async () => {
  const text = `kettle${'"\u0001'.repeat(300)}`
  const { listTitles } = await createLibrary(...createRange(10).map(() => [text, text]))
  expect(await listTitles('kettle')).toHaveLength(10)
})

describe('among thousands of newer matches', () => {
  let library

  beforeAll(async () => {
    const colors = ['amber', 'beige', 'coral', 'denim', 'ebony', 'fawn', 'gold', 'hazel']
    const newerNotes = createRange(2400).map((index) => [
      `Kettle note ${index}`,
      `A ${index % 2 ? 'valve' : 'spout'} report with a lid. See SC-77, ` +
        `${index % 3 ? '' : colors[(index / 3) % 8]}.`,
    ])
    library = await createLibrary(
      ['Kettle', 'An appliance.'],
      ['Both', 'The spout has a valve.'],
      ['Lid manual', 'How to open it.'],
      ['Repeated', 'Valve, valve and valve.'],
      ['Phrase', 'A lid report.'],
      ['Colors', 'Amber, coral, ebony and gold.'],
      ['Identifier', 'SC-77'],
      ...newerNotes,
    )
  })

  test.each([
    ['kettle', 'Kettle'],
    ['valve spout', 'Both'],
    ['lid', 'Lid manual'],
    ['valve', 'Repeated'],
    ['lid report', 'Phrase'],
    ['is it amber, beige, coral, denim, ebony or gold', 'Colors'],
    ['SC-77', 'Identifier'],
  ])('%s finds the old note %s first', async (query, title) => {
    expect((await library.listTitles(query))[0]).toBe(title)
  })
})

describe('a long text', () => {
  const filler = 'Life insurance is a policy of the company. '.repeat(400)
  const answer = 'Parental leave lasts sixteen weeks.'

  test('has the sentence that matched as its excerpt', async () => {
    const { getResult } = await createLibrary(['Handbook', `😀 ${filler}${answer} ${filler}`])
    expect((await getResult('parental leave policy')).results[0].excerpt).toContain(answer)
  })

  test('has the quoted text in its excerpt, wherever its other terms are', async () => {
    const texts = createRange(14).map((index) => [
      'Note',
      `Alpha beta. ${filler}${'x '.repeat(55 + index)}omega protocol ${'y '.repeat(200)}`,
    ])
    const { results } = await (await createLibrary(...texts)).getResult(
      '"omega protocol" alpha beta',
    )
    expect(results.filter(({ excerpt }) => excerpt.includes('omega protocol'))).toHaveLength(10)
  })

  test('in a file has its best passage, however many short files match', async () => {
    const { member, getResult } = await createLibrary()
    const section = (text) => `${text} ${'Filler words. '.repeat(60)}\n\n`
    const terms = 'cloud segment revenue operating margin'
    const pairs = section('cloud segment') + section('revenue operating') + section('margin')
    await member.upload('report.txt', pairs.repeat(700) + section(terms))
    for (const index of createRange(49)) await member.upload(`${index}.txt`, `revenue ${index}`)
    expect((await getResult(terms)).results[0].excerpt).toContain(terms)
  })

  test('in a file has the page of its best passage', async () => {
    const { member, getResult } = await createLibrary()
    await member.upload('handbook.pdf', buildPdf(['Leave the keys.', 'Parental pay.', answer]))
    const { results } = await getResult('parental leave')
    expect(results).toMatchObject([{ page: 3, excerpt: answer }])
  })

  test('with a term in every passage does not hide other matches', async () => {
    const { member, listTitles } = await createLibrary(['Note', 'One policy.'])
    await member.upload('long.txt', filler.repeat(100))
    expect((await listTitles('policy')).sort()).toEqual(['Note', 'long.txt'])
  })

  test('ranks below a file whose one passage has all the terms', async () => {
    const { member, listTitles } = await createLibrary()
    await member.upload('together.txt', `${filler}${answer} ${filler}`)
    await member.upload('apart.txt', `Parental advice. ${filler} Leave now.`)
    expect(await listTitles('parental leave')).toEqual(['together.txt', 'apart.txt'])
  })
})

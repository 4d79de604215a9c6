import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { tokenize } from '../../../src/search/analyzer.ts'
import { MAX_CHUNK_COUNT, splitChunks } from '../../../src/search/field-chunks.ts'
import { createIndexColumns } from '../../../src/search/index-tokens.ts'
import { INDEX_VERSION } from '../../../src/search/index-version.ts'
import { parseQuery } from '../../../src/search/query.ts'

describe('tokenize', () => {
  test.each([
    ["The company's policies", 'the compani polici'],
    ['12,500.00 12.500 1,25,000 12\u00a0500', '12500 12500 125000 12500'],
    ['0.125 1.10 10.0.0.1', '0 125 1 10 10 0 0 1'],
    ['Straße Łódź İZMİR', 'strass lodz izmir'],
    ['東京tower', '東 京 tower'],
    ['ใบแจ้งหนี้ฉบับนี้', 'ใบ แจ้ง หนี้ ฉบับ นี้'],
  ])('%s is %s', (text, expected) => {
    expect(tokenize(text).join(' ')).toBe(expected)
  })
})

test('the stored tokens change only with INDEX_VERSION', () => {
  expect([
    INDEX_VERSION,
    ...createIndexColumns('Reimbursing FY2018 fees, fees, fees', true),
  ]).toEqual([
    2,
    '·reimb ·2018 ¶fee ¦reimburs¦fy2018¦fee¦fee¦fee ¦ §reimburs §fy2018 §fee',
    'reimburs fy2018 fee fee fee',
  ])
})

describe('parseQuery', () => {
  test.each([
    ['what is the year-end total?', ['year', 'end', 'total']],
    ['the who', ['the', 'who']],
    ['is it an IT problem', ['it', 'problem']],
    ['see INV-2024/17, ana@example.com.', ['see', 'inv 2024 17', 'ana exampl com']],
    ['"terms and conditions" apply', ['term and condit', 'appli']],
    ['a 5" nail', ['5', 'nail']],
    ['請求書', ['請 求', '求 書']],
  ])('%s has the terms %j', (query, expected) => {
    const exactTerms = parseQuery(query, 32).terms.filter(({ kind }) => kind === 'exact')
    expect(exactTerms.map(({ phrases }) => phrases[0].join(' '))).toEqual(expected)
  })
})

test('the chunks of a field have every word whole, and no other', async () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 20_000 }),
    fc.constantFrom('w', '😀w'),
    (count, prefix) => {
      const words = Array.from({ length: count }, (_, index) => `${prefix}${index}x`)
      const chunks = splitChunks(words.join(' '))
      expect(chunks.length).toBeLessThanOrEqual(MAX_CHUNK_COUNT)
      expect(new Set(chunks.join(' ').split(' ')).symmetricDifference(new Set(words)).size).toBe(0)
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 30 })
})

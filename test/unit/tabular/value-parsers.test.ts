import { describe, expect, test } from 'vitest'
import { isTimeZone, parseDateTime, toInstant } from '../../../src/tabular/date-parser.ts'
import { FormatDetector } from '../../../src/tabular/format-detector.ts'
import { isNullMarker, parseBoolean, parseNumber } from '../../../src/tabular/value-parsers.ts'

test.each([
  ['1,234', 1234, 1.234],
  ['1,234.50', 1234.5, undefined],
  ['1.234,50 €', undefined, 1234.5],
  ['1\u00a0234', 1234, 1234],
  ["1'234.5", 1234.5, undefined],
  ['12,34,567', 1234567, undefined],
  ['0,123', undefined, 0.123],
  ['($5)', -5, -5],
  ['5-', -5, -5],
  ['12,-', undefined, 12],
  ['€ 1.200,–', undefined, 1200],
  ["-1'200.--", -1200, undefined],
  ['12,50-', undefined, -12.5],
  ['−１２', -12, -12],
  ['1.5e3', 1500, undefined],
  ['1e999', undefined, undefined],
  ['12€50', undefined, undefined],
  ['10²', undefined, undefined],
  ['', undefined, undefined],
])('parses %j as %s with a decimal point and %s with a decimal comma', (text, point, comma) => {
  expect(parseNumber(text)).toEqual({ point, comma })
})

test.each([
  ['Yes', true],
  ['sí', true],
  ['FALSCH', false],
  ['0', false],
  ['maybe', undefined],
])('parses %j as the boolean %s', (text, expected) => {
  expect(parseBoolean(text)).toBe(expected)
})

test('recognizes null markers', () => {
  expect(['', 'N/A', '\\N', '—', '0', 'nan'].filter(isNullMarker)).toEqual(['', 'N/A', '\\N', '—'])
})

describe('dates', () => {
  test.each([
    '2026-03-04',
    '2026/3/4',
    '20260304',
    '2026年3月4日',
    '4. März 2026',
    'March 4th, 2026',
    'Wed, 04 Mar 26',
    '1772582400',
  ])('parses %j in either order as 2026-03-04', (text) => {
    expect(parseDateTime(text).dates).toEqual({ dmy: '2026-03-04', mdy: '2026-03-04' })
  })

  test.each([
    ['03/04/2026', '2026-04-03', '2026-03-04'],
    ['13/04/99', '1999-04-13', undefined],
    ['02/29/2024', undefined, '2024-02-29'],
    ['2026-02-29', undefined, undefined],
    ['March 2026', undefined, undefined],
    ['46095', undefined, undefined],
  ])('parses %j as %s day first and %s month first', (text, dmy, mdy) => {
    expect(parseDateTime(text).dates).toEqual({ dmy, mdy })
  })

  test.each([
    ['2026-07-01 9:30', '2026-07-01T07:30:00Z'],
    ['2026-01-01 12:05 a.m.', '2025-12-31T23:05:00Z'],
    ['2026-07-01T09:30:00.5Z', '2026-07-01T09:30:00.500Z'],
    ['2026-07-01 09:30 GMT-0430', '2026-07-01T14:00:00Z'],
    ['2026-07-01 24:00', '2026-07-01T22:00:00Z'],
    // These local times are skipped and repeated by daylight saving time.
    ['2026-03-29 02:30', '2026-03-29T01:30:00Z'],
    ['2026-10-25 02:30', '2026-10-25T00:30:00Z'],
    ['2026-07-01 25:00', undefined],
  ])('converts %j in Europe/Paris to %s', (text, expected) => {
    const parsed = parseDateTime(text)
    expect(toInstant(parsed.dates.dmy, parsed, 'Europe/Paris')).toBe(expected)
  })

  test('validates the name of a time zone', () => {
    expect(['UTC', 'Europe/Paris', 'Paris'].map(isTimeZone)).toEqual([true, true, false])
  })
})

describe('format inference', () => {
  function scanDates(texts, explicitOrder?) {
    const detector = new FormatDetector(explicitOrder)
    for (const [index, text] of texts.entries()) {
      const { dates, defaultOrder } = parseDateTime(text)
      detector.addSample(dates, { text, location: `line ${index + 1}` }, defaultOrder)
    }
    const values = texts.map((text) => detector.selectValue(parseDateTime(text).dates))
    return { values, ambiguity: detector.findAmbiguity() }
  }

  test.each([
    ['the last value', ['03/04/2026', '12/31/2026'], ['2026-03-04', '2026-12-31']],
    ['dots', ['03.04.2026'], ['2026-04-03']],
    ['a value that overrides dots', ['03.04.2026', '12.31.2026'], ['2026-03-04', '2026-12-31']],
    ['each value of a mixed column', ['13/04/2026', '04/14/2026'], ['2026-04-13', '2026-04-14']],
  ])('infers the order from %s', (_title, texts, values) => {
    expect(scanDates(texts)).toEqual({ values, ambiguity: undefined })
  })

  test('applies an explicit order to every value', () => {
    expect(scanDates(['03/04/2026', '12/31/2026'], 'dmy').values).toEqual(['2026-04-03', undefined])
  })

  test('reports the first ambiguous value', () => {
    expect(scanDates(['01/01/2026', '03/04/2026', '05/06/2026']).ambiguity).toEqual({
      text: '03/04/2026',
      location: 'line 2',
      values: ['2026-04-03', '2026-03-04'],
      isMixed: false,
    })
  })

  test('reports an ambiguous value in a column that has both orders', () => {
    expect(scanDates(['03/04/2026', '13/04/2026', '04/13/2026']).ambiguity.isMixed).toBe(true)
  })
})

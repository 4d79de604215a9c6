import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { uploadTable } from '../../support/tables.ts'

const FORMATS = [
  ['en-US', { currency: 'USD', currencySign: 'accounting' }],
  ['en-IN', { currency: 'INR' }],
  ['en-GB', { currency: 'GBP', currencyDisplay: 'code' }],
  ['de-DE', { currency: 'EUR' }],
  ['de-CH', { currency: 'CHF' }],
  ['fr-FR', { currency: 'EUR' }],
  ['nl-NL', { currency: 'EUR' }],
  ['pt-BR', { currency: 'BRL' }],
  ['sv-SE', { currency: 'SEK' }],
  ['pl-PL', { currency: 'PLN' }],
].map(([locale, options]) => new Intl.NumberFormat(locale, { style: 'currency', ...options }))

it.each(FORMATS.map((format) => [format.format(-1234.5), format]))(
  'sums amounts such as %s to the cent, with or without a total row',
  async (_example, { format }) => {
    const centsArbitrary = fc.array(fc.integer({ min: -1e9, max: 1e9 }), { minLength: 2 })
    const property = fc.asyncProperty(centsArbitrary, fc.boolean(), async (cents, hasTotal) => {
      const sum = cents.reduce((left, right) => left + right) / 100
      const rows = cents.map((value, index) => `${index + 1},Item,"${format(value / 100)}"`)
      if (hasTotal) rows.push(`,Total,"${format(sum)}"`)
      const { getRows } = await uploadTable(['id,item,amount', ...rows].join('\n'))
      expect(await getRows('SELECT count(*), sum(amount) FROM data')).toEqual([[cents.length, sum]])
    })
    await fc.assert(property, { seed: 1, numRuns: 3, endOnFailure: true })
  },
)

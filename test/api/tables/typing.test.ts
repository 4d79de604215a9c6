import { describe, expect, it } from 'vitest'
import { buildXlsx, encodeLatin1, encodeUtf16 } from '../../support/files.ts'
import { uploadTable } from '../../support/tables.ts'

const SUM_SQL = 'SELECT count(*), sum(amount) FROM data'
const HEADER = 'region,item,amount\n'
const EAST = 'East,Desk,1200.50\nEast,Lamp,34.25\n'
const WEST = 'West,Desk,-200\nWest,Sofa,5\n'

describe('a file as people save it has the sum of the clean file', () => {
  const formatAmounts = (...amounts) =>
    HEADER + amounts.map((amount, index) => `East,Item ${index},"${amount}"`).join('\n')
  it.each([
    ['title rows', `Sales report\nMarch 2026,,\n\n${HEADER}${EAST}${WEST}`],
    ['blank rows', `${HEADER}\n${EAST},,\n\n${WEST}\n\n`],
    ['a total row', `${HEADER}${EAST}${WEST}Total,,1039.75`],
    ['a total that is out of date', `${HEADER}${EAST}${WEST}TOTAL:,,999`],
    ['a total without a label', `${HEADER}${EAST}${WEST},,1039.75`],
    ['a total with another label', `${HEADER}${EAST}${WEST}All regions,,1039.75`],
    ['a total above the records', `${HEADER}Total,,1039.75\n${EAST}${WEST}`],
    ['a total and an average', `${HEADER}${EAST}${WEST}Summe,,1039.75\nAverage,,259.94`],
    [
      'subtotals',
      `${HEADER}${EAST}East Total,,1234.75\n${WEST}West,Total,-195\nGrand Total,,1039.75`,
    ],
    ['notes below', `${HEADER}${EAST}${WEST}\n* Excludes tax\nSource: ledger, March\nRows:,,4`],
    ['a row of units', `${HEADER},,(EUR)\n${EAST}${WEST}`],
    ['account details above', `Account,123\nPeriod,March\n${HEADER}${EAST}${WEST}`],
    ['full-width digits', formatAmounts('１，２００．５０', '34.25', '－２００', '５')],
    ['a rounded total of two columns', 'item,amount\na,1200.5\nb,34.25\nc,-200\nd,5\nTotal,1040'],
    ['a leading total of two columns', 'item,amount\nTotal,1040\na,1200.5\nb,34.25\nc,-200\nd,5'],
    ['figures below the total', `${HEADER}${EAST}${WEST}Total,,1039.75\nExchange rate,,1.08`],
    ['a compound label', 'item;amount\na;1200,5\nb;34,25\nc;-200\nd;5\nGesamtkosten;1039,75'],
    ['a last record named Max', `${HEADER}${EAST}West,Desk,-200\nMax,,5`],
    ['a repeated header', `${HEADER}${EAST}${HEADER}${WEST}`],
    ['a second table', `${HEADER}${EAST}${WEST}\nTargets\nregion,year,target\nEast,2026,9000`],
    [
      'semicolons and decimal commas',
      'region;item;amount\nE;a;1.200,50\nE;b;34,25\nW;a;-200\nW;c;5,-',
    ],
    ['accounting negatives', formatAmounts('$1,200.50', '$ 34.25', '($200.00)', '$5')],
    ['currency signs', formatAmounts('€ 1 200,50', '34,25 €', '−200 €', '€ 5')],
    ['currency codes', formatAmounts("CHF 1'200.50", '34.25 CHF', 'CHF -200', 'CHF 5')],
    ['UTF-16 and tabs', encodeUtf16(`${HEADER}${EAST}${WEST}`.replaceAll(',', '\t'))],
    ['Windows-1252', encodeLatin1(`${HEADER}${EAST}${WEST}`.replaceAll('Desk', 'Büromöbel'))],
  ])('%s', async (_title, content) => {
    const { getRows } = await uploadTable(content)
    expect(await getRows(SUM_SQL)).toEqual([[4, 1039.75]])
  })
})

describe('rows', () => {
  it('names a total row that was left out, in the first result and with each sum', async () => {
    const { consult, query } = await uploadTable(`${HEADER}${EAST}Total,,1234.75`)
    const note = "Total rows that were left out: 1 (row 4 'Total')"
    expect((await consult()).notice).toContain(note)
    expect((await query(SUM_SQL)).notice).toContain(note)
  })

  it('keeps customers whose names contain the word Total', async () => {
    const rows = 'Acme,Oslo,10\nTotal,Paris,25\nTotal Wine,Reno,7\nTotalEnergies,Paris,42'
    const { getRows } = await uploadTable(`customer,city,amount\n${rows}\nZed,Rome,1`)
    expect(await getRows(SUM_SQL)).toEqual([[5, 85]])
  })

  it.each(['Shell,100\nBP,80\nTotal,90', 'Total,90\nShell,100\nBP,80'])(
    'keeps and names the company Total in %j',
    async (rows) => {
      const result = await (await uploadTable(`company,amount\n${rows}`)).query(SUM_SQL)
      expect(result).toMatchObject({ rows: [[3, 270]], notice: expect.stringMatching(/may be/) })
    },
  )

  it('keeps and names a last record that equals the sum of the others', async () => {
    const { query } = await uploadTable('name,amount\nA,10\nB,20\nC,30\nD,60')
    const { rows, notice } = await query(SUM_SQL)
    expect(rows).toEqual([[4, 120]])
    expect(notice).toContain("may be totals, and are included: 1 (row 5 'D')")
  })

  it('keeps a record with a word for its amount after a blank row', async () => {
    const { consult } = await uploadTable(`${HEADER}${EAST}\nWest,Rug,pending\n${WEST}`)
    expect((await consult()).tables).toMatchObject([{ name: 'data', rowCount: 5 }])
  })

  it('reads the first row as a record if the file has no header', async () => {
    const { getRows } = await uploadTable(EAST + WEST)
    expect(await getRows('SELECT sum(column_3) FROM data')).toEqual([[1039.75]])
  })

  it.each([
    ['repeats a text of the next row', 'East,Rent,2000\nEast,Power,310'],
    ['has them in no order', 'Rent,1950,2000,1900\nPower,300,310,320'],
  ])('reads a first row with year-like amounts as a record if it %s', async (_, csv) => {
    const { getRows } = await uploadTable(csv)
    expect(await getRows('SELECT sum(column_3) FROM data')).toEqual([[2310]])
  })

  it('names a header that may be a record with a year-like amount', async () => {
    const { query } = await uploadTable('Rent,2000\nPower,310')
    expect((await query('SELECT * FROM data')).notice).toMatch(/row 1 .Rent.*may be a record/)
  })

  it('reads consecutive years as a header, without a notice', async () => {
    const { query } = await uploadTable('Cost,2025,2026\nRent,2000,2010\nPower,310,320')
    const result = await query('SELECT sum("2026") FROM data')
    expect([result.rows, result.notice]).toEqual([[[2330]], undefined])
  })

  it('names rows that an unquoted comma has shifted', async () => {
    const { query } = await uploadTable(`${HEADER}${EAST}${WEST}West,Rug,1,200`)
    expect((await query(SUM_SQL)).notice).toMatch(/extra cells.*row 6/)
  })
})

describe('columns', () => {
  it('gives empty and repeated headers distinct names', async () => {
    const { query } = await uploadTable('name,,Name,"a ""b""\nc"\nx,1,y,2')
    const { columns } = await query('SELECT * FROM data')
    expect(columns).toEqual(['name', 'column_2', 'Name_2', 'a "b" c'])
  })

  it('keeps keys as text', async () => {
    const { getRows } = await uploadTable(
      'agent,card,InvoiceNo\n007,123456789012345678,536365\n12,123456789012345679,C536379',
    )
    expect(await getRows('SELECT * FROM data')).toEqual([
      ['007', '123456789012345678', '536365'],
      ['12', '123456789012345679', 'C536379'],
    ])
  })

  it('stores a percentage as a fraction', async () => {
    const { getRows } = await uploadTable('name,rate\na,12%\nb,7.1 %')
    expect(await getRows('SELECT rate FROM data')).toEqual([[0.12], [0.071]])
  })

  it('stores markers and words among numbers as NULL, and says so', async () => {
    const { query, getRows } = await uploadTable('name,amount\na,10\nb,N/A\nc,-\nd,12 kg\ne,20')
    const { rows, notice } = await query('SELECT sum(amount), avg(amount), max(amount) FROM data')
    expect(rows).toEqual([[30, 15, 20]])
    expect(notice).toContain("not numbers, and are NULL here: 1 ('12 kg')")
    expect(notice).toContain("missing value, which are NULL: 2 ('N/A', '-')")
    expect(await getRows("SELECT amount_text FROM data WHERE name = 'd'")).toEqual([['12 kg']])
  })

  it('says that a column mixes currencies', async () => {
    const { query } = await uploadTable('name,amount\na,$5\nb,€7')
    expect((await query(SUM_SQL)).notice).toContain('mixes units ($, €)')
  })

  it.each([
    ['name,amount\na,"1,200"\nb,"(2,500)"', -1300],
    ['amount\n"1,200"\n300', 1500],
    ['name;amount\na;1.200\nb;300', 1500],
    ['name\tamount\tprice\na\t1.200\t2,5\nb\t300\t3', 1500],
  ])('says how it read an ambiguous separator in %j', async (content, sum) => {
    const { rows, notice } = await (await uploadTable(content)).query(SUM_SQL)
    expect(rows).toEqual([[2, sum]])
    expect(notice).toContain('decimal separator is ambiguous')
  })

  it('converts spellings of dates to ISO', async () => {
    const dates = ['13/02/2026', '01/02/2026', '3 Feb 2026', '"Wednesday, February 4, 2026"']
    const { getRows } = await uploadTable(`n,day\n${dates.map((date) => `x,${date}`).join('\n')}`)
    const expected = ['2026-02-13', '2026-02-01', '2026-02-03', '2026-02-04']
    expect((await getRows('SELECT day FROM data')).flat()).toEqual(expected)
  })

  it('converts integers under a date heading, but not sales to date', async () => {
    const { getRows } = await uploadTable('OrderDate,due_date,Sales to date\n46037,20260203,46037')
    expect(await getRows('SELECT * FROM data')).toEqual([['2026-01-15', '2026-02-03', 46_037]])
  })

  it('leaves ambiguous dates as written, and says so', async () => {
    const { query } = await uploadTable('n,day\na,01/02/2026\nb,03/04/2026')
    const { rows, notice } = await query('SELECT day FROM data')
    expect(rows).toEqual([['01/02/2026'], ['03/04/2026']])
    expect(notice).toContain("'01/02/2026' can be 2026-02-01 or 2026-01-02")
  })

  it('keeps a sentence that contains a date', async () => {
    const { getRows } = await uploadTable('n,memo\na,Paid on 3 March 2026\nb,4 May 2026 refund')
    const expected = [['Paid on 3 March 2026'], ['4 May 2026 refund']]
    expect(await getRows('SELECT memo FROM data')).toEqual(expected)
  })
})

describe('workbooks', () => {
  const text = (value) => `<c t="inlineStr"><is><t>${value}</t></is></c>`
  const header = `<row r="1">${text('item')}${text('amount')}</row>`
  const buildRow = (number, item, amount, attributes = '') =>
    `<row r="${number}" ${attributes}>${text(item)}${amount}</row>`
  const uploadSheet = (rows, suffix = '') =>
    uploadTable(buildXlsx({ Costs: `<sheetData>${header}${rows}</sheetData>${suffix}` }), 'a.xlsx')

  it('joins sheets, with the stored values of formatted cells', async () => {
    const key = { value: 7, format: '000' }
    const day = { value: 46_023, format: 'dd/mm/yyyy' }
    const workbook = buildXlsx({
      'Order lines': [['Sales'], ['sku', 'day', 'amount'], [key, day, { value: 2.5, format: '0' }]],
      Empty: [],
      Products: [
        ['sku', 'name'],
        ['007', 'Desk'],
      ],
    })
    const { getRows } = await uploadTable(workbook, 'a.xlsx')
    const sql = 'SELECT name, day, amount FROM "Order lines" JOIN Products USING (sku)'
    expect(await getRows(sql)).toEqual([['Desk', '2026-01-01', 2.5]])
  })

  it('includes hidden rows, says so, and flags them', async () => {
    const rows =
      buildRow(2, 'a', '<c><v>5</v></c>') + buildRow(3, 'b', '<c><v>9</v></c>', 'hidden="1"')
    const { query, getRows } = await uploadSheet(rows)
    const result = await query('SELECT sum(amount) FROM Costs')
    expect(result).toMatchObject({ rows: [[14]], notice: expect.stringMatching(/Hidden.*row 3/) })
    expect(await getRows('SELECT sum(amount) FROM Costs WHERE NOT is_hidden')).toEqual([[5]])
  })

  it('names a formula that was never calculated', async () => {
    const rows = buildRow(2, 'a', '<c><v>5</v></c>') + buildRow(3, 'b', '<c><f>NOW()</f></c>')
    const { query } = await uploadSheet(rows)
    expect((await query('SELECT sum(amount) FROM Costs')).notice).toContain('not calculated')
  })

  it('counts a merged amount once', async () => {
    const rows =
      buildRow(2, 'a', '<c><v>1</v></c>') +
      buildRow(3, 'b', '<c><v>5</v></c>') +
      buildRow(4, 'c', '')
    const { getRows } = await uploadSheet(rows, '<mergeCells><mergeCell ref="B3:B4"/></mergeCells>')
    expect(await getRows('SELECT count(*), sum(amount) FROM Costs')).toEqual([[3, 6]])
  })
})

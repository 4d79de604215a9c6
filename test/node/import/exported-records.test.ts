import { utils, write } from '@e965/xlsx'
import { describe, expect, test } from 'vitest'
import { buildXlsx, encodeSingleByte, encodeUtf8 } from '../../support/files.ts'
import { createImportFixture, expectImport } from '../support/import-fixture.ts'

const { importRecords, importTeams, findNode, listViewers, listMembers } =
  await createImportFixture()

const PRODUCTS = { viewers: 'everyone' }
const WORKBOOK = { ...PRODUCTS, fileName: 'a.xlsx' }
const CASES = { type: 'SupportCase', viewers: 'everyone' }
const CASE_HEADER = 'key,summary,number,status,body'
const CASE_ROW = 'c,Leak,1,open,Drips'
const HEADER = ['key', 'name', 'active']

function buildWorkbook(sheets, hiddenSheetName?) {
  const book = utils.book_new()
  for (const [name, { rows, ...properties }] of Object.entries(sheets)) {
    utils.book_append_sheet(book, { ...utils.aoa_to_sheet(rows), ...properties }, name)
  }
  if (hiddenSheetName) utils.book_set_sheet_visibility(book, hiddenSheetName, 1)
  return write(book, { type: 'buffer', bookType: 'xlsx' })
}

describe('keys', () => {
  test.each(['="00123"', '"=""00123"""'])('reads %s as the key 00123', async (cell) => {
    await expectImport(importRecords(`${HEADER}\n${cell},Desk,1\n`, PRODUCTS))
    expect(await findNode('Product', '00123')).toMatchObject({ fields: { name: 'Desk' } })
  })

  const COMPOSITE = { key: ['shop', 'sku'] }
  const COMPOSITE_HEADER = 'shop,name,sku,active,viewers\n'

  test('joins the columns of a repeated --key, and escapes the separator', async () => {
    const rows = 'a,A,1,y,user:ana\nb,B,1,y,user:ana\na:b,C,c,y,user:ana\na,D,b:c,y,user:ana\n'
    await expectImport(importRecords(COMPOSITE_HEADER + rows, COMPOSITE))
    const keys = ['a:1', 'b:1', 'a\\:b:c', 'a:b\\:c']
    const nodes = await Promise.all(keys.map((key) => findNode('Product', key)))
    expect(nodes.map(({ fields }) => fields.name)).toEqual(['A', 'B', 'C', 'D'])
  })

  test('names the blank column of a composite key', async () => {
    const { stderr } = await importRecords(`${COMPOSITE_HEADER}a,A,,y,user:ana\n`, COMPOSITE)
    expect(stderr).toContain("line 2, column 'sku': A key is required.")
  })

  test('revokes on the composite key of a row with an extra delimiter', async () => {
    await expectImport(importRecords(`${COMPOSITE_HEADER}a,A,1,y,user:ana\n`, COMPOSITE))
    await importRecords(`${COMPOSITE_HEADER}a,A, large,1,y,user:ben\n`, COMPOSITE)
    expect(await listViewers('a:1')).toEqual([])
  })
})

describe('links and lists', () => {
  test.each([
    ['NULL', []],
    ['\\N', []],
    ['NA', ['NA']],
    ['"[""NULL""]"', ['NULL']],
  ])('reads %s in a link column as %j', async (cell, expected) => {
    await expectImport(importRecords(`${CASE_HEADER},products\n${CASE_ROW},${cell}\n`, CASES))
    expect((await findNode('SupportCase', 'c')).links.products ?? []).toEqual(expected)
  })

  test.each([
    ['Products,Products,Products', []],
    ['Item,Item,Item', ['Item=products']],
    ['A,B,C', ['A=products', 'B=products', 'C=products']],
  ])('fills one link from the columns %s', async (headings, map) => {
    const csv = `${CASE_HEADER},${headings}\n${CASE_ROW},kettle,,scale\n`
    await expectImport(importRecords(csv, { ...CASES, map }))
    expect((await findNode('SupportCase', 'c')).links.products).toEqual(['kettle', 'scale'])
  })

  test('grants to the subjects of repeated columns', async () => {
    await expectImport(importRecords(`${HEADER},viewers,viewers\na,A,y,user:ana,user:ben\n`))
    expect(await listViewers('a')).toEqual(['ana', 'ben'])
  })

  const REPEATED_SCALAR = `${HEADER},description,description\na,A,y,x,y\n`

  test('rejects repeated columns for a field that takes one value', async () => {
    const { stderr } = await importRecords(REPEATED_SCALAR, PRODUCTS)
    expect(stderr).toContain("Two columns are called 'description'")
  })

  test('skips every repeated column that --ignore names', async () => {
    const pendingImport = importRecords(REPEATED_SCALAR, { ...PRODUCTS, ignore: 'description' })
    expect((await expectImport(pendingImport)).counts.created).toBe(1)
  })
})

describe('teams', () => {
  test('reads repeated member columns, and NULL as no member', async () => {
    await expectImport(importTeams('team,member,member,member\nsales,ana,NULL,ben\n'))
    expect(await listMembers('sales')).toEqual(['user:ana', 'user:ben'])
  })

  test('warns of names in one file that differ only in letter case', async () => {
    const { findings } = await expectImport(importTeams('team,member\nSales,ana\nsales,ben\n'))
    expect(findings.similarTeams.first).toEqual(["'Sales', 'sales'"])
  })

  test('warns of a grant that differs from an imported team only in letter case', async () => {
    await expectImport(importTeams('team,member\nsales,ben\n'))
    const report = await expectImport(importRecords(`${HEADER},viewers\na,A,y,team:Sales\n`))
    expect(report.findings.similarTeams.first).toEqual(["'Sales', 'sales'"])
  })
})

describe('workbooks', () => {
  const HIDDEN_SHEET = buildWorkbook(
    { Report: { rows: [['Label'], ['x']] }, Old: { rows: [HEADER, ['a', 'A', true]] } },
    'Old',
  )

  test('rejects a workbook whose matching sheet is hidden', async () => {
    const { stderr, report } = await importRecords(HIDDEN_SHEET, WORKBOOK)
    expect(stderr).toContain("is hidden. To import it, pass --sheet 'Old'.")
    expect(report.counts.created).toBe(0)
  })

  test('imports a hidden sheet that --sheet names, and names it in the summary', async () => {
    const { stdout } = await importRecords(HIDDEN_SHEET, { ...WORKBOOK, sheet: 'Old', json: false })
    expect(stdout).toContain("a.xlsx, hidden sheet 'Old': 1 created")
  })

  test('imports hidden rows and columns, and lists them', async () => {
    const hidden = [{}, { hidden: true }]
    const rows = [HEADER, ['a', 'A', true]]
    const file = buildWorkbook({ Data: { rows, '!rows': hidden, '!cols': hidden } })
    expect(await expectImport(importRecords(file, WORKBOOK))).toMatchObject({
      sheet: { name: 'Data', hidden: false },
      counts: { created: 1 },
      findings: { hidden: { first: ["column 'name'", 'row 2'] } },
    })
  })

  test('maps a repeated heading by the merged heading above it', async () => {
    const rows = [
      ['', 'Old', '', 'New'],
      [...HEADER, 'name', 'active'],
      ['a', 'A', 0, 'B', 1],
    ]
    const merges = ['B1:C1', 'D1:E1'].map(utils.decode_range)
    const file = buildWorkbook({ Data: { rows, '!merges': merges } })
    const map = ['New name=name', 'New active=active']
    await expectImport(importRecords(file, { ...WORKBOOK, map }))
    expect((await findNode('Product', 'a')).fields).toEqual({ name: 'B', active: true })
  })

  test('rejects a row whose formula has a placeholder result', async () => {
    const renderTexts = (texts) =>
      texts.map((text) => `<c t="inlineStr"><is><t>${text}</t></is></c>`).join('')
    const file = buildXlsx({
      Data:
        `<sheetData><row r="1">${renderTexts(HEADER)}</row><row r="2">` +
        `${renderTexts(['a', 'A'])}<c><f>2-1</f><v>0</v></c></row></sheetData>`,
    })
    const { stderr } = await importRecords(file, WORKBOOK)
    expect(stderr).toContain("column 'active': is a formula that was never calculated")
  })
})

describe('encodings', () => {
  test('stores the text of an undeclared code page', async () => {
    const csv = 'key;name;active\na;Шкаф для документов;1\nb;Кресло офисное;1\n'
    await expectImport(importRecords(encodeSingleByte(csv, 'windows-1251'), PRODUCTS))
    expect((await findNode('Product', 'a')).fields.name).toBe('Шкаф для документов')
  })

  test('rejects UTF-8 that --encoding declares as a code page', async () => {
    const options = { ...PRODUCTS, encoding: 'latin1' }
    const { stderr } = await importRecords(`${HEADER}\na,Müller,1\n`, options)
    expect(stderr).toContain('is not latin1 text. Check --encoding.')
  })

  test('rejects only the row that has an invalid byte', async () => {
    const text = encodeUtf8(`\ufeff${HEADER}\na,Müller,1\nb,Caf`)
    const file = Uint8Array.of(...text, 0xe9, ...encodeUtf8(',1\n'))
    const { stderr, report } = await importRecords(file, PRODUCTS)
    expect(stderr).toMatch(/line 3, column 'name': .* Check --encoding/)
    expect(report.counts.created).toBe(1)
  })
})

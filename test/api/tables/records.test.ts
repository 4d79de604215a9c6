import { describe, expect, it } from 'vitest'
import { buildXlsx } from '../../support/files.ts'
import { uploadTable } from '../../support/tables.ts'

const SUM_SQL = 'SELECT count(*), sum(amount) FROM data'
const querySum = async (content, sql = SUM_SQL) => (await uploadTable(content)).query(sql)

describe('keeps a record that resembles a total or a note', () => {
  it.each([
    ['an equal quantity', 'name,qty,amount\nShell,1,100\nTotal,1,90\nBP,2,80'],
    ['an equal price', 'name,price,amount\nAcme,9.99,100\nTotal Wine,9.99,90\nBP,2,80'],
    ['an equal amount', 'name,amount\nAcme,100\nTotal Wine,100\nBP,70'],
    ['the id 3', 'id,name,amount\n1,Shell,100\n2,BP,80\n3,Total,90'],
    ['the id 3 and a longer name', 'id,name,amount\n1,a,100\n2,b,80\n3,Colgate Total,90'],
    ['the id 3 and a blank text', 'id,name,memo,amount\n1,a,x,100\n2,b,y,80\n3,Total station,,90'],
    ['an equal amount and region', 'region,name,amount\nE,a,100\nE,Total Wine,100\nW,b,70'],
    ['a blank cell', 'name,discount,amount\nShell,5,100\nTotal,,90\nBP,2,80'],
    ['a blank cell in the last row', 'name,discount,amount\nA,5,100\nB,2,80\nTotal Wine,,90'],
    ['a compound name', 'name;rabatt;amount\nA;5;100\nB;2;80\nGesamtschule Nord;;90'],
    ['the rating Average', 'rating,votes,amount\nGood,5,100\nPoor,2,20\nAverage,,150'],
    ['Max after a subtotal', 'name,amount\nAnna,100\nAnna Total,100\nMax,90\nMax,80'],
    ['order numbers', 'order,amount\n#1001,100\n\n#1002,90\n#1003,80'],
    ['the first word of a footer', 'name,amount\nSmith,100\n\nPage,90\nPrinted flyers,80'],
    ['a sentence without an amount', 'task,owner,amount\na,Al,200\nb,Bo,70\nPlan the big day,Cy,'],
  ])('%s', async (_title, content) => {
    expect((await querySum(content)).rows).toEqual([[3, 270]])
  })

  it('a blank name, with the sum of the rows above by chance', async () => {
    expect((await querySum('name,amount\nA,10\nB,10\n,20\nC,5')).rows).toEqual([[4, 45]])
  })
})

describe('names what makes a sum doubtful', () => {
  it('a row with two labels that is close to the sum', async () => {
    const content = 'region,item,amount\nE,a,10\nE,b,20\nTotal for March,all items,31'
    expect((await querySum(content)).notice).toMatch(/may be totals.*row 4/)
  })

  it('a total that differs from the sum of the records', async () => {
    const pivot = 'Row Labels,amount\nEast,30\nDesk,10\nLamp,20\nWest,5\nDesk,5\nGrand Total,35'
    expect((await querySum(pivot)).notice).toMatch(/differ from the sum.*row 7 'Grand Total'/)
  })

  it.each(['EAST', 'East.', 'Ｅａｓｔ'])('the spelling %s of a value in a filter', async (text) => {
    const sql = "SELECT sum(amount) FROM data WHERE region = 'East'"
    const { notice } = await querySum(`region,amount\nEast,1\nWest,7\n${text},2`, sql)
    expect(notice).toContain(`'East' and '${text}'`)
  })

  it('but not a total that equals it', async () => {
    const content = 'item,amount\na,10\nb,20\nSubtotal,30\nVAT,6\nTotal,36\nAverage,12'
    expect((await querySum(content)).notice).not.toContain('differ')
  })

  it.each(['"1,200 kg"\nb,30 kg', '100.00 CR\nb,30.00 DR', '$1.2M\nb,$300K'])(
    'quantities that are text, as in %j',
    async (rows) => {
      const sql = 'SELECT sum(CAST(amount AS REAL)) FROM data'
      expect((await querySum(`item,amount\na,${rows}`, sql)).notice).toContain('leading digits')
    },
  )
})

describe('rows above a wider row', () => {
  const COSTS = 'item,amount\na,10\nb,20\n\n'

  it('are records if that row is a record with further cells', async () => {
    const content = 'name,amount\nA,10\nB,20\nC,5,see,also,this'
    expect((await querySum(content)).rows).toEqual([[3, 35]])
  })

  it.each([
    `${COSTS}region,year,target\nEast,2026,9\nWest,2026,1`,
    `${COSTS}region,year,target,owner,rank\nEast,2026,9,Al,1\nWest,2026,1,Bo,2`,
  ])('are a table of their own in %j', async (content) => {
    const sql = 'SELECT sum(amount), (SELECT sum(target) FROM data) FROM data_2'
    expect((await querySum(content, sql)).rows).toEqual([[30, 10]])
  })

  it('are a table of their own in a sheet', async () => {
    const rows = [
      ['item', 'amount'],
      ['a', 10],
      ['b', 20],
      [],
      ['region', 'year', 'target', 'owner', 'rank'],
      ['East', 2026, 9, 'Al', 1],
    ]
    const { getRows } = await uploadTable(buildXlsx({ Plan: rows }), 'a.xlsx')
    const sql = 'SELECT sum(amount), (SELECT sum(target) FROM Plan) FROM Plan_2'
    expect(await getRows(sql)).toEqual([[30, 9]])
  })
})

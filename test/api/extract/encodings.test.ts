import { Buffer } from 'node:buffer'
import { describe, expect, test } from 'vitest'
import { createConversation, createUniqueName } from '../../support/api.ts'
import { extractPageTexts } from '../../support/extracted-text.ts'
import { encodeLatin1, encodeSingleByte, encodeUtf8 } from '../../support/files.ts'
import { readUploadedText } from '../../support/uploaded-text.ts'

// These tests run in workerd because its TextDecoder is not Node's.

describe('undeclared encodings', () => {
  test.each([
    ['windows-1250', 'Zamówienie dla Michała zostało wysłane do Łodzi w środę.'],
    ['windows-1250', 'Příliš žluťoučký kůň už běží, protože účet ještě nepřišel.'],
    ['windows-1251', 'Счёт за доставку мебели оплачен в пятницу.'],
    ['koi8-r', 'Договор поставки подписан и отправлен покупателю.'],
    ['windows-1253', 'Το τιμολόγιο πληρώθηκε την Παρασκευή.'],
    ['windows-1254', 'Sipariş çarşamba günü İstanbul şubesine ulaştı, ödeme alındı.'],
    ['windows-1250', 'Comanda a fost livrată în oraş şi factura a fost plătită marţi.'],
    ['windows-1255', 'החשבונית שולמה ביום שישי והמשלוח יצא ללקוח'],
    ['windows-1256', 'تم دفع الفاتورة في يوم الجمعة'],
    ['windows-1252', 'La livraison à Besançon est prévue en août.'],
    ['windows-1252', 'Lunch £12.40; Parking £3.00; SKU-100 £99.10'],
  ])('decodes %s: %s', async (encoding, text) => {
    expect(await readUploadedText('note.txt', encodeSingleByte(text, encoding))).toBe(text)
  })

  test.each([
    ['caf\xe9', 'café'],
    ['20\xb0C \xa35', '20°C £5'],
    ['0 2024-01-01 20\xb0C 1 2024-01-02 \xa35', '0 2024-01-01 20°C 1 2024-01-02 £5'],
    ['Gr\xfc\xdfe aus K\xf6ln', 'Grüße aus Köln'],
    ['\x93\x8c\x8b\x9e\x82\xcc\x93\x56\x8b\x43\x82\xcd\x90\xb0\x82\xea', '東京の天気は晴れ'],
  ])('decodes the short text %j', async (bytes, expected) => {
    expect(await extractPageTexts(encodeLatin1(bytes))).toEqual([expected])
  })

  test.each([
    ['gb18030', 'b7a2c6b1d2d1d3dad0c7c6dacee5d6a7b8b6', '发票已于星期五支付'],
    ['big5', 'b56fb2bca477a9f3ac50b4c1a4ada4e4a549', '發票已於星期五支付'],
    [
      'euc-jp',
      'c0c1b5e1bdf1a4cfb6e2cdcbc6fca4cbbbd9caa7a4efa4eca4dea4b7a4bf',
      '請求書は金曜日に支払われました',
    ],
    [
      'euc-kr',
      'c3bbb1b8bcadb4c220b1ddbfe4c0cfbfa120b0e1c1a6b5c7befabdc0b4cfb4d9',
      '청구서는 금요일에 결제되었습니다',
    ],
  ])('decodes the multibyte encoding %s', async (_, hex, expected) => {
    expect(await extractPageTexts(Buffer.from(hex, 'hex'))).toEqual([expected])
  })

  test.each(['£12.99', '€12.99', '12°C', '12½'])(
    'decodes %s in a Windows-1252 CSV of codes and numbers',
    async (value) => {
      const rows = Array.from(
        { length: 25 },
        (_, index) => `SKU-${1000 + index * 37},${value.replace('12', String(index * 7 + 3))}\n`,
      )
      const file = encodeSingleByte(`${rows.join('')}SKU-2000,${value}\n`, 'windows-1252')
      expect(await readUploadedText('values.csv', file)).toContain(value)
    },
  )

  test('decodes Ł in a Windows-1250 CSV', async () => {
    const file = encodeSingleByte('id;miasto;cena\n1;Łomża;40 zł\n2;Łeba;15 zł\n', 'windows-1250')
    expect(await readUploadedText('prices.csv', file)).toContain('Łomża')
  })

  test('decodes UTF-16 without a byte-order mark', async () => {
    const text = 'Die Lieferung nach Köln kostet 40 €.'
    expect(await extractPageTexts(Buffer.from(text, 'utf16le'))).toEqual([text])
  })

  test('names UTF-16 that was guessed from ASCII bytes', async () => {
    const ana = await createConversation(createUniqueName('ana'))
    const { id } = await ana.upload('note.txt', Buffer.from('The invoice is paid.', 'utf16le'))
    expect((await ana.consult(id)).notice).toContain('read as utf-16le')
  })

  test('names a guessed encoding in the result', async () => {
    const ana = await createConversation(createUniqueName('ana'))
    const { id } = await ana.upload(
      'note.txt',
      encodeSingleByte('Счёт оплачен в пятницу.', 'windows-1251'),
    )
    expect((await ana.consult(id)).notice).toContain('read as windows-1251')
  })

  test('names no encoding for UTF-8', async () => {
    const ana = await createConversation(createUniqueName('ana'))
    const { id } = await ana.upload('note.txt', 'Счёт оплачен.')
    expect((await ana.consult(id)).notice).toBeUndefined()
  })
})

describe('declared encodings', () => {
  test('uses the charset of the content type', async () => {
    const contentType = 'text/plain; charset=windows-1250'
    expect(await extractPageTexts(encodeLatin1('\xa3\xf3d\x9f'), { contentType })).toEqual(['Łódź'])
  })

  test('uses the charset of an HTML meta element', async () => {
    const file = encodeLatin1('<html><meta charset="iso-8859-2"><p>\xa3\xf3d\xbc</p>')
    expect(await extractPageTexts(file)).toEqual(['Łódź'])
  })
})

describe('control characters', () => {
  test('removes ANSI escape sequences and carriage returns', async () => {
    expect(await extractPageTexts(encodeLatin1('\x1b[31mfailed\x1b[0m\r\n'))).toEqual(['failed\n'])
  })

  test.each([
    ['UTF-8', encodeUtf8],
    ['Windows-1251', (text: string) => encodeSingleByte(text, 'windows-1251')],
  ])('reads a %s CSV that contains one NUL', async (_, encodeText) => {
    const file = encodeText(`id,name\n${'1,Кресло офисное\n'.repeat(10)}2,Шкаф\0\n`)
    expect(await readUploadedText('items.csv', file)).toContain('Кресло офисное')
  })

  test('rejects text after a NUL-padded archive header', async () => {
    const file = encodeUtf8(`${'notes.txt'.padEnd(512, '\0')}${'A line of text.\n'.repeat(3000)}`)
    expect(await readUploadedText('notes.tar', file)).toContain('binary data')
  })
})

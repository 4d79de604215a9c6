import { Buffer } from 'node:buffer'
import { writeCompoundFile } from '../../src/extract/office/compound-file.ts'

export function encodeIntegers(byteCount: 2 | 4, ...values: number[]): Buffer {
  return Buffer.from((byteCount === 2 ? Uint16Array : Uint32Array).from(values).buffer)
}

export function buildAtom(type: number, body: Buffer, instance = 0, version = 0): Buffer {
  const header = encodeIntegers(2, (instance << 4) | version, type)
  return Buffer.concat([header, encodeIntegers(4, body.length), body])
}

export const buildContainer = (type: number, ...children: Buffer[]): Buffer =>
  buildAtom(type, Buffer.concat(children), 0, 0xf)

export const buildString = (text: string, instance: number): Buffer =>
  buildAtom(0x0fba, Buffer.from(text, 'utf16le'), instance)

/** `records` follow the text. */
export function buildTextBox(text: string, ...records: Buffer[]): Buffer {
  const header = buildAtom(0x0f9f, encodeIntegers(4, 4))
  return buildContainer(0xf00d, header, buildAtom(0x0fa0, Buffer.from(text, 'utf16le')), ...records)
}

export const buildShape = (...records: Buffer[]): Buffer => buildContainer(0xf004, ...records)

export const buildDrawing = (...shapes: Buffer[]): Buffer =>
  buildContainer(0xf003, buildShape(), ...shapes)

/** Returns a PowerPoint 97 file. Each of `slides` is the records of one slide. */
export function buildPpt(slides: Buffer[][], ...documentRecords: Buffer[]): Uint8Array {
  const entries = slides.map((_, index) =>
    buildAtom(0x03f3, encodeIntegers(4, 2 + index, 0, 0, 256 + index, 0)),
  )
  const objects = [
    buildContainer(0x03e8, ...documentRecords, buildContainer(0x0ff0, ...entries)),
    ...slides.map((records) => buildContainer(0x03ee, ...records)),
  ]
  const offsets = objects.map((_, index) => Buffer.concat(objects.slice(0, index)).length)
  const content = Buffer.concat(objects)
  const directory = buildAtom(0x1772, encodeIntegers(4, (objects.length << 20) | 1, ...offsets))
  const edit = buildAtom(0x0ff5, encodeIntegers(4, 0, 0, 0, content.length, 1))
  return writeCompoundFile({
    'Current User': buildAtom(0x0ff6, encodeIntegers(4, 20, 0, content.length + directory.length)),
    'PowerPoint Document': Buffer.concat([content, directory, edit]),
  })
}

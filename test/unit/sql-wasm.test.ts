import { globSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import loadWabt from 'wabt'

test.each(globSync('src/**/*.wasm'))('%s matches its .wat source', async (path) => {
  const sourcePath = path.replace(/\.wasm$/, '.wat')
  const module = (await loadWabt()).parseWat(sourcePath, readFileSync(sourcePath, 'utf8'))
  const expected = Buffer.from(module.toBinary({}).buffer)
  expect(readFileSync(path), 'Run `npm run build:wasm`.').toEqual(expected)
})

import { fileEntry } from './file-entry.ts'
import { note } from './note.ts'
import { project } from './project.ts'
import { search, workspace } from './schema.ts'
import { webPage } from './web-page.ts'

export default workspace({
  readers: [fileEntry, webPage, note, project],
  tools: [
    search(),
    // To let the model read any file that the user can view, attached or not, add `get` from
    // './schema.ts': get(fileEntry, { name: 'get_file', description: 'Reads one file.' })
  ],
})

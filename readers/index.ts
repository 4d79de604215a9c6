import { fileEntry } from './file-entry.ts'
import { group } from './group.ts'
import { invoice } from './invoice.ts'
import { note } from './note.ts'
import { person } from './person.ts'
import { product } from './product.ts'
import { search, workspace } from './schema.ts'
import { supportCase } from './support-case.ts'
import { addOrUpdateGroup, deleteGroup, getGroup } from './tools/groups.ts'
import { getInvoice, listInvoices, summarizeInvoices } from './tools/invoices.ts'
import { lookupConnectionTypes, lookupProducts } from './tools/lookups.ts'
import { getSupportCase, listSupportCases, summarizeSupportCases } from './tools/support-cases.ts'
import { webPage } from './web-page.ts'

export default workspace({
  instructions:
    "You help colleagues with the company's files and records. " +
    'If they do not hold the answer, say so.',
  readers: [fileEntry, webPage, note, supportCase, invoice, person, product, group],
  tools: [
    search(),
    lookupConnectionTypes,
    lookupProducts,
    getGroup,
    getSupportCase,
    getInvoice,
    listInvoices,
    listSupportCases,
    summarizeInvoices,
    summarizeSupportCases,
    addOrUpdateGroup,
    deleteGroup,
  ],
})

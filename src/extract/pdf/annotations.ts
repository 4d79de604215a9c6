import { CHECKED, UNCHECKED } from '../../common/text/placeholders.ts'
import type { PageHandles } from './document.ts'
import { type Box, type Matrix, transformCorners } from './geometry.ts'

const LINK = 2
const FREE_TEXT = 3
const STRIKE_OUT = 12
const POPUP = 16
const WIDGET = 20
const HIDDEN_FLAG = 2
const PUSH_BUTTON = 1
const CHECK_BOX = 2
const RADIO_BUTTON = 3
const COMBO_BOX = 4
const LIST_BOX = 5

/** A form field or a comment, which a page's text omits. */
export interface Annotation {
  box: Box
  /** The text that appears on the page in `box`, or ''. */
  value: string
  /** The line that lists it after the page's text, or ''. */
  summary: string
  /** The extent of each line of text that it strikes out. */
  struckBoxes?: Box[]
}

type AnnotationContent = Omit<Annotation, 'box'>

/** Returns the visible annotations of a page, transformed by `frame`. */
export function readAnnotations(handles: PageHandles, frame: Matrix): Annotation[] {
  const { pdfium, page } = handles
  const { native } = pdfium
  const annotations: Annotation[] = []
  const annotationCount = native.FPDFPage_GetAnnotCount(page)
  for (let index = 0; index < annotationCount; index++) {
    const annotation = native.FPDFPage_GetAnnot(page, index)
    const content = readContent(handles, annotation, frame)
    if (content) {
      pdfium.floats.fill(0)
      native.FPDFAnnot_GetRect(annotation, pdfium.scratch)
      annotations.push({ ...content, box: transformCorners(pdfium.floats, frame) })
    }
    native.FPDFPage_CloseAnnot(annotation)
  }
  return annotations
}

function readContent(
  handles: PageHandles,
  annotation: number,
  frame: Matrix,
): AnnotationContent | undefined {
  const { pdfium } = handles
  const { native } = pdfium
  const subtype = native.FPDFAnnot_GetSubtype(annotation)
  // A popup repeats the comment that it belongs to.
  if (subtype === LINK || subtype === POPUP) return undefined
  if (native.FPDFAnnot_GetFlags(annotation) & HIDDEN_FLAG) return undefined
  if (subtype === WIDGET) return readFormField(handles, annotation)
  const comment = readEntry(handles, annotation, 'Contents')
  const lineCount = subtype === STRIKE_OUT ? native.FPDFAnnot_CountAttachmentPoints(annotation) : 0
  return {
    // Viewers fill in a form that has no fields with free text annotations.
    value: subtype === FREE_TEXT ? comment : '',
    summary: comment && `Comment: ${comment}`,
    struckBoxes: Array.from({ length: lineCount }, (_, index) => {
      native.FPDFAnnot_GetAttachmentPoints(annotation, index, pdfium.scratch)
      const [x1 = 0, y1 = 0, , , , , x4 = 0, y4 = 0] = pdfium.floats
      return transformCorners([x1, y1, x4, y4], frame)
    }),
  }
}

function readEntry({ pdfium }: PageHandles, annotation: number, key: string): string {
  return pdfium
    .readString((pointer, length) =>
      pdfium.api.FPDFAnnot_GetStringValue(annotation, key, pointer, length),
    )
    .trim()
}

function readFormField(handles: PageHandles, widget: number): AnnotationContent | undefined {
  const { pdfium, form } = handles
  const { native } = pdfium
  const type = form ? native.FPDFAnnot_GetFormFieldType(form, widget) : -1
  if (type === PUSH_BUTTON) return undefined
  if (type < 0) return readOrphanWidget(handles, widget)
  const readProperty = (getProperty: typeof native.FPDFAnnot_GetFormFieldValue): string =>
    pdfium.readString((pointer, length) => getProperty(form, widget, pointer, length)).trim()
  const label =
    readProperty(native.FPDFAnnot_GetFormFieldAlternateName) ||
    readProperty(native.FPDFAnnot_GetFormFieldName)
  const isChoice = type === COMBO_BOX || type === LIST_BOX
  const value =
    (isChoice && readSelectedOptions(handles, widget)) ||
    readProperty(native.FPDFAnnot_GetFormFieldValue)
  if (type !== CHECK_BOX && type !== RADIO_BUTTON) {
    return { value, summary: value && `${label}: ${value}` }
  }
  // `FPDFAnnot_IsChecked` is always false without the page view of an interactive viewer.
  const state = readEntry(handles, widget, 'AS')
  const isSelected =
    type === CHECK_BOX || value === readProperty(native.FPDFAnnot_GetFormFieldExportValue)
  const isChecked = state ? state !== 'Off' : isSelected && value !== '' && value !== 'Off'
  if (!isChecked) return { value: UNCHECKED, summary: '' }
  return {
    value: CHECKED,
    summary:
      type === CHECK_BOX
        ? `${label}: checked (${value === 'Off' ? state : value})`
        : `${label}: ${value}`,
  }
}

/** Merging or splitting PDFs often keeps the widgets and drops the form that lists them. */
function readOrphanWidget(handles: PageHandles, widget: number): AnnotationContent {
  const state = readEntry(handles, widget, 'AS')
  if (state) return { value: state === 'Off' ? UNCHECKED : CHECKED, summary: '' }
  const value = readEntry(handles, widget, 'V')
  const label = readEntry(handles, widget, 'TU') || readEntry(handles, widget, 'T')
  return { value, summary: value && label && `${label}: ${value}` }
}

/** A choice field's value is the export code of its first selected option, not the labels. */
function readSelectedOptions({ pdfium, form }: PageHandles, widget: number): string {
  const { native } = pdfium
  return Array.from({ length: native.FPDFAnnot_GetOptionCount(form, widget) }, (_, index) => index)
    .filter((index) => native.FPDFAnnot_IsOptionSelected(form, widget, index))
    .map((index) =>
      pdfium.readString((pointer, length) =>
        native.FPDFAnnot_GetOptionLabel(form, widget, index, pointer, length),
      ),
    )
    .join(', ')
    .trim()
}

import { EMPTY_FIELD, formatCheckbox } from '../../../common/text/placeholders.ts'
import { getAttribute, hasFlag, scanElements } from '../../../common/xml.ts'
import type { MarkupElement } from '../../rich-text/markup.ts'

/** Returns the label and the value of a control in the `form` namespace. */
export function readControl(control: MarkupElement<unknown>): string {
  const label = control.getAttribute('label') ?? ''
  if (control.name === 'checkbox' || control.name === 'radio') {
    const names = ['current-state', 'current-selected', 'state', 'selected']
    const state = names.map((name) => control.getAttribute(name)).find(Boolean)
    return `${formatCheckbox(state === 'checked' || state === 'true')} ${label}`
  }
  if (control.name === 'password') return ''
  const selectedLabels = scanElements(control.content, 'option')
    .filter((option) => hasFlag(option, 'current-selected'))
    .map((option) => getAttribute(option, 'label'))
    .toArray()
  const value = control.getAttribute('current-value') ?? control.getAttribute('value')
  return selectedLabels.join(', ') || value || label || EMPTY_FIELD
}

/** Returns the state of a check box or drop-down list that was imported from Word, or ''. */
export function readFieldmark(field: MarkupElement<unknown>): string {
  const getValues = (name: string): (string | undefined)[] =>
    scanElements(field.content, 'param')
      .filter((parameter) => getAttribute(parameter, 'name') === name)
      .map((parameter) => getAttribute(parameter, 'value'))
      .toArray()
  if (field.getAttribute('type')?.endsWith('FORMCHECKBOX')) {
    return formatCheckbox(getValues('Checkbox_Checked')[0] === 'true')
  }
  return getValues('Dropdown_ListEntry')[Number(getValues('Dropdown_Selected')[0] ?? 0)] ?? ''
}

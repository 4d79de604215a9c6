import { group } from '../group.ts'
import { addOrUpdate, get, remove } from '../schema.ts'

export const getGroup = get(group, { description: 'One group, in full.' })

export const addOrUpdateGroup = addOrUpdate(group, {
  description: 'Adds a group, or changes the one with the given id.',
  instructions: 'Before adding a group, search for it, so that you do not add it twice.',
  edit: ['name', 'active', 'meetingDay', 'careNotes', 'groupType', 'administrator', 'attributes'],
  create: { by: ['everyone'], editors: ['creator'] },
})

export const deleteGroup = remove('Group', { description: 'Deletes a group permanently.' })

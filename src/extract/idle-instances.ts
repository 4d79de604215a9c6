// An idle wasm instance saves the next file of its format the time to create one. Its memory must
// not add to that of another parser, so it is then only weakly held.

const retainedInstances = new Set<object>()

/** Keeps `instance` from garbage collection until the next `releaseIdleInstances`. */
export const retainIdleInstance = (instance: object): void => void retainedInstances.add(instance)

export const releaseIdleInstances = (): void => retainedInstances.clear()

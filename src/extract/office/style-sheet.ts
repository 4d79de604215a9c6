const MAX_INHERITANCE_DEPTH = 32

/** Named styles, each of which inherits the properties that it lacks from a parent. */
export class StyleSheet<Properties extends object> {
  readonly #styles = new Map<
    string | number,
    { parentId?: string | number; properties: Properties }
  >()

  addStyle(
    id: string | number,
    parentId: string | number | undefined,
    properties: Properties,
  ): void {
    this.#styles.set(id, { parentId, properties })
  }

  resolveStyle(id: string | number | undefined, depth = 0): Partial<Properties> {
    const style = id === undefined ? undefined : this.#styles.get(id)
    if (!style || depth > MAX_INHERITANCE_DEPTH) return {}
    return { ...this.resolveStyle(style.parentId, depth + 1), ...style.properties }
  }
}

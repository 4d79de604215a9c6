import { quoteName } from '../../common/text/strings.ts'
import type { ImportJob } from './job.ts'

/** Warns of team names, in any input of the command, that differ only in letter case. */
export function reportSimilarTeams(jobs: ImportJob[]): void {
  const names = new Set(jobs.flatMap(({ teamNames }) => [...teamNames]))
  for (const caseVariants of Map.groupBy(names, (name) => name.toLowerCase()).values()) {
    if (caseVariants.length < 2) continue
    const job = jobs.findLast(({ teamNames }) => caseVariants.some((name) => teamNames.has(name)))
    job?.report.addFinding('similarTeams', caseVariants.map(quoteName).join(', '))
  }
}

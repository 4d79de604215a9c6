// The access check, as SQL fragments. A subject is 'user:NAME', 'team:NAME' or 'everyone'.
// `grants` has the flattened grants of each ACL, and `memberships` the teams of each user at any
// depth, so no check is recursive.

/** In every statement that runs as a user, the first parameter is that user's subject. */
export const USER_SQL = '?1'

/** The subjects that match the user without a team. */
export const OWN_SUBJECTS_SQL = `(${USER_SQL}, 'everyone')`

/** The column `team` without its prefix 'team:'. */
export const TEAM_NAME_SQL = 'substr(team, 6)'

// Two lookups instead of `IN`, which would try the rare 'everyone' first.
const buildHasMembershipSql = (teamSubject: string): string => `(
  EXISTS (SELECT 1 FROM memberships m WHERE m.member = ${USER_SQL} AND m.team = ${teamSubject})
  OR EXISTS (SELECT 1 FROM memberships m WHERE m.member = 'everyone' AND m.team = ${teamSubject}))`

/** True if the user is in the team whose name is the SQL expression `teamName`. */
export const buildIsTeamMemberSql = (teamName: string): string =>
  buildHasMembershipSql(`'team:' || ${teamName}`)

// Both lookups seek into one ACL, so the cost depends on neither the user's team count nor the
// ACL's user count.
function buildHasGrantSql(node: string, extraCondition: string): string {
  const aclGrants = `SELECT 1 FROM grants g WHERE g.list = ${node}.list${extraCondition}`
  // An index range that contains exactly the team subjects.
  const isTeamGrant = "g.subject > 'team' AND g.subject < 'u'"
  return `(EXISTS (${aclGrants} AND ${isTeamGrant} AND ${buildHasMembershipSql('g.subject')})
    OR EXISTS (${aclGrants} AND g.subject IN ${OWN_SUBJECTS_SQL}))`
}

/** True if the user can view the row of `nodes` with the alias `node`. */
export const buildCanViewSql = (node: string): string => buildHasGrantSql(node, '')

export const buildCanEditSql = (node: string): string => buildHasGrantSql(node, ' AND g.edit')

/** The ACLs that `buildCanViewSql` accepts, for queries that start from the user, not a node. */
export const VISIBLE_ACL_IDS_SQL = `
  SELECT list FROM grants WHERE subject IN ${OWN_SUBJECTS_SQL}
  UNION ALL
  SELECT g.list FROM memberships m CROSS JOIN grants g ON g.subject = m.team
  WHERE m.member IN ${OWN_SUBJECTS_SQL}`

/** Defines the table `subjects`: every subject that matches the user. */
export const SUBJECTS_CTE = `subjects AS MATERIALIZED (
  SELECT team AS subject FROM memberships WHERE member IN ${OWN_SUBJECTS_SQL}
  UNION ALL SELECT ${USER_SQL} UNION ALL SELECT 'everyone')`

/**
 * Equals `buildCanViewSql` in a statement with `SUBJECTS_CTE`. It costs a lookup for each of the
 * user's teams, however many teams the ACL has.
 */
export const buildIsGrantedSql = (node: string): string =>
  `EXISTS (SELECT 1 FROM subjects CROSS JOIN grants g USING (subject) WHERE g.list = ${node}.list)`

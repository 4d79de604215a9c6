export const isCsvType = (contentType: string): boolean =>
  /^text\/(?:csv|tab-separated-values)$/.test(contentType)

/** Whether `contentType`, as extraction detects it, is that of a CSV file or a workbook. */
export const isTabularType = (contentType: string): boolean =>
  isCsvType(contentType) || /spreadsheet|ms-excel/.test(contentType)

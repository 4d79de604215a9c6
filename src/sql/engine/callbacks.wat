;; SQLite calls back through function pointers, and a wasm table accepts only wasm functions. This
;; module exports each JavaScript function that it imports, which makes it one. Workers cannot
;; compile wasm during a request, so callbacks.wasm is checked in. After a change, rebuild it with
;; `npm run build:wasm`.
(module
  ;; sqlite3_vfs
  (func (export "xOpen") (import "host" "xOpen") (param i32 i32 i32 i32 i32) (result i32))
  (func (export "xDelete") (import "host" "xDelete") (param i32 i32 i32) (result i32))
  (func (export "xAccess") (import "host" "xAccess") (param i32 i32 i32 i32) (result i32))
  (func (export "xFullPathname") (import "host" "xFullPathname")
    (param i32 i32 i32 i32) (result i32))
  (func (export "xRandomness") (import "host" "xRandomness") (param i32 i32 i32) (result i32))
  (func (export "xCurrentTimeInt64") (import "host" "xCurrentTimeInt64")
    (param i32 i32) (result i32))
  ;; sqlite3_io_methods
  (func (export "xClose") (import "host" "xClose") (param i32) (result i32))
  (func (export "xRead") (import "host" "xRead") (param i32 i32 i32 i64) (result i32))
  (func (export "xWrite") (import "host" "xWrite") (param i32 i32 i32 i64) (result i32))
  (func (export "xTruncate") (import "host" "xTruncate") (param i32 i64) (result i32))
  (func (export "xSync") (import "host" "xSync") (param i32 i32) (result i32))
  (func (export "xFileSize") (import "host" "xFileSize") (param i32 i32) (result i32))
  (func (export "xLock") (import "host" "xLock") (param i32 i32) (result i32))
  (func (export "xUnlock") (import "host" "xUnlock") (param i32 i32) (result i32))
  (func (export "xCheckReservedLock") (import "host" "xCheckReservedLock")
    (param i32 i32) (result i32))
  (func (export "xFileControl") (import "host" "xFileControl") (param i32 i32 i32) (result i32))
  (func (export "xSectorSize") (import "host" "xSectorSize") (param i32) (result i32))
  (func (export "xDeviceCharacteristics") (import "host" "xDeviceCharacteristics")
    (param i32) (result i32))
  ;; sqlite3_set_authorizer and sqlite3_progress_handler
  (func (export "xAuth") (import "host" "xAuth") (param i32 i32 i32 i32 i32 i32) (result i32))
  (func (export "xProgress") (import "host" "xProgress") (param i32) (result i32))
  ;; sqlite3_create_function and sqlite3_create_window_function
  (func (export "xFunc") (import "host" "xFunc") (param i32 i32 i32))
  (func (export "xValue") (import "host" "xValue") (param i32)))

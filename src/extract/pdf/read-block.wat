;; PDFium reads a file through a function pointer, and a wasm table accepts only wasm functions.
;; After a change, rebuild read-block.wasm with `wat2wasm read-block.wat`, from the wabt package.
(module
  (func (export "readBlock") (import "host" "readBlock") (param i32 i32 i32 i32) (result i32)))

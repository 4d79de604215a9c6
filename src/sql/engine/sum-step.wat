;; The per-row part of sum-functions.ts. In JavaScript it would double the duration of a SUM.
;; After a change, rebuild sum-step.wasm with `npm run build:wasm`.
;;
;; The aggregate context has 32 bytes:
;;   0 f64 sum    8 f64 compensation    16 f64 magnitude    24 i32 count    28 i32 floatCount
(module
  (import "host" "memory" (memory 1))
  (import "host" "sqlite3_aggregate_context" (func $getState (param i32 i32) (result i32)))
  (import "host" "sqlite3_value_numeric_type" (func $getType (param i32) (result i32)))
  (import "host" "sqlite3_value_double" (func $getDouble (param i32) (result f64)))
  (import "host" "rejectText" (func $rejectText (param i32)))

  ;; Adds $value if $sign is 1, and removes it if $sign is -1.
  (func $addValue (param $context i32) (param $value i32) (param $sign i32)
    (local $type i32) (local $state i32) (local $number f64) (local $term f64)
    (local $oldSum f64) (local $sum f64) (local $addedPart f64)
    ;; 1 is INTEGER, 2 FLOAT, 3 TEXT, 4 BLOB and 5 NULL.
    (local.set $type (call $getType (local.get $value)))
    (if (i32.eq (local.get $type) (i32.const 5)) (then (return)))
    (if (i32.gt_u (local.get $type) (i32.const 2)) (then (call $rejectText (local.get $value))))
    (local.set $state (call $getState (local.get $context) (i32.const 32)))
    ;; Out of memory, which SQLite reports itself.
    (if (i32.eqz (local.get $state)) (then (return)))
    (local.set $number (call $getDouble (local.get $value)))
    (local.set $term (f64.mul (local.get $number) (f64.convert_i32_s (local.get $sign))))

    ;; Knuth's TwoSum: compensation += (oldSum - (sum - addedPart)) + (term - addedPart)
    (local.set $oldSum (f64.load (local.get $state)))
    (local.set $sum (f64.add (local.get $oldSum) (local.get $term)))
    (local.set $addedPart (f64.sub (local.get $sum) (local.get $oldSum)))
    (f64.store (local.get $state) (local.get $sum))
    (f64.store offset=8 (local.get $state)
      (f64.add (f64.load offset=8 (local.get $state))
        (f64.add
          (f64.sub (local.get $oldSum) (f64.sub (local.get $sum) (local.get $addedPart)))
          (f64.sub (local.get $term) (local.get $addedPart)))))

    ;; magnitude += abs(number) * sign; count += sign; floatCount += (type - 1) * sign
    (f64.store offset=16 (local.get $state)
      (f64.add (f64.load offset=16 (local.get $state))
        (f64.mul (f64.abs (local.get $number)) (f64.convert_i32_s (local.get $sign)))))
    (i32.store offset=24 (local.get $state)
      (i32.add (i32.load offset=24 (local.get $state)) (local.get $sign)))
    (i32.store offset=28 (local.get $state)
      (i32.add (i32.load offset=28 (local.get $state))
        (i32.mul (i32.sub (local.get $type) (i32.const 1)) (local.get $sign)))))

  (func (export "xStep") (param $context i32) (param $count i32) (param $values i32)
    (call $addValue (local.get $context) (i32.load (local.get $values)) (i32.const 1)))
  (func (export "xInverse") (param $context i32) (param $count i32) (param $values i32)
    (call $addValue (local.get $context) (i32.load (local.get $values)) (i32.const -1))))

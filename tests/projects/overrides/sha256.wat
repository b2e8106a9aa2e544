;; SHA-256's rounds. The constants are at 0, the schedule at 256 and the working state at 512.
(module
  (memory (export "memory") 2)
  (data (i32.const 0)
    "\98\2f\8a\42\91\44\37\71\cf\fb\c0\b5\a5\db\b5\e9\5b\c2\56\39\f1\11\f1\59\a4\82\3f\92\d5\5e\1c\ab"
    "\98\aa\07\d8\01\5b\83\12\be\85\31\24\c3\7d\0c\55\74\5d\be\72\fe\b1\de\80\a7\06\dc\9b\74\f1\9b\c1"
    "\c1\69\9b\e4\86\47\be\ef\c6\9d\c1\0f\cc\a1\0c\24\6f\2c\e9\2d\aa\84\74\4a\dc\a9\b0\5c\da\88\f9\76"
    "\52\51\3e\98\6d\c6\31\a8\c8\27\03\b0\c7\7f\59\bf\f3\0b\e0\c6\47\91\a7\d5\51\63\ca\06\67\29\29\14"
    "\85\0a\b7\27\38\21\1b\2e\fc\6d\2c\4d\13\0d\38\53\54\73\0a\65\bb\0a\6a\76\2e\c9\c2\81\85\2c\72\92"
    "\a1\e8\bf\a2\4b\66\1a\a8\70\8b\4b\c2\a3\51\6c\c7\19\e8\92\d1\24\06\99\d6\85\35\0e\f4\70\a0\6a\10"
    "\16\c1\a4\19\08\6c\37\1e\4c\77\48\27\b5\bc\b0\34\b3\0c\1c\39\4a\aa\d8\4e\4f\ca\9c\5b\f3\6f\2e\68"
    "\ee\82\8f\74\6f\63\a5\78\14\78\c8\84\08\02\c7\8c\fa\ff\be\90\eb\6c\50\a4\f7\a3\f9\be\f2\78\71\c6")

  (func (export "hash_blocks") (param $state i32) (param $block i32) (param $end i32)
    (loop $next
      (call $sha256_block (local.get $state) (local.get $block))
      (br_if $next (i32.lt_u (local.tee $block (i32.add (local.get $block) (i32.const 64))) (local.get $end)))))

  (func $sha256_block (param $state i32) (param $block i32) (local $at i32) (local $x i32) (local $t i32)
    (memory.copy (i32.const 512) (local.get $state) (i32.const 32))
    (loop $round
      (i32.store offset=256 (local.get $at)
        (if (result i32) (i32.lt_u (local.get $at) (i32.const 64))
          (then (i32.or
            (i32.rotl (i32.and (local.tee $x (i32.load (i32.add (local.get $block) (local.get $at)))) (i32.const 0xff00ff00)) (i32.const 8))
            (i32.rotr (i32.and (local.get $x) (i32.const 0x00ff00ff)) (i32.const 8))))
          (else (i32.add
            (i32.add (i32.load offset=192 (local.get $at)) (i32.load offset=228 (local.get $at)))
            (i32.add
              (call $small (i32.load offset=196 (local.get $at)) (i32.const 7) (i32.const 18) (i32.const 3))
              (call $small (i32.load offset=248 (local.get $at)) (i32.const 17) (i32.const 19) (i32.const 10)))))))
      (local.set $t (i32.add
        (i32.add (i32.load (i32.const 540)) (i32.add (i32.load (local.get $at)) (i32.load offset=256 (local.get $at))))
        (i32.add
          (call $large (i32.load (i32.const 528)) (i32.const 6) (i32.const 11) (i32.const 25))
          (call $choose (i32.load (i32.const 528)) (i32.load (i32.const 532)) (i32.load (i32.const 536))))))
      (local.set $x (i32.add
        (call $large (i32.load (i32.const 512)) (i32.const 2) (i32.const 13) (i32.const 22))
        (call $choose (i32.xor (i32.load (i32.const 512)) (i32.load (i32.const 516))) (i32.load (i32.const 520)) (i32.load (i32.const 516)))))
      (memory.copy (i32.const 516) (i32.const 512) (i32.const 28))
      (i32.store (i32.const 528) (i32.add (i32.load (i32.const 528)) (local.get $t)))
      (i32.store (i32.const 512) (i32.add (local.get $t) (local.get $x)))
      (br_if $round (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 4))) (i32.const 256))))
    (v128.store (local.get $state) (i32x4.add (v128.load (local.get $state)) (v128.load (i32.const 512))))
    (v128.store offset=16 (local.get $state) (i32x4.add (v128.load offset=16 (local.get $state)) (v128.load (i32.const 528)))))

  (func $small (param $x i32) (param i32 i32 i32) (result i32)
    (i32.xor (i32.xor (i32.rotr (local.get $x) (local.get 1)) (i32.rotr (local.get $x) (local.get 2)))
      (i32.shr_u (local.get $x) (local.get 3))))
  (func $large (param $x i32) (param i32 i32 i32) (result i32)
    (i32.xor (i32.xor (i32.rotr (local.get $x) (local.get 1)) (i32.rotr (local.get $x) (local.get 2)))
      (i32.rotr (local.get $x) (local.get 3))))
  (func $choose (param $mask i32) (param $ones i32) (param $zeros i32) (result i32)
    (i32.xor (local.get $zeros) (i32.and (local.get $mask) (i32.xor (local.get $ones) (local.get $zeros))))))

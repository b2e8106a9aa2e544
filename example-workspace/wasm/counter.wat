;; Counts the lines, words and characters of UTF-8 text, 16 bytes at a time.
(module
  (memory (export "memory") 1)

  ;; Where the next allocation starts, and how many are not yet freed.
  (global $next (mut i32) (i32.const 16))
  (global $live (mut i32) (i32.const 0))

  ;; The binding copies the text in with this. It leaves 16 spare bytes, which `count` may read.
  (func (export "malloc") (param $size i32) (result i32)
    (local $end i64)
    (local $missing i32)
    (local.set $end
      (i64.add
        (i64.add (i64.extend_i32_u (global.get $next)) (i64.extend_i32_u (local.get $size)))
        (i64.const 16)))
    (if (i64.gt_u (local.get $end) (i64.const 0xffff0000))
      (then (return (i32.const 0))))
    (local.set $missing
      (i32.sub
        (i32.wrap_i64 (i64.shr_u (i64.add (local.get $end) (i64.const 0xffff)) (i64.const 16)))
        (memory.size)))
    (if (i32.gt_s (local.get $missing) (i32.const 0))
      (then
        (if (i32.lt_s (memory.grow (local.get $missing)) (i32.const 0))
          (then (return (i32.const 0))))))
    (global.set $live (i32.add (global.get $live) (i32.const 1)))
    (global.get $next)
    (global.set $next (i32.wrap_i64 (local.get $end))))

  ;; Memory is used again once everything has been freed.
  (func (export "free") (param $address i32)
    (global.set $live (i32.sub (global.get $live) (i32.const 1)))
    (if (i32.eqz (global.get $live))
      (then (global.set $next (i32.const 16)))))

  (func (export "count") (param $text i32) (param $length i32) (result i32 i32 i32)
    (local $lines i32)
    (local $words i32)
    (local $characters i32)
    (local $bytes v128)
    ;; These two have a bit for each of the 16 bytes.
    (local $in_text i32)
    (local $in_word i32)
    ;; Whether the previous 16 bytes ended inside a word.
    (local $carry i32)
    (block $done
      (loop $next
        (br_if $done (i32.eqz (local.get $length)))
        (local.set $bytes (v128.load (local.get $text)))
        (local.set $in_text
          (select
            (i32.const 0xffff)
            (i32.sub (i32.shl (i32.const 1) (local.get $length)) (i32.const 1))
            (i32.ge_u (local.get $length) (i32.const 16))))

        (local.set $lines
          (i32.add (local.get $lines)
            (i32.popcnt
              (i32.and (local.get $in_text)
                (i8x16.bitmask (i8x16.eq (local.get $bytes) (i8x16.splat (i32.const 0x0a))))))))

        ;; Every byte starts a character, except 0x80 to 0xbf.
        (local.set $characters
          (i32.add (local.get $characters)
            (i32.popcnt
              (i32.and (local.get $in_text)
                (i8x16.bitmask (i8x16.gt_s (local.get $bytes) (i8x16.splat (i32.const 0xbf))))))))

        ;; Spaces and control characters separate words.
        (local.set $in_word
          (i32.and (local.get $in_text)
            (i8x16.bitmask (i8x16.gt_u (local.get $bytes) (i8x16.splat (i32.const 0x20))))))
        (local.set $words
          (i32.add (local.get $words)
            (i32.popcnt
              (i32.and (local.get $in_word)
                (i32.xor (i32.const -1)
                  (i32.or (i32.shl (local.get $in_word) (i32.const 1)) (local.get $carry)))))))
        (local.set $carry (i32.shr_u (local.get $in_word) (i32.const 15)))

        (local.set $text (i32.add (local.get $text) (i32.const 16)))
        (local.set $length (i32.sub (local.get $length) (i32.popcnt (local.get $in_text))))
        (br $next)))
    (local.get $lines)
    (local.get $words)
    (local.get $characters)))

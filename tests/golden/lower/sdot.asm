Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  ldr q16, $+0x28
     c:  tbl v7.16b, {v0.16b}, v16.16b
    10:  tbl v16.16b, {v1.16b}, v16.16b
    14:  movi v0.16b, #0x0
    18:  sdot v0.4s, v7.16b, v16.16b
    1c:  ldp x29, x30, [sp], #0x10
    20:  ret
    24:  udf #0x0
    28:  udf #0x0
    2c:  udf #0x0
    30:  (bad)
    34:  add w2, w24, w10
    38:  (bad)
    3c:  sshr v6.8b, v24.8b, #0x2

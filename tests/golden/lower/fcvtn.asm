Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  shl v16.4s, v0.4s, #0x1
     c:  mov v18.16b, v0.16b
    10:  movi v17.4s, #0xff, lsl #24
    14:  cmhi v0.4s, v16.4s, v17.4s
    18:  movi v16.4s, #0x7e, lsl #8
    1c:  mov v17.16b, v18.16b
    20:  fabs v17.4s, v17.4s
    24:  fcvtn v17.4h, v17.4s
    28:  ushll v17.4s, v17.4h, #0x0
    2c:  bsl v0.16b, v16.16b, v17.16b
    30:  ldp x29, x30, [sp], #0x10
    34:  ret

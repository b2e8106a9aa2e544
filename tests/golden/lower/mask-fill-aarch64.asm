Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  mov w13, w4
     c:  add x14, x13, w3
    10:  ldur x15, [x2, #-0x8]
    14:  mov x4, x2
    18:  cmp x14, x15
    1c:  b.hi $+0x2c
    20:  mov x0, #0x0
    24:  cmp x14, x15
    28:  csel x2, x0, x13, hi
    2c:  add x0, x4, w3
    30:  mov x1, #0x0
    34:  ldur x3, [x4, #-0x30]
    38:  ldr x3, [x3, #0x8]
    3c:  blr x3
    40:  ldp x29, x30, [sp], #0x10
    44:  ret
    48:  udf #0xc11f                                      ; MemoryOutOfBounds at 0x2b

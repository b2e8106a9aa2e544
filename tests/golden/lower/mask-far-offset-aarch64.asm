Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  mov w13, #0x86a4
     c:  movk w13, #0x1, lsl #16
    10:  add x13, x13, w3
    14:  ldur x14, [x2, #-0x8]
    18:  cmp x13, x14
    1c:  b.hi $+0x2c
    20:  add x15, x2, w3
    24:  mov w0, #0x86a0
    28:  movk w0, #0x1, lsl #16
    2c:  add x15, x15, x0
    30:  mov x0, #0x0
    34:  cmp x13, x14
    38:  csel x0, x0, x15, hi
    3c:  ldr w2, [x0]
    40:  ldp x29, x30, [sp], #0x10
    44:  ret
    48:  bl $+0x0                                         ; Stub(Raise(MemoryOutOfBounds))
    4c:  udf #0xc11f

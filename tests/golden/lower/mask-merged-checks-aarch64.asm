Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  mov w0, w3
     c:  ldur x3, [x2, #-0x8]
    10:  sub x1, x3, #0x4
    14:  add x4, x0, #0xc
    18:  ldur x5, [x2, #-0x8]
    1c:  cmp x4, x5
    20:  b.hi $+0x38
    24:  sub x3, x3, #0xc
    28:  mov x4, #0x0
    2c:  cmp x0, x3
    30:  csel x3, x4, x0, hi
    34:  add x3, x2, x3
    38:  ldr w3, [x3, #0x8]
    3c:  mov x4, #0x0
    40:  cmp x0, x1
    44:  csel x0, x4, x0, hi
    48:  ldr w0, [x2, x0]
    4c:  add w2, w0, w3
    50:  ldp x29, x30, [sp], #0x10
    54:  ret
    58:  bl $+0x0                                         ; Stub(Raise(MemoryOutOfBounds))
    5c:  udf #0xc11f

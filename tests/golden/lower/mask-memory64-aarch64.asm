Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  ldur x6, [x2, #-0x10]
     c:  cmp x3, x6
    10:  b.hs $+0x1c
    14:  cmp x3, x6
    18:  csel x9, x6, x3, hs
    1c:  add x9, x2, x9
    20:  ldr w2, [x9, #0x8]                               ; MemoryOutOfBounds at 0x27
    24:  ldp x29, x30, [sp], #0x10
    28:  ret
    2c:  udf #0xc11f                                      ; MemoryOutOfBounds at 0x27

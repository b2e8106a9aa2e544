Function(3):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  sub w0, w3, #0x1
     c:  cmp w0, #0x2
    10:  b.hs $+0x40
    14:  mov x1, sp
    18:  ldur x4, [x2, #-0x20]
    1c:  cmp x1, x4
    20:  b.lo $+0x64
    24:  mov w1, #0x0
    28:  cmp w0, #0x2
    2c:  csel x0, x3, x1, lo
    30:  mov w1, w0
    34:  adrp x3, $+0x0                                   ; Table(0)
    38:  ldr x3, [x3]                                     ; Table(0)
    3c:  add x0, x1, w0
    40:  ldr x0, [x3, x0, lsl #3]
    44:  blr x0
    48:  ldp x29, x30, [sp], #0x10
    4c:  ret
    50:  mov w0, w3
    54:  cmp x0, #0x3
    58:  b.hs $+0x30
    5c:  mov x1, #0x0
    60:  cmp x0, #0x3
    64:  csel x0, x1, x0, hs
    68:  adrp x1, $+0x0                                   ; Table(0)
    6c:  ldr x1, [x1]                                     ; Table(0)
    70:  add x0, x0, x0
    74:  add x0, x1, x0, lsl #3
    78:  ldr w0, [x0, #0x8]
    7c:  cbz w0, $+0x10
    80:  udf #0xc11f                                      ; IndirectCallTypeMismatch at 0x4d
    84:  udf #0xc11f                                      ; StackLimit at 0x4a
    88:  udf #0xc11f                                      ; TableOutOfBounds at 0x4d
    8c:  udf #0xc11f                                      ; UninitializedElement at 0x4d

Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  mov x0, sp
     c:  ldur x1, [x2, #-0x20]
    10:  cmp x0, x1
    14:  b.lo $+0x60
    18:  mov w0, w3
    1c:  ldur x1, [x2, #-0x38]
    20:  ldr x2, [x1, #0x8]
    24:  cmp x0, x2
    28:  b.hs $+0x50
    2c:  mov x3, #0x0
    30:  cmp x0, x2
    34:  csel x0, x3, x0, hs
    38:  ldr x1, [x1]
    3c:  ldr x0, [x1, x0, lsl #3]
    40:  cbz x0, $+0x3c
    44:  mov x1, #0xf6e8
    48:  movk x1, #0xdd6, lsl #16
    4c:  movk x1, #0x110a, lsl #32
    50:  movk x1, #0x82e1, lsl #48
    54:  ldr x2, [x0, #0x10]
    58:  cmp x2, x1
    5c:  b.ne $+0x24
    60:  ldr x2, [x0, #0x8]
    64:  ldr x0, [x0]
    68:  blr x0
    6c:  ldp x29, x30, [sp], #0x10
    70:  ret
    74:  udf #0xc11f                                      ; StackLimit at 0x31
    78:  udf #0xc11f                                      ; TableOutOfBounds at 0x34
    7c:  udf #0xc11f                                      ; UninitializedElement at 0x34
    80:  udf #0xc11f                                      ; IndirectCallTypeMismatch at 0x34

Function(3):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  mov w13, w3
     c:  cmp x13, #0x3
    10:  b.hs $+0x54
    14:  mov x15, #0x0
    18:  cmp x13, #0x3
    1c:  csel x0, x15, x13, hs
    20:  add x0, x0, x0
    24:  adrp x1, $+0x0                                   ; Table(0)
    28:  ldr x1, [x1]                                     ; Table(0)
    2c:  add x3, x1, x0, lsl #3
    30:  ldr w3, [x3, #0x8]
    34:  cmp w3, #0x1
    38:  b.ne $+0x24
    3c:  mov x3, sp
    40:  ldur x4, [x2, #-0x20]
    44:  cmp x3, x4
    48:  b.lo $+0x20
    4c:  ldr x0, [x1, x0, lsl #3]
    50:  blr x0
    54:  ldp x29, x30, [sp], #0x10
    58:  ret
    5c:  cbz w3, $+0x10
    60:  udf #0xc11f                                      ; IndirectCallTypeMismatch at 0x4d
    64:  udf #0xc11f                                      ; TableOutOfBounds at 0x4d
    68:  udf #0xc11f                                      ; StackLimit at 0x4a
    6c:  udf #0xc11f                                      ; UninitializedElement at 0x4d

Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  cmp w3, #0x5
     c:  mov x0, #0x5
    10:  csel x0, x3, x0, lo
    14:  adr x1, $+0x10
    18:  ldrsw x0, [x1, w0, uxtw #2]
    1c:  add x1, x1, x0
    20:  br x1
    24:  udf #0x44
    28:  udf #0x38
    2c:  udf #0x28
    30:  udf #0x48
    34:  udf #0x1c
    38:  udf #0x60
    3c:  b $+0x30
    40:  mov w2, #0x7
    44:  ldp x29, x30, [sp], #0x10
    48:  ret
    4c:  rbit w0, w3
    50:  clz w2, w0
    54:  ldp x29, x30, [sp], #0x10
    58:  ret
    5c:  clz w2, w3
    60:  ldp x29, x30, [sp], #0x10
    64:  ret
    68:  mov w3, #0x3
    6c:  fmov s23, w3
    70:  cnt v25.8b, v23.8b
    74:  addv b27, v25.8b
    78:  umov w2, v27.b[0]
    7c:  ldp x29, x30, [sp], #0x10
    80:  ret
    84:  mov w2, #0x0
    88:  ldp x29, x30, [sp], #0x10
    8c:  ret

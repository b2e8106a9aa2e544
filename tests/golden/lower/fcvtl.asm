Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  stp x19, x20, [sp, #-0x10]!
     c:  mov x20, x3
    10:  mov w0, #0x10001
    14:  ldur w1, [x2, #-0x18]
    18:  cmp w1, w0
    1c:  b.ne $+0x2c
    20:  mov x3, x20
    24:  b $+0xc
    28:  mov x2, x19
    2c:  mov x3, x20
    30:  ldr x0, [x2, w3, uxtw]                           ; MemoryOutOfBounds at 0x3f
    34:  fmov d0, x0
    38:  fcvtl v0.4s, v0.4h
    3c:  ldp x19, x20, [sp], #0x10
    40:  ldp x29, x30, [sp], #0x10
    44:  ret
    48:  mov w0, #0x10001
    4c:  ldur w1, [x2, #-0x14]
    50:  mov x19, x2
    54:  cmp w1, w0
    58:  b.ne $+0x10
    5c:  mov x2, x19
    60:  mov x3, x20
    64:  b $+0x2c
    68:  mov x1, #0x0
    6c:  mov x2, #0x10000
    70:  mov x3, x19
    74:  ldur x0, [x3, #-0x28]
    78:  ldur x4, [x3, #-0x30]
    7c:  ldr x3, [x4, #0x30]
    80:  blr x3
    84:  cbnz x0, $-0x5c
    88:  mov x2, x19
    8c:  mov x3, x20
    90:  add x0, x2, w3
    94:  ldrh w1, [x2, w3, uxtw]                          ; MemoryOutOfBounds at 0x3f
    98:  add x3, x2, #0x10, lsl #12
    9c:  ldr w1, [x3, x1, lsl #2]                         ; MemoryOutOfBounds at 0x45
    a0:  fmov s0, w1
    a4:  ldrh w1, [x0, #0x2]                              ; MemoryOutOfBounds at 0x37
    a8:  add x3, x2, #0x10, lsl #12
    ac:  ldr w1, [x3, x1, lsl #2]                         ; MemoryOutOfBounds at 0x4b
    b0:  mov v0.s[1], w1
    b4:  ldrh w1, [x0, #0x4]                              ; MemoryOutOfBounds at 0x2f
    b8:  add x3, x2, #0x10, lsl #12
    bc:  ldr w1, [x3, x1, lsl #2]                         ; MemoryOutOfBounds at 0x52
    c0:  mov v0.s[2], w1
    c4:  ldrh w0, [x0, #0x6]                              ; MemoryOutOfBounds at 0x27
    c8:  add x1, x2, #0x10, lsl #12
    cc:  ldr w0, [x1, x0, lsl #2]                         ; MemoryOutOfBounds at 0x59
    d0:  mov v0.s[3], w0
    d4:  b $-0x98

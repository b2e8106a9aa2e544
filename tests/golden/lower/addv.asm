Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  add v5.4s, v0.4s, v1.4s
     c:  addv s4, v5.4s
    10:  mov w2, v4.s[0]
    14:  ldp x29, x30, [sp], #0x10
    18:  ret

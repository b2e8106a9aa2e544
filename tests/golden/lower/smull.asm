Function(0):
     0:  stp x29, x30, [sp, #-0x10]!
     4:  mov x29, sp
     8:  ushr v16.16b, v0.16b, #0x4
     c:  movi v17.16b, #0x8
    10:  sub v16.16b, v16.16b, v17.16b
    14:  smull v17.8h, v16.8b, v1.8b
    18:  smull2 v16.8h, v16.16b, v1.16b
    1c:  add v16.8h, v17.8h, v16.8h
    20:  saddlp v0.4s, v16.8h
    24:  ldp x29, x30, [sp], #0x10
    28:  ret

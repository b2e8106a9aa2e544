Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  movdqu xmm3, [0x20]
     c:  paddd xmm0, xmm3
    10:  pop rbp
    11:  ret
    12:  int3
    13:  int3
    14:  int3
    15:  int3
    16:  int3
    17:  int3
    18:  int3
    19:  int3
    1a:  int3
    1b:  int3
    1c:  int3
    1d:  int3
    1e:  int3
    1f:  int3
    20:  nop
    21:  nop
    22:  nop
    23:  nop
    24:  nop
    25:  nop
    26:  nop
    27:  nop
    28:  nop
    29:  nop
    2a:  nop
    2b:  nop
    2c:  nop
    2d:  nop
    2e:  nop
    2f:  ret

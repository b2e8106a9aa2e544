Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  vpslld xmm1, xmm0, 1
     9:  vmovdqu xmm2, [0x50]
    11:  vpmaxud xmm1, xmm1, xmm2
    16:  vpcmpeqd xmm1, xmm1, xmm2
    1a:  vpcmpeqd xmm2, xmm2, xmm2
    1e:  vpxor xmm1, xmm1, xmm2
    22:  vmovdqu xmm2, [0x60]
    2a:  vpcmpeqd xmm3, xmm3, xmm3
    2e:  vpsrld xmm3, xmm3, 1
    33:  vandps xmm0, xmm0, xmm3
    37:  vcvtps2ph xmm0, xmm0, 0
    3d:  vpmovzxwd xmm0, xmm0
    42:  vpblendvb xmm0, xmm0, xmm2, xmm1
    48:  pop rbp
    49:  ret
    4a:  int3
    4b:  int3
    4c:  int3
    4d:  int3
    4e:  int3
    4f:  int3
    50:  add [rax], al
    52:  add bh, bh
    54:  add [rax], al
    56:  add bh, bh
    58:  add [rax], al
    5a:  add bh, bh
    5c:  add [rax], al
    5e:  add bh, bh
    60:  add [rsi], bh
    63:  add [rax], al
    65:  jle short 0x67
    67:  add [rax], al
    69:  jle short 0x6b
    6b:  add [rax], al
    6d:  jle short 0x6f
    6f:  (bad)

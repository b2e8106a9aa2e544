Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  vmovd ecx, xmm0
     8:  shl ecx, 1
     a:  mov eax, 0x7fffffff
     f:  vmovd xmm1, eax
    13:  vandps xmm0, xmm0, xmm1
    17:  vxorps xmm1, xmm1, xmm1
    1b:  vmovss xmm0, xmm1, xmm0
    1f:  vcvtps2ph xmm0, xmm0, 0
    25:  vpextrd eax, xmm0, 0
    2b:  cmp ecx, 0xff000000
    31:  cmova eax, [0x48]
    38:  pop rbp
    39:  ret
    3a:  int3
    3b:  int3
    3c:  int3
    3d:  int3
    3e:  int3
    3f:  int3
    40:  int3
    41:  int3
    42:  int3
    43:  int3
    44:  int3
    45:  int3
    46:  int3
    47:  int3
    48:  add [rsi], bh
    4b:  add [rax], al
    4d:  add [rax], al
    4f:  (bad)

Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  vmovdqu xmm7, [0x30]
     c:  vpand xmm7, xmm0, xmm7
    10:  vpmaddubsw xmm7, xmm7, xmm1
    15:  vpshufb xmm7, xmm7, [0x40]
    1e:  vpmaddwd xmm0, xmm7, [0x50]
    26:  pop rbp
    27:  ret
    28:  int3
    29:  int3
    2a:  int3
    2b:  int3
    2c:  int3
    2d:  int3
    2e:  int3
    2f:  int3
    30:  (bad)
    33:  (bad)
    36:  (bad)
    39:  (bad)
    3c:  (bad)
    3f:  sldt [rcx]
    42:  or [rcx], cl
    44:  add al, [rbx]
    46:  or cl, [rbx]
    48:  add al, 5
    4a:  or al, 0xd
    4c:  (bad)
    4e:  (bad)
    50:  add [rax], eax
    52:  add [rax], eax
    54:  add [rax], eax
    56:  add [rax], eax
    58:  add [rax], eax
    5a:  add [rax], eax
    5c:  add [rax], eax
    5e:  add [rax], eax

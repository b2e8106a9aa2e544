Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  sub rsp, 0x10
     8:  mov eax, edi
     a:  mov ecx, [r15-0x18]
     e:  cmp ecx, 0x10001
    14:  je 0xb7
    1a:  mov ecx, [r15-0x14]
    1e:  cmp ecx, 0x10001
    24:  je short 0x53
    26:  mov rdi, [r15-0x28]
    2a:  mov rcx, [r15-0x30]
    2e:  mov rcx, [rcx+0x30]
    32:  mov [rsp], r14
    37:  mov r14, rax
    3a:  xor esi, esi
    3c:  mov edx, 0x10000
    41:  mov rax, rcx
    44:  call rax
    46:  test rax, rax
    49:  jne short 0xaf
    4b:  mov rax, r14
    4e:  mov r14, [rsp]
    53:  movzx ecx, word ptr [r15+rax]                    ; MemoryOutOfBounds at 0x3f
    58:  movss xmm4, [r15+rcx*4+0x10000]                  ; MemoryOutOfBounds at 0x45
    62:  movzx ecx, word ptr [r15+rax+2]                  ; MemoryOutOfBounds at 0x37
    68:  movd xmm0, [r15+rcx*4+0x10000]                   ; MemoryOutOfBounds at 0x4b
    72:  punpcklqdq xmm0, xmm4
    76:  shufps xmm0, xmm4, 0xe2
    7a:  movzx ecx, word ptr [r15+rax+4]                  ; MemoryOutOfBounds at 0x2f
    80:  movd xmm3, [r15+rcx*4+0x10000]                   ; MemoryOutOfBounds at 0x52
    8a:  shufps xmm3, xmm0, 0x30
    8e:  shufps xmm0, xmm3, 0x84
    92:  movzx eax, word ptr [r15+rax+6]                  ; MemoryOutOfBounds at 0x27
    98:  movd xmm3, [r15+rax*4+0x10000]                   ; MemoryOutOfBounds at 0x59
    a2:  shufps xmm3, xmm0, 0xe4
    a6:  shufps xmm0, xmm3, 0x24
    aa:  jmp 0x136
    af:  mov rax, r14
    b2:  mov r14, [rsp]
    b7:  mov rax, [r15+rax]                               ; MemoryOutOfBounds at 0x3f
    bb:  movq xmm1, rax
    c0:  pxor xmm5, xmm5
    c4:  punpcklwd xmm1, xmm5
    c8:  movdqu xmm6, [0x140]
    d0:  movdqa xmm0, xmm1
    d4:  pand xmm0, xmm6
    d8:  pxor xmm1, xmm0
    dc:  pslld xmm1, 0x10
    e1:  movdqa xmm2, xmm0
    e5:  pslld xmm2, 0xd
    ea:  movdqu xmm6, [0x150]
    f2:  por xmm2, xmm6
    f6:  movups xmm6, [0x160]
    fd:  mulps xmm2, xmm6
   100:  movdqu xmm6, [0x170]
   108:  movdqa xmm4, xmm0
   10c:  por xmm4, xmm6
   110:  movups xmm6, [0x170]
   117:  subps xmm4, xmm6
   11a:  movdqu xmm6, [0x180]
   122:  pcmpgtd xmm0, xmm6
   126:  pand xmm2, xmm0
   12a:  pandn xmm0, xmm4
   12e:  por xmm0, xmm2
   132:  por xmm0, xmm1
   136:  add rsp, 0x10
   13a:  pop rbp
   13b:  ret
   13c:  int3
   13d:  int3
   13e:  int3
   13f:  int3
   140:  (bad)
   142:  add [rax], al
   144:  (bad)
   146:  add [rax], al
   148:  (bad)
   14a:  add [rax], al
   14c:  (bad)
   14e:  add [rax], al
   150:  add [rax], al
   152:  add [rax], dh
   155:  add [rax], al
   157:  jo short 0x159
   159:  add [rax], al
   15b:  jo short 0x15d
   15d:  add [rax], al
   15f:  jo short 0x161
   161:  add [rax-0x7ffffff9], al
   167:  (bad)
   169:  add [rax-0x7ffffff9], al
   16f:  (bad)
   171:  add [rax], al
   173:  (bad)
   175:  add [rax], al
   177:  (bad)
   179:  add [rax], al
   17b:  (bad)
   17d:  add [rax], al
   17f:  (bad)
   181:  add eax, [rax]
   183:  add bh, bh
   185:  add eax, [rax]
   187:  add bh, bh
   189:  add eax, [rax]
   18b:  add bh, bh
   18d:  add eax, [rax]
   18f:  (bad)

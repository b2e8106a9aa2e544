Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  sub rsp, 0x10
     8:  mov eax, edi
     a:  mov ecx, [r15-0x18]
     e:  cmp ecx, 0x10001
    14:  jne 0x9f
    1a:  mov rax, [r15+rax]                               ; MemoryOutOfBounds at 0x3f
    1e:  movq xmm1, rax
    23:  pxor xmm5, xmm5
    27:  punpcklwd xmm1, xmm5
    2b:  movdqu xmm6, [0x150]
    33:  movdqa xmm0, xmm1
    37:  pand xmm0, xmm6
    3b:  pxor xmm1, xmm0
    3f:  pslld xmm1, 0x10
    44:  movdqa xmm2, xmm0
    48:  pslld xmm2, 0xd
    4d:  movdqu xmm6, [0x160]
    55:  por xmm2, xmm6
    59:  movups xmm6, [0x170]
    60:  mulps xmm2, xmm6
    63:  movdqu xmm6, [0x180]
    6b:  movdqa xmm4, xmm0
    6f:  por xmm4, xmm6
    73:  movups xmm6, [0x180]
    7a:  subps xmm4, xmm6
    7d:  movdqu xmm6, [0x190]
    85:  pcmpgtd xmm0, xmm6
    89:  pand xmm2, xmm0
    8d:  pandn xmm0, xmm4
    91:  por xmm0, xmm2
    95:  por xmm0, xmm1
    99:  add rsp, 0x10
    9d:  pop rbp
    9e:  ret
    9f:  mov ecx, [r15-0x14]
    a3:  cmp ecx, 0x10001
    a9:  je short 0xb4
    ab:  jmp short 0x10d
    ad:  mov rax, r14
    b0:  mov r14, [rsp]
    b4:  movzx ecx, word ptr [r15+rax]                    ; MemoryOutOfBounds at 0x3f
    b9:  movss xmm4, [r15+rcx*4+0x10000]                  ; MemoryOutOfBounds at 0x45
    c3:  movzx ecx, word ptr [r15+rax+2]                  ; MemoryOutOfBounds at 0x37
    c9:  movd xmm0, [r15+rcx*4+0x10000]                   ; MemoryOutOfBounds at 0x4b
    d3:  punpcklqdq xmm0, xmm4
    d7:  shufps xmm0, xmm4, 0xe2
    db:  movzx ecx, word ptr [r15+rax+4]                  ; MemoryOutOfBounds at 0x2f
    e1:  movd xmm3, [r15+rcx*4+0x10000]                   ; MemoryOutOfBounds at 0x52
    eb:  shufps xmm3, xmm0, 0x30
    ef:  shufps xmm0, xmm3, 0x84
    f3:  movzx eax, word ptr [r15+rax+6]                  ; MemoryOutOfBounds at 0x27
    f9:  movd xmm3, [r15+rax*4+0x10000]                   ; MemoryOutOfBounds at 0x59
   103:  shufps xmm3, xmm0, 0xe4
   107:  shufps xmm0, xmm3, 0x24
   10b:  jmp short 0x99
   10d:  mov rdi, [r15-0x28]
   111:  mov rcx, [r15-0x30]
   115:  mov rcx, [rcx+0x30]
   119:  mov [rsp], r14
   11d:  mov r14, rax
   120:  xor esi, esi
   122:  mov edx, 0x10000
   127:  mov rax, rcx
   12a:  call rax
   12c:  test rax, rax
   12f:  je 0xad
   135:  mov rax, r14
   138:  mov r14, [rsp]
   13c:  jmp 0x1a
   141:  int3
   142:  int3
   143:  int3
   144:  int3
   145:  int3
   146:  int3
   147:  int3
   148:  int3
   149:  int3
   14a:  int3
   14b:  int3
   14c:  int3
   14d:  int3
   14e:  int3
   14f:  int3
   150:  (bad)
   152:  add [rax], al
   154:  (bad)
   156:  add [rax], al
   158:  (bad)
   15a:  add [rax], al
   15c:  (bad)
   15e:  add [rax], al
   160:  add [rax], al
   162:  add [rax], dh
   165:  add [rax], al
   167:  jo short 0x169
   169:  add [rax], al
   16b:  jo short 0x16d
   16d:  add [rax], al
   16f:  jo short 0x171
   171:  add [rax-0x7ffffff9], al
   177:  (bad)
   179:  add [rax-0x7ffffff9], al
   17f:  (bad)
   181:  add [rax], al
   183:  (bad)
   185:  add [rax], al
   187:  (bad)
   189:  add [rax], al
   18b:  (bad)
   18d:  add [rax], al
   18f:  (bad)
   191:  add eax, [rax]
   193:  add bh, bh
   195:  add eax, [rax]
   197:  add bh, bh
   199:  add eax, [rax]
   19b:  add bh, bh
   19d:  add eax, [rax]
   19f:  (bad)

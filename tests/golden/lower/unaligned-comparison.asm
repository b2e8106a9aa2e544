Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  movups xmm6, [r15+rax]                           ; MemoryOutOfBounds at 0x2a
     b:  cmpltps xmm0, xmm6
     f:  pop rbp
    10:  ret

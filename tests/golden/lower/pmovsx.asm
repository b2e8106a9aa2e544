Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  vpmovsxbw xmm6, [r15+rax]                        ; MemoryOutOfBounds at 0x29
     c:  vpmovsxbw xmm7, [r15+rax+8]                      ; MemoryOutOfBounds at 0x29
    13:  vpaddw xmm0, xmm6, xmm7
    17:  pop rbp
    18:  ret

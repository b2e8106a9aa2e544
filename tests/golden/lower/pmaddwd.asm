Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  vpunpckhwd xmm0, xmm0, xmm1
     a:  movsx rax, byte ptr [r15+rax]                    ; MemoryOutOfBounds at 0x36
     f:  vmovd xmm1, eax
    13:  vpbroadcastw xmm1, xmm1
    18:  vpmaddwd xmm0, xmm0, xmm1
    1c:  pop rbp
    1d:  ret

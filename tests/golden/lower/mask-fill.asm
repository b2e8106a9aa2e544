Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov edx, esi
     6:  mov eax, edi
     8:  lea rcx, [rax+rdx]
     c:  mov r10, [r15-8]
    10:  cmp rcx, r10
    13:  ja short 0x33
    15:  cmp rcx, r10
    18:  mov ecx, 0
    1d:  cmova rdx, rcx
    21:  lea rdi, [r15+rax]
    25:  mov rax, [r15-0x30]
    29:  mov rax, [rax+8]
    2d:  xor esi, esi
    2f:  call rax
    31:  pop rbp
    32:  ret
    33:  ud2                                              ; MemoryOutOfBounds at 0x2b

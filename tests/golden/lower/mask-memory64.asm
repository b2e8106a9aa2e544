Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov rax, [r15-0x10]
     8:  cmp rdi, rax
     b:  jae short 0x1b
     d:  cmp rdi, rax
    10:  cmovae rdi, rax
    14:  mov eax, [r15+rdi+8]                             ; MemoryOutOfBounds at 0x27
    19:  pop rbp
    1a:  ret
    1b:  ud2                                              ; MemoryOutOfBounds at 0x27

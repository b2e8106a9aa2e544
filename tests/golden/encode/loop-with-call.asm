Function(1):
     0:  push rbp
     1:  mov rbp, rsp
     4:  sub rsp, 0x10
     8:  mov eax, edi
     a:  mov dword ptr [r15+rax+0x3e8], 0x3e8             ; MemoryOutOfBounds at 0x3b
    16:  mov dword ptr [r15+rax+0x3e9], 0x3e8             ; MemoryOutOfBounds at 0x44
    22:  mov [rsp], r13
    26:  mov [rsp+8], r14
    2b:  mov r13, rax
    2e:  mov r14, r15
    31:  call 0x36                                        ; Function(0)
    36:  mov r15, r14
    39:  mov eax, [r15+r13]                               ; MemoryOutOfBounds at 0x4e
    3d:  test eax, eax
    3f:  jne short 0x2e
    41:  mov r13, [rsp]
    45:  mov r14, [rsp+8]
    4a:  add rsp, 0x10
    4e:  pop rbp
    4f:  ret

Function(1):
     0:  push rbp
     1:  mov rbp, rsp
     4:  sub rsp, 0x10
     8:  mov eax, edi
     a:  mov dword ptr [r15+rax+0x3e8], 0x3e8             ; MemoryOutOfBounds at 0x3b
    16:  mov dword ptr [r15+rax+0x3e9], 0x3e8             ; MemoryOutOfBounds at 0x44
    22:  mov [rsp], r13
    27:  mov [rsp+8], r14
    2c:  mov r13, rax
    2f:  mov r14, r15
    32:  call 0x37                                        ; Function(0)
    37:  mov r15, r14
    3a:  mov eax, [r15+r13]                               ; MemoryOutOfBounds at 0x4e
    3e:  test eax, eax
    40:  jne short 0x2f
    42:  mov r13, [rsp]
    47:  mov r14, [rsp+8]
    4c:  add rsp, 0x10
    50:  pop rbp
    51:  ret

Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  lea rcx, [rax+0x186a4]
     d:  mov rdx, [r15-8]
    11:  cmp rcx, rdx
    14:  ja short 0x2e
    16:  lea rax, [r15+rax+0x186a0]
    1e:  cmp rcx, rdx
    21:  mov ecx, 0
    26:  cmova rax, rcx
    2a:  mov eax, [rax]
    2c:  pop rbp
    2d:  ret
    2e:  call 0x33                                        ; Stub(Raise(MemoryOutOfBounds))
    33:  ud2

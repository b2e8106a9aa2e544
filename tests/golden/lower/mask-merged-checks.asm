Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  mov rcx, [r15-8]
     a:  mov rdx, rcx
     d:  sub rdx, 4
    11:  lea r10, [rax+0xc]
    15:  mov r11, [r15-8]
    19:  cmp r10, r11
    1c:  ja short 0x4b
    1e:  sub rcx, 0xc
    22:  cmp rax, rcx
    25:  mov ecx, 0
    2a:  mov r10, rax
    2d:  cmova r10, rcx
    31:  mov ecx, [r15+r10+8]
    36:  cmp rax, rdx
    39:  mov edx, 0
    3e:  cmova rax, rdx
    42:  add ecx, [r15+rax]
    46:  mov rax, rcx
    49:  pop rbp
    4a:  ret
    4b:  call 0x50                                        ; Stub(Raise(MemoryOutOfBounds))
    50:  ud2

Function(3):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  lea ecx, [rax-1]
     9:  cmp ecx, 2
     c:  jae short 0x34
     e:  cmp rsp, [r15-0x20]
    12:  jb short 0x32
    14:  cmp ecx, 2
    17:  mov ecx, 0
    1c:  cmovae eax, ecx
    1f:  mov rcx, [0x26]                                  ; Table(0)
    26:  lea rax, [rax+rax]
    2a:  mov rax, [rcx+rax*8]
    2e:  call rax
    30:  pop rbp
    31:  ret
    32:  ud2                                              ; StackLimit at 0x4a
    34:  cmp rax, 3
    38:  jae short 0x5e
    3a:  cmp rax, 3
    3e:  mov ecx, 0
    43:  cmovae rax, rcx
    47:  mov rcx, [0x4e]                                  ; Table(0)
    4e:  lea rax, [rax+rax]
    52:  mov eax, [rcx+rax*8+8]
    56:  test eax, eax
    58:  je short 0x5c
    5a:  ud2                                              ; IndirectCallTypeMismatch at 0x4d
    5c:  ud2                                              ; UninitializedElement at 0x4d
    5e:  ud2                                              ; TableOutOfBounds at 0x4d

Function(3):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  cmp rax, 3
     a:  jae short 0x45
     c:  cmp rax, 3
    10:  mov ecx, 0
    15:  cmovae rax, rcx
    19:  lea rax, [rax+rax]
    1d:  mov rcx, [0x24]                                  ; Table(0)
    24:  mov edx, [rcx+rax*8+8]
    28:  cmp edx, 1
    2b:  jne short 0x3d
    2d:  cmp rsp, [r15-0x20]
    31:  jb short 0x3b
    33:  mov rax, [rcx+rax*8]
    37:  call rax
    39:  pop rbp
    3a:  ret
    3b:  ud2                                              ; StackLimit at 0x4a
    3d:  test edx, edx
    3f:  je short 0x43
    41:  ud2                                              ; IndirectCallTypeMismatch at 0x4d
    43:  ud2                                              ; UninitializedElement at 0x4d
    45:  ud2                                              ; TableOutOfBounds at 0x4d

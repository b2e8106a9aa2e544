Function(3):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  lea ecx, [rax-1]
     9:  cmp ecx, 2
     c:  jae short 0x33
     e:  cmp rsp, [r15-0x20]
    12:  jb short 0x31
    14:  cmp ecx, 2
    17:  mov ecx, 0
    1c:  cmovae eax, ecx
    1f:  mov rcx, [0x26]                                  ; Table(0)
    26:  add rax, rax
    29:  mov rax, [rcx+rax*8]
    2d:  call rax
    2f:  pop rbp
    30:  ret
    31:  ud2                                              ; StackLimit at 0x4a
    33:  cmp rax, 3
    37:  jae short 0x5c
    39:  cmp rax, 3
    3d:  mov ecx, 0
    42:  cmovae rax, rcx
    46:  mov rcx, [0x4d]                                  ; Table(0)
    4d:  add rax, rax
    50:  mov eax, [rcx+rax*8+8]
    54:  test eax, eax
    56:  je short 0x5a
    58:  ud2                                              ; IndirectCallTypeMismatch at 0x4d
    5a:  ud2                                              ; UninitializedElement at 0x4d
    5c:  ud2                                              ; TableOutOfBounds at 0x4d

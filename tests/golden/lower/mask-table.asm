Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  sub rsp, 0x10
     8:  mov eax, edi
     a:  cmp rsp, [r15-0x20]
     e:  jb short 0x6b
    10:  mov rcx, [r15-0x38]
    14:  mov rdx, [rcx+8]
    18:  cmp rax, rdx
    1b:  jae short 0x69
    1d:  cmp rax, rdx
    20:  mov edx, 0
    25:  cmovae rax, rdx
    29:  mov rcx, [rcx]
    2c:  mov rax, [rcx+rax*8]
    30:  test rax, rax
    33:  je short 0x67
    35:  mov rcx, [rax+0x10]
    39:  cmp rcx, [0x78]
    40:  jne short 0x65
    42:  mov rcx, [rax+8]
    46:  mov rax, [rax]
    49:  mov rdx, r15
    4c:  mov r15, rcx
    4f:  mov [rsp], r14
    53:  mov r14, rdx
    56:  call rax
    58:  mov r15, r14
    5b:  mov r14, [rsp]
    5f:  add rsp, 0x10
    63:  pop rbp
    64:  ret
    65:  ud2                                              ; IndirectCallTypeMismatch at 0x34
    67:  ud2                                              ; UninitializedElement at 0x34
    69:  ud2                                              ; TableOutOfBounds at 0x34
    6b:  ud2                                              ; StackLimit at 0x31
    6d:  int3
    6e:  int3
    6f:  int3
    70:  int3
    71:  int3
    72:  int3
    73:  int3
    74:  int3
    75:  int3
    76:  int3
    77:  int3
    78:  call 0xa0dd773
    7d:  adc ecx, esp
    7f:  (bad)

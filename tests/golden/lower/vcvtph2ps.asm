Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  sub rsp, 0x10
     8:  mov eax, edi
     a:  mov ecx, [r15-0x18]
     e:  cmp ecx, 0x10001
    14:  je 0x9f
    1a:  mov ecx, [r15-0x14]
    1e:  cmp ecx, 0x10001
    24:  je short 0x53
    26:  mov rdi, [r15-0x28]
    2a:  mov rcx, [r15-0x30]
    2e:  mov rcx, [rcx+0x30]
    32:  mov [rsp], r14
    37:  mov r14, rax
    3a:  xor esi, esi
    3c:  mov edx, 0x10000
    41:  mov rax, rcx
    44:  call rax
    46:  test rax, rax
    49:  jne short 0x97
    4b:  mov rax, r14
    4e:  mov r14, [rsp]
    53:  movzx ecx, word ptr [r15+rax]                    ; MemoryOutOfBounds at 0x3f
    58:  vmovss xmm0, [r15+rcx*4+0x10000]                 ; MemoryOutOfBounds at 0x45
    62:  movzx ecx, word ptr [r15+rax+2]                  ; MemoryOutOfBounds at 0x37
    68:  vpinsrd xmm0, xmm0, [r15+rcx*4+0x10000], 1       ; MemoryOutOfBounds at 0x4b
    73:  movzx ecx, word ptr [r15+rax+4]                  ; MemoryOutOfBounds at 0x2f
    79:  vpinsrd xmm0, xmm0, [r15+rcx*4+0x10000], 2       ; MemoryOutOfBounds at 0x52
    84:  movzx eax, word ptr [r15+rax+6]                  ; MemoryOutOfBounds at 0x27
    8a:  vpinsrd xmm0, xmm0, [r15+rax*4+0x10000], 3       ; MemoryOutOfBounds at 0x59
    95:  jmp short 0xaa
    97:  mov rax, r14
    9a:  mov r14, [rsp]
    9f:  vmovsd xmm0, [r15+rax]                           ; MemoryOutOfBounds at 0x3f
    a5:  vcvtph2ps xmm0, xmm0
    aa:  add rsp, 0x10
    ae:  pop rbp
    af:  ret

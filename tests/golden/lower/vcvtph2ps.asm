Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  sub rsp, 0x10
     8:  mov eax, edi
     a:  mov ecx, [r15-0x18]
     e:  cmp ecx, 0x10001
    14:  jne short 0x27
    16:  vmovsd xmm0, [r15+rax]                           ; MemoryOutOfBounds at 0x3f
    1c:  vcvtph2ps xmm0, xmm0
    21:  add rsp, 0x10
    25:  pop rbp
    26:  ret
    27:  mov ecx, [r15-0x14]
    2b:  cmp ecx, 0x10001
    31:  je short 0x3c
    33:  jmp short 0x80
    35:  mov rax, r14
    38:  mov r14, [rsp]
    3c:  movzx ecx, word ptr [r15+rax]                    ; MemoryOutOfBounds at 0x3f
    41:  vmovss xmm0, [r15+rcx*4+0x10000]                 ; MemoryOutOfBounds at 0x45
    4b:  movzx ecx, word ptr [r15+rax+2]                  ; MemoryOutOfBounds at 0x37
    51:  vpinsrd xmm0, xmm0, [r15+rcx*4+0x10000], 1       ; MemoryOutOfBounds at 0x4b
    5c:  movzx ecx, word ptr [r15+rax+4]                  ; MemoryOutOfBounds at 0x2f
    62:  vpinsrd xmm0, xmm0, [r15+rcx*4+0x10000], 2       ; MemoryOutOfBounds at 0x52
    6d:  movzx eax, word ptr [r15+rax+6]                  ; MemoryOutOfBounds at 0x27
    73:  vpinsrd xmm0, xmm0, [r15+rax*4+0x10000], 3       ; MemoryOutOfBounds at 0x59
    7e:  jmp short 0x21
    80:  mov rdi, [r15-0x28]
    84:  mov rcx, [r15-0x30]
    88:  mov rcx, [rcx+0x30]
    8c:  mov [rsp], r14
    90:  mov r14, rax
    93:  xor esi, esi
    95:  mov edx, 0x10000
    9a:  mov rax, rcx
    9d:  call rax
    9f:  test rax, rax
    a2:  je short 0x35
    a4:  mov rax, r14
    a7:  mov r14, [rsp]
    ab:  jmp 0x16

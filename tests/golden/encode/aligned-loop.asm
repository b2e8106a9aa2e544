Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  mov dword ptr [r15+rax+0x3e8], 0x3e8             ; MemoryOutOfBounds at 0x29
    12:  mov dword ptr [r15+rax+0x3e9], 0x3e8             ; MemoryOutOfBounds at 0x32
    1e:  mov dword ptr [r15+rax+0x3ea], 0x3e8             ; MemoryOutOfBounds at 0x3b
    2a:  mov dword ptr [r15+rax+0x3eb], 0x3e8             ; MemoryOutOfBounds at 0x44
    36:  nop [rax+rax]
    40:  mov eax, [r15+rax+0x3e8]                         ; MemoryOutOfBounds at 0x4c
    48:  test eax, eax
    4a:  jne short 0x40
    4c:  pop rbp
    4d:  ret

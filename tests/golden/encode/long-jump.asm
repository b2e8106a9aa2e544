Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  test esi, esi
     8:  je short 0xe
     a:  mov [r15+rax], esi                               ; MemoryOutOfBounds at 0x31
     e:  mov dword ptr [r15+rax+0x3e8], 0x3e8             ; MemoryOutOfBounds at 0x3a
    1a:  mov dword ptr [r15+rax+0x3e9], 0x3e8             ; MemoryOutOfBounds at 0x43
    26:  mov dword ptr [r15+rax+0x3ea], 0x3e8             ; MemoryOutOfBounds at 0x4c
    32:  mov dword ptr [r15+rax+0x3eb], 0x3e8             ; MemoryOutOfBounds at 0x55
    3e:  mov dword ptr [r15+rax+0x3ec], 0x3e8             ; MemoryOutOfBounds at 0x5e
    4a:  mov dword ptr [r15+rax+0x3ed], 0x3e8             ; MemoryOutOfBounds at 0x67
    56:  mov dword ptr [r15+rax+0x3ee], 0x3e8             ; MemoryOutOfBounds at 0x70
    62:  mov dword ptr [r15+rax+0x3ef], 0x3e8             ; MemoryOutOfBounds at 0x79
    6e:  mov dword ptr [r15+rax+0x3f0], 0x3e8             ; MemoryOutOfBounds at 0x82
    7a:  mov dword ptr [r15+rax+0x3f1], 0x3e8             ; MemoryOutOfBounds at 0x8b
    86:  mov dword ptr [r15+rax+0x271a], 0x3e8            ; MemoryOutOfBounds at 0x94
    92:  mov dword ptr [r15+rax+0x271b], 0x3e8            ; MemoryOutOfBounds at 0x9d
    9e:  mov ecx, [r15+rax]                               ; MemoryOutOfBounds at 0xa3
    a2:  test ecx, ecx
    a4:  jne 6
    aa:  pop rbp
    ab:  ret

Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  test eax, eax
     8:  je short 0x12
     a:  mov eax, [r15+rax]                               ; MemoryOutOfBounds at 0x2f
     e:  test eax, eax
    10:  jne short 0xa
    12:  pop rbp
    13:  ret

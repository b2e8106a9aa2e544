Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov eax, edi
     6:  mov ecx, 5
     b:  cmp eax, ecx
     d:  cmovb ecx, eax
    10:  lea rdx, [0x44]
    17:  movsxd rcx, [rdx+rcx*4]
    1b:  add rdx, rcx
    1e:  jmp rdx
    20:  mov eax, 7
    25:  pop rbp
    26:  ret
    27:  mov eax, 3
    2c:  popcnt eax, eax
    30:  pop rbp
    31:  ret
    32:  lzcnt eax, eax
    36:  pop rbp
    37:  ret
    38:  tzcnt eax, eax
    3c:  pop rbp
    3d:  ret
    3e:  xor eax, eax
    40:  pop rbp
    41:  ret
    42:  int3
    43:  int3
    44:  jrcxz 0x45
    46:  (bad)
    48:  out dx, al
    49:  (bad)
    4b:  push rsp
    4d:  (bad)
    4f:  (bad)
    51:  (bad)
    53:  (bad)
    55:  (bad)
    57:  (bad)
    59:  (bad)
    5b:  (bad)

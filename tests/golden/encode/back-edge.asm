Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov rax, rsi
     7:  jmp short 0xf
     9:  mov rdi, rax
     c:  mov rax, r8
     f:  lea r8, [rdi+rax]
    13:  popcnt r8, r8
    18:  cmp r8, rdx
    1b:  jb short 9
    1d:  pop rbp
    1e:  ret

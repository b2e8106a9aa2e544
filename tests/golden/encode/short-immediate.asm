Function(0):
     0:  push rbp
     1:  mov rbp, rsp
     4:  mov rax, rdi
     7:  and eax, 0xfffffffe
     a:  pop rbp
     b:  ret

// Included before every file of Lua. WASI has no setjmp and the script raises no error; a fixed
// seed makes every run hash alike.
#define LUAI_THROW(L, c) __builtin_trap()
#define LUAI_TRY(L, c, a) { a }
#define luai_jmpbuf int
#define luai_makeseed(L) 0
#define l_randomizePivot() 0
#define l_signalT int

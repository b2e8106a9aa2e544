/* A `clang.exe` made of the Clang that is inside Zig, with FLAGS before its arguments. */
#include <windows.h>
#include <shlwapi.h>

int main(void) {
    static WCHAR line[32768] = L"" ZIG " clang " FLAGS " ";
    STARTUPINFOW start = {.cb = sizeof start};
    PROCESS_INFORMATION zig;
    DWORD status = 1;
    StrCatBuffW(line, PathGetArgsW(GetCommandLineW()), ARRAYSIZE(line));
    if (CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &zig)) {
        WaitForSingleObject(zig.hProcess, INFINITE);
        GetExitCodeProcess(zig.hProcess, &status);
    }
    return status;
}

#include "registry.h"

#pragma comment(lib, "kernel32")

__declspec(dllimport) void *__stdcall GetStdHandle(int which);
__declspec(dllimport) int __stdcall WriteFile(void *file, const void *data, unsigned size, unsigned *written, void *overlapped);
__declspec(dllimport) void __stdcall ExitProcess(unsigned code);

enum { STD_OUTPUT_HANDLE = -11 };

static void put(char c) {
    unsigned written;
    WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), &c, 1, &written, 0);
}

static void put_text(const char *text) {
    for (; *text; text++) {
        put(*text);
    }
}

static void put_number(unsigned n) {
    if (n >= 10) {
        put_number(n / 10);
    }
    put((char)('0' + n % 10));
}

void start(void) {
    int count = 0;
    for (const struct operation *operation; (operation = find_operation(count)) != 0; count++) {
        put_text(operation->name);
        put_text("(12) = ");
        put_number(operation->apply(12));
        put('\n');
    }
    ExitProcess(count == 0);
}

#include "ini.h"

#include <string.h>

int ini_parse(const char *text, void (*found)(const Entry *entry)) {
    Entry entry = {0};
    for (int line = 1; *text; line++) {
        size_t length = strcspn(text, "\n"), name = strcspn(text, "=]\n");
        if (*text == '[' && text[name] == ']') {
            entry.section = (Span){text + 1, name - 1};
        } else if (text[name] == '=') {
            entry.key = (Span){text, name};
            entry.value = (Span){text + name + 1, length - name - 1};
            found(&entry);
        } else if (length > 0) {
            return line;
        }
        text += length + (text[length] == '\n');
    }
    return 0;
}
